"""Private to slipway.kube. The cluster's side of the pod network."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_network
from typing import Any

from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._osc.schema import IMAGE, full_name

_RBAC = "rbac.authorization.k8s.io"
_NAME = "slipway:routes"
# The route agent uses its kubelet's identity. kube-proxy's token, on the same hosts, can already read every Node.
ROUTE_AGENT_RIGHTS: list[Json] = [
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


def images(value: Any) -> list[str]:
    """Those that manifests name, as a runtime spells them."""
    if isinstance(value, Mapping):
        named = IMAGE.fullmatch(value["image"]) if isinstance(value.get("image"), str) and "name" in value else None
        return sorted({*([full_name(named)] if named else []), *images(list(value.values()))})
    return sorted({image for item in value for image in images(item)}) if isinstance(value, list) else []
