"""Private to slipway.kube. What a Node object says."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .._base.json_data import Json, field_at

CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
POOL_LABEL = "slipway.kube/pool"
ZONE_LABEL = "topology.kubernetes.io/zone"
CORDON_ANNOTATION = "slipway.kube/cordon"
# Why, by whom and since when a node is kept out of service.
MAINTENANCE_ANNOTATION = "slipway.kube/maintenance"
# The keys of the labels and taints that the inventory has put there.
KEPT_ANNOTATION = "slipway.kube/kept"
# Its kubelet has been seen to get a signed serving certificate.
SERVING_ANNOTATION = "slipway.kube/serving-certificate"
# The API server takes it from our User-Agent.
FIELD_MANAGER = "slipway.kube"


def is_ready(node: Mapping[str, Any] | None) -> bool:
    """Works for pods too."""
    conditions = (node or {}).get("status", {}).get("conditions") or []
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)


def is_control_plane(node: Mapping[str, Any]) -> bool:
    return CONTROL_PLANE_LABEL in (node["metadata"].get("labels") or {})


def is_cordoned(node: Mapping[str, Any]) -> bool:
    return bool(node.get("spec", {}).get("unschedulable"))


def is_our_cordon(node: Mapping[str, Any]) -> bool:
    """Our mark outlasts `kubectl uncordon`, so it counts only if nobody else has cordoned the node since."""
    metadata = node.get("metadata", {})
    if CORDON_ANNOTATION not in (metadata.get("annotations") or {}):
        return False
    writers = (each for each in metadata.get("managedFields") or () if each.get("manager") != FIELD_MANAGER)
    return not is_cordoned(node) or not any(field_at(each, "fieldsV1.f:spec.f:unschedulable") == {} for each in writers)


def cordoned_by(node: Mapping[str, Any] | None) -> str:
    """The job that left the node cordoned, if one of ours did. Only that job takes the cordon back."""
    ours = node and is_our_cordon(node)
    return cordons_as(str(record_on(node, CORDON_ANNOTATION).get("by", "")).partition(" ")[0]) if ours else ""


def cordons_as(job: str) -> str:
    """`upgrade` and `rollback` each finish a node that the other has left."""
    return "upgrade" if job == "rollback" else job


def maintenance_of(node: Mapping[str, Any] | None) -> Json:
    """Its record outlasts `kubectl uncordon`, and then counts no more. A drain that is unfinished has none yet."""
    held = node and is_cordoned(node) and cordoned_by(node) in ("", "drain")
    return record_on(node, MAINTENANCE_ANNOTATION) if held else {}


def why_kept_out(node: Mapping[str, Any] | None) -> str:
    """Empty unless `drain` keeps it out of service."""
    if not (record := maintenance_of(node)):
        return "in maintenance, with its drain unfinished" * (is_cordoned(node or {}) and cordoned_by(node) == "drain")
    reason = f": {record['reason']}" if record.get("reason") else ""
    return " ".join(f"in maintenance since {record.get('since')}, by {record.get('by')}{reason}".split())


def foreign_cordon(node: Mapping[str, Any] | None) -> str:
    """Why the node's cordon is not for `drain` or `uncordon` to take: another job has yet to finish there."""
    job = cordoned_by(node) if node and is_cordoned(node) else ""
    how = " with --limit for that host" * (job in ("bootstrap", "configure", "patch", "reboot", "upgrade"))
    words = f"was left cordoned by {job}. Run {job} again{how}, or uncordon it with kubectl."
    return words * (job not in ("", "drain"))


def record_on(node: Mapping[str, Any] | None, annotation: str) -> Json:
    """Empty unless the annotation holds a JSON object."""
    try:
        record = json.loads(((node or {}).get("metadata", {}).get("annotations") or {}).get(annotation, "{}"))
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def kubelet_version(node: Mapping[str, Any]) -> str:
    return node.get("status", {}).get("nodeInfo", {}).get("kubeletVersion", "").removeprefix("v")


def internal_addresses(node: Mapping[str, Any]) -> list[str]:
    addresses = node.get("status", {}).get("addresses") or []
    return [entry["address"] for entry in addresses if entry["type"] == "InternalIP"]


def taint_name(taint: Mapping[str, object]) -> str:
    return f"{taint['key']}:{taint.get('effect')}"


def serves_signed(node: Mapping[str, Any] | None) -> bool:
    return SERVING_ANNOTATION in (field_at(node, "metadata.annotations") or {})
