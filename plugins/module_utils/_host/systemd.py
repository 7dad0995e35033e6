"""Private to slipway.kube. Asks and tells systemd."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence

from .._decide.errors import SlipwayError
from .commands import run


def systemctl(*args: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    # Longer than systemd's own 90 s each to stop and to start, so that its verdict comes first.
    return run(["systemctl", *args], check=check, timeout=300)


def show(units: Sequence[str], properties: Sequence[str]) -> dict[str, dict[str, str]]:
    """Each unit's properties, under the name that was asked for. A property that a unit lacks is empty."""
    if not units:
        return {}
    # Id is never empty, so every unit prints a block.
    output = systemctl("show", "--property=" + ",".join(["Id", *properties]), "--", *units).stdout
    blocks = output.strip().split("\n\n")
    if len(blocks) != len(units):
        raise SlipwayError(f"systemctl described {len(blocks)} units when asked for {', '.join(units)}.")
    shown = {}
    for unit, block in zip(units, blocks):
        values = dict(line.partition("=")[::2] for line in block.splitlines())
        shown[unit] = {name: values.get(name, "") for name in properties}
    return shown


def journal(unit: str, lines: int = 20) -> str:
    """Empty if it cannot be read: it only ever explains another failure."""
    argv = ["journalctl", f"--unit={unit}", f"--lines={lines}", "--no-pager", "--quiet", "--output=cat"]
    try:
        return run(argv, check=False, timeout=20).stdout.strip()
    except SlipwayError:
        return ""
