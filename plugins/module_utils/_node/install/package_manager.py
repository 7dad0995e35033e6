"""Private to slipway.kube. Runs apt, dpkg, dnf and rpm, in turn with whoever else is using them."""

from __future__ import annotations

import os
import re
import subprocess
import time
from collections.abc import Sequence

from ..._base.errors import SlipwayError
from ..._system import commands

QUIET = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
# A new cloud machine's automatic updates may take this long.
PATIENCE, _TRIES = 600, 5
# apt can wait only for dpkg's. dnf waits for its own, and rpm only on a terminal.
_LOCKS = (
    *("/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock", "/var/lib/apt/lists/lock", "/var/cache/apt/archives/lock"),
    *("/var/lib/rpm/.rpm.lock", "/usr/lib/sysimage/rpm/.rpm.lock"),
)
# As gpgv and sqv put it. It only chooses the advice.
_EXPIRED = re.compile(r"(?m)^[WE]: [^\n]*?((?:https?|file):\S+)[^\n]*?(?:EXPKEYSIG|Expired on)")


def manager() -> str | None:
    return next((name for name in ("apt-get", "dnf") if commands.which(name)), None)


def _is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            os.lockf(file.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except (BlockingIOError, PermissionError):
        return True
    return False


def _held_lock() -> str | None:
    return next(filter(_is_locked, _LOCKS), None)


def await_turn() -> None:
    deadline = time.monotonic() + PATIENCE
    while lock := _held_lock():
        if time.monotonic() > deadline:
            raise SlipwayError(f"Another program has held {lock} for {PATIENCE} s. `lslocks` shows which.")
        time.sleep(1)


def run(
    argv: Sequence[str], timeout: float = 900, check: bool = True, cwd: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Once no lock is held, and again if another program took one first."""
    for _attempt in range(_TRIES):
        await_turn()
        result = commands.run(argv, check=False, timeout=timeout, env=QUIET, cwd=cwd)
        if not result.returncode or not _held_lock():
            break
    return commands.succeeded(result, _expired_key(result.stderr)) if check else result


def _expired_key(output: str) -> str:
    if not (found := _EXPIRED.search(output)):
        return ""
    # The repository of a minor that has ended goes on serving the expired key.
    key = "Release.key of a Kubernetes minor that is still supported" if "/core:/" in found[1] else "the current key"
    return (
        f"This host's copy of the key that signs {found[1]} has expired. Fetch {key}, and put it where the source's "
        "signed-by points, through `gpg --dearmor` unless that name ends in .asc."
    )
