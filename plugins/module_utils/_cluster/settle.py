"""Private to slipway.kube. Waits until what an upgrade disturbed is running again."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._decide import eviction
from .._decide.errors import SlipwayError
from .._decide.model import Json, listing
from . import manifests, snapshot
from .connection import Connection
from .lock import Lock

try:
    import jmespath
except ImportError:
    HAS_JMESPATH = False
else:
    HAS_JMESPATH = True

_REPLICATED = {"ReplicaSet": "/apis/apps/v1", "StatefulSet": "/apis/apps/v1", "ReplicationController": "/api/v1"}


def _await(lock: Lock, timeout: float, faults: Callable[[], Iterable[str]]) -> None:
    found: list[str] = []
    for _tick in lock.ticks(timeout):
        if not (found := list(faults())):
            return
    raise SlipwayError(f"After {timeout:g} s, {listing(found)}.")


def ready_replicas(api: Connection, pods: Iterable[Json]) -> dict[str, int]:
    """For the path of each pod's controller, how many of its pods are Ready now."""
    owners = ((pod["metadata"]["namespace"], eviction.controller_of(pod) or {}) for pod in pods)
    paths = {
        f"{_REPLICATED[owner['kind']]}/namespaces/{namespace}/{owner['kind'].lower()}s/{owner['name']}"
        for namespace, owner in owners
        if owner.get("kind") in _REPLICATED
    }
    return {path: (api.find(path) or {}).get("status", {}).get("readyReplicas", 0) for path in sorted(paths)}


def await_workloads(lock: Lock, before: Mapping[str, int], timeout: float) -> None:
    """As many as were Ready before, so a workload that was already broken holds nothing up."""

    def faults() -> Iterable[str]:
        for path, count in before.items():
            if owner := lock.api.find(path):
                ready, wanted = owner["status"].get("readyReplicas", 0), min(count, owner["spec"].get("replicas", 1))
                if ready < wanted:
                    yield f"{owner['kind']} {eviction.pod_name(owner)} has {ready} of its {wanted} pods Ready"

    _await(lock, timeout, faults)


def await_addons(lock: Lock, version: str, timeout: float) -> None:
    def faults() -> Iterable[str]:
        stored = snapshot.stored_configuration(lock.api).get("kubernetesVersion")
        if stored != f"v{version}":
            yield f"kubeadm's stored configuration has {stored}"
        if (proxy := snapshot.kube_proxy_version(lock.api)) not in (None, version):
            yield f"kube-proxy has {proxy}"
        if dns := lock.api.find("/apis/apps/v1/namespaces/kube-system/deployments/coredns"):
            status, wanted = dns["status"], dns["spec"]["replicas"]
            seen = status.get("observedGeneration") == dns["metadata"]["generation"]
            if (
                not seen
                or status.get("updatedReplicas", 0) < wanted
                or status.get("replicas", 0) > wanted
                or status.get("availableReplicas", 0) < min(1, wanted)
            ):
                yield "CoreDNS has not rolled out"

    _await(lock, timeout, faults)


def validate_gate(gate: Mapping[str, Any], source: str) -> None:
    fields = {"apiVersion", "kind", "name", "expression"}
    if set(gate) - {"namespace"} != fields or not all(isinstance(value, str) and value for value in gate.values()):
        raise SlipwayError(
            f"{source}: a gate has apiVersion, kind, name, expression and perhaps namespace, all as text."
        )
    if not HAS_JMESPATH:
        raise SlipwayError(f"{source}: gates need this Python package on the controller: pip install jmespath")
    try:
        jmespath.compile(gate["expression"])
    except jmespath.exceptions.JMESPathError as error:
        raise SlipwayError(f"{source}: expression is not JMESPath: {error}") from None


def await_gates(lock: Lock, gates: Sequence[Mapping[str, str]], timeout: float) -> None:
    def faults() -> Iterable[str]:
        for gate in gates:
            title = f"the gate on {gate['kind']} {gate['name']}"
            path = manifests.object_path(
                lock.api, gate["apiVersion"], gate["kind"], gate.get("namespace"), gate["name"]
            )
            if not path or not (found := lock.api.find(path)):
                yield f"{title} is shut: there is no such object"
                continue
            try:
                value = jmespath.search(gate["expression"], found)
            except jmespath.exceptions.JMESPathError as error:
                value = type(error).__name__
            if value is not True:
                # Only a plain answer is shown: the object may be a Secret.
                answer = json.dumps(value) if value in (None, False) else "not a boolean"
                yield f"{title} is shut: {gate['expression']} is {answer}"

    _await(lock, timeout, faults)
