"""Private to slipway.kube. The cluster's side of the pod network."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_network
from typing import Any

from .._base.errors import SlipwayError
from .._base.json_data import Json, Object, field_at, section
from .._osc.schema import IMAGE, full_name

_RBAC = "rbac.authorization.k8s.io"
_NAME = "slipway:routes"
# For the route agent and the firewall's keeper, which use their kubelet's identity. kube-proxy's token, on the same
# hosts, can already read every Node.
NODE_READER_RIGHTS: list[Json] = [
    {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "ClusterRole",
        "metadata": {"name": _NAME},
        "rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list", "watch"]}],
    },
    {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": _NAME},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": _NAME},
        "subjects": [{"apiGroup": _RBAC, "kind": "Group", "name": "system:nodes"}],
    },
]


def validate_manifest(document: Mapping[str, Any], source: str) -> None:
    metadata = document.get("metadata")
    name = metadata.get("name") if isinstance(metadata, Mapping) else None
    for field, value in (
        ("apiVersion", document.get("apiVersion")),
        ("kind", document.get("kind")),
        ("metadata.name", name),
    ):
        if not isinstance(value, str) or not value:
            raise SlipwayError(f"{source}: a document has no {field}, so it is not a Kubernetes object.")


def digest(documents: Sequence[Json]) -> str:
    """Keys that YAML read as numbers become text first, or they could not be sorted."""
    return hashlib.sha256(json.dumps(json.loads(json.dumps(documents)), sort_keys=True).encode()).hexdigest()


def capacity_problems(cluster: Mapping[str, Any], nodes: int) -> Iterator[str]:
    """The controller manager gives each node a /24 or a /64, unless it is told another size."""
    if "node-cidr-mask-size" in json.dumps(cluster.get("controllerManager", {})):
        return
    for subnet in map(ip_network, cluster["networking"]["podSubnet"].split(",")):
        share = 24 if subnet.version == 4 else 64
        room = int(2 ** (share - subnet.prefixlen))
        if room < nodes:
            yield f"slipway_pod_subnets {subnet} has a /{share} for {room} nodes, and there are {nodes}. Widen it."


def range_problems(documents: Sequence[Json], pod_subnets: Sequence[str]) -> Iterator[str]:
    """Flannel's range must hold the cluster's, and Calico's must lie in it. Others take the Nodes', or need none."""
    for document in documents:
        for text, is_outer in _ranges(document):
            with contextlib.suppress(ValueError):
                own = ip_network(text, strict=False)
                same = [each for each in map(ip_network, pod_subnets) if each.version == own.version]
                if same and not any(
                    each.overlaps(own) and _fits(each.prefixlen, own.prefixlen, is_outer) for each in same
                ):
                    yield (
                        f"slipway_cni_manifests: {document['kind']} {document['metadata']['name']} gives pods {own}, "
                        f"but slipway_pod_subnets is {', '.join(pod_subnets)}. Make the two agree."
                    )


def _fits(cluster_prefix: int, own_prefix: int, is_outer: bool) -> bool:
    return own_prefix <= cluster_prefix if is_outer else own_prefix >= cluster_prefix


def _mappings(value: object) -> list[Object]:
    return list(map(section, value)) if isinstance(value, list) else []


def _ranges(document: Json) -> Iterator[tuple[str, bool]]:
    flannel = str(section(document.get("data")).get("net-conf.json", ""))
    yield from ((text, True) for text in re.findall(r'"(?:IPv6)?Network"\s*:\s*"([^"]+)"', flannel))
    if document["kind"] == "Installation":
        for pool in _mappings(field_at(document, "spec.calicoNetwork.ipPools")):
            if "Workload" in str(pool.get("allowedUses") or "Workload"):
                yield str(pool.get("cidr")), False
    for container in _mappings(field_at(document, "spec.template.spec.containers")):
        for variable in _mappings(container.get("env")):
            if variable.get("name") in ("CALICO_IPV4POOL_CIDR", "CALICO_IPV6POOL_CIDR"):
                yield str(variable.get("value")), False


def images(value: Any) -> list[str]:
    """Those that manifests name, as a runtime spells them."""
    if isinstance(value, Mapping):
        named = IMAGE.fullmatch(value["image"]) if isinstance(value.get("image"), str) and "name" in value else None
        return sorted({*([full_name(named)] if named else []), *images(list(value.values()))})
    return sorted({image for item in value for image in images(item)}) if isinstance(value, list) else []
