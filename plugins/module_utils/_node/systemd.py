"""Private to slipway.kube. Asks and tells systemd."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence

from .._base.errors import SlipwayError
from .._base.redaction import redact
from .._system.commands import run

# One message may fill many lines, and only its beginning shows what it holds.
_LOOK_BACK = 500
# Other units' lines stay whole, so that an apply still finds its Secrets in them to blank.
_RUN_PODS = ("kubelet", "containerd", "crio", "cri-docker", "docker")


def systemctl(*args: str, check: bool = True, timeout: float = 300) -> subprocess.CompletedProcess[str]:
    # Longer than systemd's own 90 s each to stop and to start, so that its verdict comes first.
    return run(["systemctl", *args], check=check, timeout=timeout)


def show(units: Sequence[str], properties: Sequence[str], timeout: float = 300) -> dict[str, dict[str, str]]:
    """Each unit's properties, under the name that was asked for. A property that a unit lacks is empty."""
    if not units:
        return {}
    # Id is never empty, so every unit prints a block.
    output = systemctl("show", "--property=" + ",".join(["Id", *properties]), "--", *units, timeout=timeout).stdout
    blocks = output.strip().split("\n\n")
    if len(blocks) != len(units):
        raise SlipwayError(f"systemctl described {len(blocks)} units when asked for {', '.join(units)}.")
    shown = {}
    for unit, block in zip(units, blocks):
        values = dict(line.partition("=")[::2] for line in block.splitlines())
        shown[unit] = {name: values.get(name, "") for name in properties}
    return shown


def journal(unit: str, lines: int = 20, dated: bool = False) -> str:
    """Without pods' environments. Empty if it cannot be read: it only ever explains another failure."""
    form = f"--output={'short-iso' if dated else 'cat'}"
    argv = ["journalctl", f"--unit={unit}", f"--lines={lines + _LOOK_BACK}", "--no-pager", "--quiet", "--all", form]
    try:
        log = run(argv, check=False, timeout=20).stdout.rstrip()
    except SlipwayError:
        return ""
    log = redact(log) if unit.removesuffix(".service") in _RUN_PODS else log
    return "\n".join(log.split("\n")[-lines:]).strip()
