"""Private to slipway.kube. Reads the Machines, and the Cluster, that a health check is about."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from .._decide.errors import SlipwayError
from .._decide.health_policy import CLUSTER_LABEL, OPENSHIFT, Check
from .._decide.health_targets import Object, machines_in_scope, section
from .connection import ApiError, Connection


def read_machines(api: Connection, check: Check, nodes: Sequence[Object]) -> tuple[list[Object], Object | None]:
    """The check's Machines and their Cluster. A cluster that does not serve Machines has none."""
    if check.api_version == OPENSHIFT:
        return machines_in_scope(check, _list(api, f"/apis/{OPENSHIFT}", check.namespace)), None
    group = api.find("/apis/cluster.x-k8s.io") if check.cluster_name else None
    if not group:
        return [], None
    served = [entry["groupVersion"] for entry in group["versions"]]
    root = f"/apis/{check.api_version if check.api_version in served else group['preferredVersion']['groupVersion']}"
    listed = _list(api, root, check.namespace, labelSelector=f"{CLUSTER_LABEL}={check.cluster_name}")
    machines = machines_in_scope(check, listed)
    if not machines:
        return [], None

    namespace = machines[0]["metadata"]["namespace"]
    cluster = api.find(f"{root}/namespaces/{namespace}/clusters/{quote(check.cluster_name, safe='')}")
    if cluster is None:
        raise SlipwayError(
            f"Cluster {namespace}/{check.cluster_name} does not exist, though Machines name it. "
            "Check the health check's spec.clusterName."
        )
    _refuse_other_clusters_nodes(check, machines, nodes)
    return machines, cluster


def _list(api: Connection, root: str, namespace: str, **query: str) -> list[dict[str, Any]]:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    try:
        return api.items(f"{root}{scope}/machines", **query)
    except ApiError as error:
        if error.status != 404:
            raise
        return []


def _refuse_other_clusters_nodes(check: Check, machines: Sequence[Object], nodes: Sequence[Object]) -> None:
    """A management cluster holds a workload cluster's Machines but not its Nodes, so all of them would look deleted."""
    joined = [machine for machine in machines if section(machine, "status", "nodeRef").get("name")]
    present = {node["metadata"]["name"] for node in nodes}
    if any(machine["status"]["nodeRef"]["name"] in present for machine in joined):
        return
    # A lone worker's Node may really be gone.
    if len(joined) > 1 or any("cluster.x-k8s.io/control-plane" in section(m, "metadata", "labels") for m in joined):
        raise SlipwayError(
            f"None of the Nodes of Cluster {check.cluster_name} is here, so this seems to be its management cluster. "
            "Use the workload cluster's kubeconfig, and give machines and cluster as data."
        )
