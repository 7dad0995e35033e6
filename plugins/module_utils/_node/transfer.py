"""Private to slipway.kube. The folder through which files pass between root and the user that Ansible logs in as."""

from __future__ import annotations

import os
import shutil

FOLDER = "/var/lib/slipway-transfer"


def prepare(user: int) -> str:
    """Empty, also of what a killed run left."""
    clear()
    os.mkdir(FOLDER, 0o700)
    os.chown(FOLDER, user, -1)
    return FOLDER


def clear() -> bool:
    shutil.rmtree(FOLDER, ignore_errors=True)
    return False
