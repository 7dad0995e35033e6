"""Private to slipway.kube. Whether a node still works after a change, as far as it can tell itself."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator

from .._base.json_data import Json
from .._model.node_objects import is_ready
from .._system.files import read_text
from .._system.waiting import Hopeless, await_none
from . import node_api, systemd
from .observe import installation
from .os import cri

_LOG_FOLLOWS = " Its log ends:"


def reachable_node() -> Json:
    """This host's Node. Empty if it has none, or cannot ask."""
    try:
        return node_api.own_node()
    except node_api.NoAnswer:
        return {}


def await_ready(timeout: float, new_kubelet: bool) -> None:
    """A Node stays Ready for a while without a kubelet or a runtime, so those have to show themselves."""
    name, restarts = node_api.node_name(), _kubelet_restarts()
    has_containerd, socket = installation.runtime() == "containerd", cri.kubelets_socket()
    beats: set[str] = set()

    def faults() -> Iterator[str]:
        if has_containerd and (failure := cri.failure_to_load(socket)):
            yield failure
        if new_kubelet and _kubelet_restarts() > restarts + 2:
            raise Hopeless(f"The kubelet keeps crashing. Its journal ends:\n{systemd.journal('kubelet', 8)}")
        if new_kubelet and len(beats) < 2:
            lease = node_api.ask(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{name}")
            beats.add(lease.get("spec", {}).get("renewTime", ""))
            if len(beats) < 2:
                yield f"The kubelet sends no heartbeat. Its journal ends:\n{systemd.journal('kubelet', 5)}"
        if not is_ready(node_api.ask(f"/api/v1/nodes/{name}")):
            yield "The Node is not Ready."

    await_none(faults, timeout, "The node does not work")


def await_pod_start(timeout: float) -> None:
    """A registry gets a few seconds to recover, since the node starts no pod meanwhile."""

    def faults() -> tuple[str, ...]:
        cri.start_a_sandbox(timeout)
        return ()

    await_none(faults, min(timeout, 10), "The node starts no pod")


def _kubelet_restarts() -> int:
    return int(systemd.show(["kubelet.service"], ["NRestarts"])["kubelet.service"]["NRestarts"] or 0)


def without_log_tails(text: str, instead: str) -> str:
    return re.sub(rf"{_LOG_FOLLOWS}(\n  .*)*", instead, text)


def log_tail(pod_pattern: str) -> str:
    """A sentence with a leading space. The pattern is for the name of a pod's log folder."""
    logs = []
    for path in installation.pod_logs(f"{pod_pattern}/*/*.log"):
        # The kubelet removes a crashed container's log at any moment.
        with contextlib.suppress(FileNotFoundError):
            logs += [(os.path.getmtime(path), path)] if os.path.getsize(path) else []
    if not logs:
        return " It has written no log."
    lines = (read_text(max(logs)[1]) or "").splitlines()[-10:]
    return _LOG_FOLLOWS + "".join(f"\n  {line.split(' ', 3)[-1][:400]}" for line in lines)
