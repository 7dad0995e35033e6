"""Private to slipway.kube. Which version of its configuration the containerd on this host reads."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from ..._osc.entry import Entry
from ..._system import commands

BINARY = "/usr/local/bin/containerd"


def native_version(wanted: dict[str, Entry], without_us: Callable[[str], Entry | None]) -> int:
    """The config version of the containerd that will run. Every release reads 2, so that is the fallback."""
    binary = commands.which("containerd")
    if local := wanted.get(BINARY) or (without_us(BINARY) if binary == BINARY else None):
        binary = os.path.join(os.path.dirname(BINARY), local.link) if local.link else BINARY
    elif binary == BINARY:
        binary = "/usr/bin/containerd"  # Our link is about to go.
    if not binary or not os.access(binary, os.X_OK):
        return 2
    major = re.search(r"\sv?(\d+)\.\d+", commands.run([binary, "--version"], check=False).stdout)
    return 3 if major and int(major[1]) >= 2 else 2
