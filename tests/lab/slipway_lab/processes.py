"""Background processes, recorded so that a reused process id is never mistaken for one of them."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from . import paths
from .system import LabError, wait_until, write


def identity(pid: int) -> str | None:
    """The id, start time and machine boot of a live process."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    if fields[0] in "ZX":
        return None
    return f"{pid} {fields[19]} {Path('/proc/sys/kernel/random/boot_id').read_text().strip()}"


def module(name: str) -> list[str]:
    """The command that runs one of this package's modules."""
    return [sys.executable, "-m", f"slipway_lab.{name}"]


def log(name: str) -> Path:
    return paths.LOGS / f"{name}.log"


def start(name: str, command: Sequence[str | Path]) -> None:
    paths.LOGS.mkdir(exist_ok=True)
    env = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(paths.PACKAGE.parent),
        "SLIPWAY_LAB_CACHE": str(paths.CACHE),
        "SLIPWAY_LAB_STATE": str(paths.HOME),
    }
    with log(name).open("ab") as output:
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd="/", env=env, start_new_session=True
        )
    write(paths.PROCESSES / name, identity(child.pid) or "")


def pid_of(name: str) -> int | None:
    try:
        record = (paths.PROCESSES / name).read_text()
        pid = int(record.partition(" ")[0])
    except (FileNotFoundError, ValueError):
        return None
    return pid if identity(pid) == record else None


def running() -> list[str]:
    return sorted(record.name for record in paths.PROCESSES.glob("*") if pid_of(record.name))


def stop(name: str) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if pid := pid_of(name):
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        if wait_until(lambda: pid_of(name) is None, 30):
            return
    raise LabError(f"{name} (process {pid_of(name)}) does not stop")


def failure(name: str, what: str) -> LabError:
    tail = "\n".join(log(name).read_text(errors="replace").splitlines()[-20:])
    return LabError(f"{what}. Its log ends:\n{tail}")
