"""Private to slipway.kube. After a restore, waits until every Node's status is true, and says which are not back."""

from __future__ import annotations

import time
from collections.abc import Collection

from .._base.errors import SlipwayError
from .._base.wording import by_message
from .._kube.reconnection import fault_of
from .client.connection import Connection

_NODES, _HEARTBEATS = "/api/v1/nodes", "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
# A kubelet takes up to 45 s to drop a dead connection. The controller manager calls it silent after 50 s.
_RECONNECT_SECONDS = 60


def confirm_nodes(
    api: Connection,
    version: str,
    timeout: int,
    proved: Collection[str],
    expected: Collection[str],
    reported: Collection[str],
    versions_known: bool,
) -> None:
    """The `proved` have been awaited, and the `expected` should have Nodes. The plan tells of the `reported`."""

    def heartbeats() -> dict[str, str | None]:
        return {each["metadata"]["name"]: each["spec"].get("renewTime") for each in api.items(_HEARTBEATS)}

    began, first = time.monotonic(), heartbeats()
    while True:
        beats, waited = heartbeats(), time.monotonic() - began
        nodes = {node["metadata"]["name"]: node for node in api.items(_NODES)}
        others = sorted({*nodes, *expected}.difference(proved))
        judged = {name: fault_of(nodes.get(name), beats.get(name) != first.get(name), version) for name in others}
        faults = {name: fault for name, fault in judged.items() if fault}
        # A kubelet's version reaches its Node some time after its first heartbeat.
        in_doubt = bool(faults or (others and not versions_known))
        settled = waited >= _RECONNECT_SECONDS and all(fault.settled for fault in faults.values())
        if not in_doubt or settled or waited >= max(timeout, 2 * _RECONNECT_SECONDS):
            break
        time.sleep(2)
    if lines := by_message((name, fault.words) for name, fault in faults.items() if name not in reported):
        raise SlipwayError("\n".join(["The control plane is restored, but not every node is back.", *lines]))
