"""Private to slipway.kube. What a service really runs with, and a place for the files that adoption replaces."""

from __future__ import annotations

import os
import shutil

from ..._model.places import BEFORE_ADOPTION
from ..._system.files import make_folders, read_text
from .. import systemd


def _process(unit: str) -> str:
    return f"/proc/{systemd.show([unit], ['MainPID'])[unit]['MainPID'] or 0}"


def command_of(unit: str) -> tuple[list[str], dict[str, str]]:
    """Its process's command line and environment. Both are empty unless it runs."""
    process = _process(unit)
    words, variables = ((read_text(f"{process}/{name}") or "").split("\0")[:-1] for name in ("cmdline", "environ"))
    return words, dict(each.partition("=")[::2] for each in variables)


def program_of(unit: str) -> str | None:
    return path if os.path.exists(path := f"{_process(unit)}/exe") else None


def keep_copy(path: str) -> None:
    """The first copy stays."""
    make_folders(os.path.dirname(BEFORE_ADOPTION))
    os.makedirs(BEFORE_ADOPTION, 0o700, exist_ok=True)
    if os.path.isfile(path) and not os.path.exists(target := BEFORE_ADOPTION + path):
        make_folders(os.path.dirname(target))
        shutil.copy2(path, target)
