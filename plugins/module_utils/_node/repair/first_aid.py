"""Private to slipway.kube. What a repair does on the host itself: save evidence, and restart services."""

from __future__ import annotations

import glob
import http.client
import os
import time
from collections.abc import Callable
from functools import partial

from ..._base.errors import SlipwayError
from ..._system.commands import run
from ..._system.files import write_atomically
from .. import systemd
from ..observe import installation
from ..observe.facts import services

EVIDENCE = "/var/log/slipway"
_KEPT = 10
_STATE = ("LoadState", "UnitFileState", "Result", "StateChangeTimestamp", "ExecMainStatus", "NRestarts", "DropInPaths")
_RESOURCES = (
    ["df", "--human-readable", "--local", "--exclude-type=overlay", "--exclude-type=tmpfs"],
    ["df", "--inodes", "/", "/var/lib"],
    ["cat", "/proc/meminfo", "/proc/loadavg"],
)


def gather_evidence(preface: str) -> str:
    """It holds no process's command line, and no pod's environment."""
    questions: dict[str, Callable[[], str]] = {"Services": _service_states, "Failed units": _failed_units}
    for unit in ("kubelet", installation.runtime()):
        questions[f"The journal of {unit}"] = partial(systemd.journal, unit, 200, dated=True)
    questions.update({f"$ {' '.join(argv)}": partial(_output, argv) for argv in _RESOURCES})
    parts = [preface]
    for title, ask in questions.items():
        try:
            answer = ask()
        except SlipwayError as error:
            answer = str(error)
        parts.append(f"{title}\n{answer[-100_000:].rstrip()}\n")
    return "\n".join(parts)


def _output(argv: list[str]) -> str:
    result = run(argv, check=False, timeout=20)
    return result.stdout + result.stderr


def _service_states() -> str:
    """Not `systemctl status`, which lists every process of a unit with its command line."""
    states = systemd.show([f"{name}.service" for name in services()], ["ActiveState", "SubState", *_STATE], timeout=20)
    return "\n".join(
        f"{unit}: {state['ActiveState']} ({state['SubState']})"
        + "".join(f"\n  {key}={state[key]}" for key in _STATE if state[key])
        for unit, state in states.items()
    )


def _failed_units() -> str:
    """Without their descriptions, since that of a transient unit is its command line."""
    listed = run(["systemctl", "--no-pager", "--failed", "--plain", "--no-legend", "--full"], timeout=20).stdout
    return "\n".join(" ".join(line.split()[:4]) for line in listed.splitlines())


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
    names = ("healthz-bind-address", "healthzBindAddress"), ("healthz-port", "healthzPort")
    address, port = installation.kubelet_place(*names, 10248)
    if not port:
        return True
    connection = http.client.HTTPConnection(address, port, timeout=5)
    connection.request("GET", "/healthz")
    return connection.getresponse().status == 200
