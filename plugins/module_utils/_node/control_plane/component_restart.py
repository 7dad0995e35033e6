"""Private to slipway.kube. Restarts control-plane components whose manifests stay as they are."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator

from ..._system.waiting import Hopeless, await_none
from .. import systemd
from . import control_plane
from .replacement import container_logs

# The kubelet waits 10 s before it starts a container a second time, and twice as long each time after that.
_BACKOFF_SECONDS = 15


def healthy(components: Collection[str]) -> list[str]:
    return [name for name in components if not control_plane.ask(name)["error"]]


def restart(component: str, timeout: float, verify: bool) -> None:
    earlier, starts = container_logs(component), set[str]()
    control_plane.terminate([component], patience=30)
    stopped, hurried = time.monotonic(), False

    def faults() -> Iterator[str]:
        nonlocal hurried
        starts.update(container_logs(component) - earlier)
        if not (starts or hurried) and time.monotonic() - stopped > _BACKOFF_SECONDS:
            # A new kubelet has forgotten how long it meant to wait.
            hurried = True
            systemd.systemctl("try-restart", "kubelet.service")
        if error := control_plane.ask(component)["error"]:
            if len(starts) > 2:
                raise Hopeless(f"{component} keeps crashing on its changed files.{control_plane.log_of(component)}")
            yield f"{error}{control_plane.log_of(component)}"
        elif not starts:
            yield "It has not started anew."

    if verify:
        await_none(faults, timeout, f"{component} is not healthy on its changed files", steady=3)
