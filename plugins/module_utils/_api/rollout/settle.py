"""Private to slipway.kube. Waits until what an upgrade disturbed is running again."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import listing
from ..._kube.workloads import eviction
from ..._model.node_objects import is_ready
from .. import addons, manifests, nodes, snapshot, waits
from ..client.connection import Connection
from ..lock import Lock
from ..manifests import UPGRADE_RECORD

_REPLICATED = {"ReplicaSet": "/apis/apps/v1", "StatefulSet": "/apis/apps/v1", "ReplicationController": "/api/v1"}


def await_none(lock: Lock, timeout: float, faults: Callable[[], Iterable[str]]) -> None:
    found: list[str] = []
    for _tick in lock.ticks(timeout, pause=1):
        if not (found := list(faults())):
            return
        waits.note(found)
    raise SlipwayError(f"After {timeout:g} s, {listing(found)}.")


def begin(api: Connection, route: Sequence[str]) -> None:
    """An interrupted upgrade's record is kept, since it knows how available the workloads were."""
    if manifests.recall(api, UPGRADE_RECORD).get("route") != " ".join(route):
        manifests.remember(api, UPGRADE_RECORD, {"route": " ".join(route)} if route else None)


def note_baseline(api: Connection, names: Sequence[str]) -> None:
    """What is Ready before a drain. What was broken already must hold nothing up afterwards."""
    record, pods = manifests.recall(api, UPGRADE_RECORD), nodes.pods_on(api, names)
    ready = {**_ready_replicas(api, filter(eviction.is_evicted, pods)), **json.loads(record.get("workloads", "{}"))}
    ailing = sorted({eviction.daemon_name(pod) for pod in pods if not is_ready(pod)} - {""})
    manifests.remember(api, UPGRADE_RECORD, {**record, "workloads": json.dumps(ready), "ailing": " ".join(ailing)})


def ailing_daemons(api: Connection) -> list[str]:
    return manifests.recall(api, UPGRADE_RECORD).get("ailing", "").split()


def _ready_replicas(api: Connection, pods: Iterable[Json]) -> dict[str, int]:
    """For the path of each pod's controller, how many of its pods are Ready now."""
    owners = ((pod["metadata"]["namespace"], eviction.controller_of(pod) or {}) for pod in pods)
    paths = {
        f"{_REPLICATED[owner['kind']]}/namespaces/{namespace}/{owner['kind'].lower()}s/{owner['name']}"
        for namespace, owner in owners
        if owner.get("kind") in _REPLICATED
    }
    return {path: (api.find(path) or {}).get("status", {}).get("readyReplicas", 0) for path in sorted(paths)}


def await_workloads(lock: Lock, timeout: float) -> None:
    record = manifests.recall(lock.api, UPGRADE_RECORD)
    before = json.loads(record.pop("workloads", "{}"))

    def faults() -> Iterable[str]:
        for path, count in before.items():
            if owner := lock.api.find(path):
                ready, replicas = owner["status"].get("readyReplicas", 0), owner["spec"].get("replicas", 1)
                wanted = min(count, replicas)
                if ready < wanted and ready < replicas - _held_by_dead_nodes(lock.api, owner):
                    yield f"{owner['kind']} {eviction.pod_name(owner)} has {ready} of its {wanted} pods Ready"

    await_none(lock, timeout, faults)
    if before:
        manifests.remember(lock.api, UPGRADE_RECORD, record)


def _held_by_dead_nodes(api: Connection, owner: Json) -> int:
    """A StatefulSet replaces no pod until that has ended, and one on a dead node ends only when its Node goes."""
    if owner["kind"] != "StatefulSet":
        return 0
    metadata = owner["metadata"]
    return sum(
        not is_ready(api.find(f"{nodes.NODES}/{pod['spec']['nodeName']}"))
        for pod in api.items(f"/api/v1/namespaces/{metadata['namespace']}/pods")
        if pod["metadata"].get("deletionTimestamp") and pod["spec"].get("nodeName")
        if (eviction.controller_of(pod) or {}).get("uid") == metadata["uid"]
    )


def has_rolled_out(api: Connection, daemons: Json) -> bool:
    """A node that is down can hold up a DaemonSet's rollout for ever. Then only the others' pods must be available."""
    status = daemons["status"]
    wanted, updated, available = (
        status.get(key, 0) for key in ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    )
    if status.get("observedGeneration") != daemons["metadata"]["generation"]:
        return False
    if wanted == updated == available:
        return True
    down = sum(not is_ready(node) for node in api.items(nodes.NODES))
    return down > 0 and available >= wanted - down


def await_addons(lock: Lock, version: str | None, timeout: float) -> None:
    def faults() -> Iterable[str]:
        stored = snapshot.stored_configuration(lock.api).get("kubernetesVersion")
        if version and stored != f"v{version}":
            yield f"kubeadm's stored configuration has {stored}"
        if version and (proxy := addons.kube_proxy_version(lock.api)) not in (None, version):
            yield f"kube-proxy has {proxy}"
        if (daemons := lock.api.find(addons.KUBE_PROXY)) and not has_rolled_out(lock.api, daemons):
            yield "kube-proxy has not rolled out"
        if dns := lock.api.find(addons.COREDNS):
            status, wanted = dns["status"], dns["spec"]["replicas"]
            seen = status.get("observedGeneration") == dns["metadata"]["generation"]
            if (
                not seen
                or status.get("updatedReplicas", 0) < wanted
                or status.get("replicas", 0) > wanted
                or status.get("availableReplicas", 0) < min(1, wanted)
            ):
                yield "CoreDNS has not rolled out"

    def updated() -> int:
        daemons = lock.api.find(addons.KUBE_PROXY) or {}
        return daemons.get("status", {}).get("updatedNumberScheduled", 0)

    # kube-proxy rolls one node at a time, so on a large cluster only a rollout that stands still is late.
    reached = 0
    while True:
        try:
            return await_none(lock, timeout, faults)
        except SlipwayError:
            before, reached = reached, updated()
            if reached <= before:
                raise
