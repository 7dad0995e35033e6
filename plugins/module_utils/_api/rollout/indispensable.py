"""Private to slipway.kube. Which of the pods that came back to a drained node cannot stop with it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..._base.json_data import Json
from ..._kube.workloads.eviction import pod_name
from ..._kube.workloads.successors import guarded_by
from ..._model.node_objects import maintenance_of
from .. import nodes
from ..client.connection import Connection


def for_pdbs(api: Connection, successors: Sequence[Json], drained: Collection[str]) -> Iterator[tuple[Json, str]]:
    """Each with its PDB's name. Kubernetes counts a successor as available, and so lets the next replica be evicted."""
    for namespace in sorted({pod["metadata"]["namespace"] for pod in successors}):
        for pdb in api.items(f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"):
            if not (own := guarded_by(pdb, successors)):
                continue
            places = [
                pod["spec"]["nodeName"] for pod in guarded_by(pdb, api.items(f"/api/v1/namespaces/{namespace}/pods"))
            ]
            serving = {name for name in {*places} - {*drained} if not maintenance_of(api.find(f"{nodes.NODES}/{name}"))}
            if sum(name in serving for name in places) < pdb.get("status", {}).get("desiredHealthy", 1):
                yield from ((pod, pod_name(pdb)) for pod in own)
