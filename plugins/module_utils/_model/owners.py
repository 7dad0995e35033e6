"""Private to slipway.kube. Who makes and deletes a node's machine. Such a node is replaced, not changed in place."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .node_objects import record_on

POOL, KARPENTER, CLUSTER_API, OPENSHIFT = "pool", "karpenter", "cluster_api", "openshift"
# On the Node of a pool's machine, once it has been seen to work.
RECORD = "slipway.kube/machine"
NODE_POOL_LABEL, MACHINE_ANNOTATION = "karpenter.sh/nodepool", "cluster.x-k8s.io/machine"
_TITLES = {
    POOL: "pool",
    KARPENTER: "Karpenter's NodePool",
    CLUSTER_API: "Cluster API's",
    OPENSHIFT: "OpenShift's Machine",
}


class Owner(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{_TITLES[self.kind]} {self.name}".strip()


def controller_of(node: Mapping[str, Any] | None) -> Owner | None:
    metadata = (node or {}).get("metadata", {})
    labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
    references = metadata.get("ownerReferences") or []
    if (
        NODE_POOL_LABEL in labels
        or "karpenter.sh/termination" in (metadata.get("finalizers") or [])
        or any(each.get("kind") == "NodeClaim" for each in references)
    ):
        return Owner(KARPENTER, labels.get(NODE_POOL_LABEL, ""))
    # A MachinePool's Node may have no Machine.
    kind, name = (annotations.get(f"cluster.x-k8s.io/owner-{key}") for key in ("kind", "name"))
    if kind and name:
        return Owner(CLUSTER_API, f"{kind} {name}")
    if MACHINE_ANNOTATION in annotations:
        return Owner(CLUSTER_API, f"Machine {annotations[MACHINE_ANNOTATION]}")
    if machine := annotations.get("machine.openshift.io/machine"):
        return Owner(OPENSHIFT, machine)
    return None


def owner_of(node: Mapping[str, Any]) -> Owner | None:
    pool = record_on(node, RECORD).get("pool")
    return controller_of(node) or (Owner(POOL, str(pool)) if pool else None)
