"""Private to slipway.kube. Identifies this run to the cluster's lock, and tells when an earlier run is gone."""

from __future__ import annotations

import getpass
import os
import socket
from collections.abc import Mapping
from typing import Any

from ...module_utils._system.files import read_text


def this_run(job: str, awx_job: object = None) -> dict[str, Any]:
    """Call it from an action plugin, whose parent is ansible-playbook."""
    pid = os.getppid()
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = str(os.getuid())
    name = f"{job} by {user} on {socket.gethostname()}, " + (f"AWX job {awx_job}" if awx_job else f"process {pid}")
    return {"format": 1, "name": name, "machine": _machine(), "pid": pid, "started": _start_time(pid)}


def is_gone(holder: Mapping[str, Any]) -> bool:
    if holder.get("machine") != _machine() or not isinstance(holder.get("pid"), int) or holder["pid"] < 1:
        return False
    try:
        os.kill(holder["pid"], 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        return False
    return _start_time(holder["pid"]) != holder.get("started")


def _machine() -> str:
    """Process numbers mean the same only within one boot and one container."""
    namespace = os.readlink("/proc/self/ns/pid") if os.path.exists("/proc/self/ns/pid") else ""
    return " ".join([socket.gethostname(), (read_text("/proc/sys/kernel/random/boot_id") or "").strip(), namespace])


def _start_time(pid: int) -> str | None:
    """Tells a process from a later one with its number. A killed process that nobody has reaped has none."""
    fields = (read_text(f"/proc/{pid}/stat") or "").rpartition(")")[2].split()
    return fields[19] if fields and fields[0] != "Z" else None
