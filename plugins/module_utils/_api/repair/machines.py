"""Private to slipway.kube. Reads the Machines, and the other objects, that a health check is about."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from ..._base.errors import SlipwayError
from ..._base.json_data import Json, Object, section
from ..._health.policy import CLUSTER_LABEL, Check, read_check
from ..._health.schema import MEDIK8S, OPENSHIFT
from ..._health.targets import machines_in_scope
from ..._model.cluster import Watch
from .. import manifests
from ..client.connection import Connection, ignoring


def machines_root(api: Connection) -> str | None:
    group = api.find("/apis/cluster.x-k8s.io")
    return f"/apis/{group['preferredVersion']['groupVersion']}" if group else None


def read_watch(own: Connection, management: Callable[[], Connection], policy: Json, nodes: Sequence[Object]) -> Watch:
    watch = Watch(policy)
    check = read_check(policy, watch.title)
    if check.api_version == MEDIK8S:
        twin = own.find(f"/apis/{MEDIK8S}/nodehealthchecks/{quote(watch.name, safe='')}")
        watch.operated = section(twin, "status").get("phase") not in (None, "Disabled")
        return watch
    api = management() if check.is_cluster_api and check.cluster_name else own
    machines, cluster = read_machines(api, check, nodes)
    if not machines:
        if api is not own:
            _require_cluster(api, check)
        return watch
    if api is not own:
        _refuse_other_clusters_machines(check, machines[0]["metadata"]["namespace"], nodes)
    watch.machines, watch.cluster = [dict(machine) for machine in machines], dict(cluster) if cluster else None
    namespace = machines[0]["metadata"]["namespace"]
    for other in _list(api, f"/apis/{machines[0]['apiVersion']}", namespace, "machinehealthchecks"):
        # Only a controller writes a status.
        watch.operated |= other["metadata"]["name"] == watch.name and bool(other.get("status"))
        watch.operated_targets |= frozenset(section(other, "status").get("targets") or ())
    spec = policy["spec"]
    if reference := spec.get("remediationTemplate") or section(spec, "remediation").get("templateRef"):
        _read_template(api, reference, namespace, watch)
    return watch


def _require_cluster(management: Connection, check: Check) -> None:
    """Or a misspelt name would look like a cluster without Machines, and nothing would ever be repaired."""
    root = machines_root(management)
    clusters = _list(management, root, check.namespace, "clusters") if root else []
    if check.cluster_name not in (each["metadata"]["name"] for each in clusters):
        raise SlipwayError(
            f"The management cluster has no Cluster {check.cluster_name} in {check.namespace or 'any namespace'}. "
            "Check the health check's spec.clusterName and namespace, and slipway_management_kubeconfig."
        )


def _read_template(api: Connection, reference: Object, namespace: str, watch: Watch) -> None:
    version, kind, name = (str(reference.get(field) or "") for field in ("apiVersion", "kind", "name"))
    path = manifests.object_path(api, version, kind, namespace, name) if version and name else None
    requests = path and manifests.object_path(api, version, kind.removesuffix("Template"), namespace, "")
    if not path or not requests or not kind.endswith("Template") or not (template := api.find(path)):
        watch.template_fault = f"its remediation template, {kind} {namespace}/{name}, does not exist."
        return
    watch.template, watch.requests_path = template, requests.rstrip("/")
    watch.requests = {request["metadata"]["name"]: request for request in api.items(watch.requests_path)}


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


def _list(api: Connection, root: str, namespace: str, resource: str = "machines", **query: str) -> list[dict[str, Any]]:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    with ignoring(404):
        return api.items(f"{root}{scope}/{resource}", **query)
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
            "Use the workload cluster's kubeconfig, and set slipway_management_kubeconfig. A module takes machines and "
            "cluster as data."
        )


def _refuse_other_clusters_machines(check: Check, namespace: str, nodes: Sequence[Object]) -> None:
    """One check may be set for a whole fleet, whose clusters may name their Nodes alike."""
    notes = (section(node, "metadata", "annotations") for node in nodes)
    found = {(each.get("cluster.x-k8s.io/cluster-namespace"), each.get(CLUSTER_LABEL)) for each in notes}
    if (namespace, check.cluster_name) not in found:
        raise SlipwayError(
            f"No Node here is annotated as one of Cluster {namespace}/{check.cluster_name}. Check the health check's "
            "spec.clusterName, and slipway_management_kubeconfig."
        )
