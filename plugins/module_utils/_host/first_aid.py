"""Private to slipway.kube. What a repair does on the host itself: save evidence, and restart services."""

from __future__ import annotations

import glob
import http.client
import os
import time

from .._decide.errors import SlipwayError
from . import installation, systemd
from .commands import run
from .files import write_atomically
from .observe import services

EVIDENCE = "/var/log/slipway"
_KEPT = 10


def _questions() -> list[list[str]]:
    return [
        ["systemctl", "status", "--no-pager", "--full", "--lines=0", *(f"{name}.service" for name in services())],
        ["systemctl", "--no-pager", "--failed"],
        *(
            ["journalctl", "--no-pager", "--lines=200", f"--unit={name}"]
            for name in ("kubelet", installation.runtime())
        ),
        ["df", "--human-readable", "--local", "--exclude-type=overlay", "--exclude-type=tmpfs"],
        ["df", "--inodes", "/", "/var/lib"],
        ["cat", "/proc/meminfo", "/proc/loadavg"],
    ]


def gather_evidence(preface: str) -> str:
    parts = [preface]
    for argv in _questions():
        try:
            result = run(argv, check=False, timeout=20)
            answer = result.stdout + result.stderr
        except SlipwayError as error:
            answer = str(error)
        parts.append(f"$ {' '.join(argv)}\n{answer[-100_000:]}")
    return "\n".join(parts)


def save_evidence(text: str) -> str | None:
    """The path, or None if the disk will not take it: that may be the very fault."""
    path = f"{EVIDENCE}/evidence-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.txt"
    try:
        write_atomically(path, text.encode(), 0o600)
        for old in sorted(glob.glob(f"{EVIDENCE}/evidence-*.txt"))[:-_KEPT]:
            os.unlink(old)
    except OSError:
        return None
    return path


def revive(register: bool) -> list[str]:
    """Restarts what is dead or hung. With `register`, the kubelet in any case: it makes its Node only at its start."""
    units = {name: f"{name}.service" for name in services()}
    states = systemd.show(list(units.values()), ["LoadState", "ActiveState"])
    restarted = []
    for name, unit in units.items():
        dead = states[unit]["ActiveState"] != "active" or _hangs(name) or (register and name == "kubelet")
        if dead and states[unit]["LoadState"] != "not-found":
            systemd.systemctl("reset-failed", unit, check=False)
            # A unit that will not start may have drifted, which is repaired next.
            systemd.systemctl("restart", unit, check=False)
            restarted.append(name)
    return restarted


def _hangs(name: str) -> bool:
    try:
        if name == "containerd" and (ctr := installation.ctr()):
            run([*ctr, "--connect-timeout=5s", "--timeout=5s", "version"], timeout=15)
        elif name == "kubelet":
            return not _kubelet_answers()
    except (SlipwayError, OSError, http.client.HTTPException):
        return True
    return False


def _kubelet_answers() -> bool:
    if not (port := int(installation.kubelet_setting("healthzPort") or 10248)):
        return True
    connection = http.client.HTTPConnection(
        installation.kubelet_setting("healthzBindAddress") or "127.0.0.1", port, timeout=5
    )
    connection.request("GET", "/healthz")
    return connection.getresponse().status == 200
