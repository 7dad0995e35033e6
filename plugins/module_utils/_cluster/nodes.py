"""Private to slipway.kube. Changes Nodes, and waits for them."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._decide.errors import SlipwayError
from .._decide.eviction import daemon_name, pod_name
from .._decide.model import (
    CONTROL_PLANE_LABEL,
    CORDON_ANNOTATION,
    Json,
    is_cordoned,
    is_our_cordon,
    is_ready,
    kubelet_version,
    listing,
)
from . import addons
from .connection import ApiError, Connection
from .lock import Lock

NODES = "/api/v1/nodes"
_HEARTBEATS = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


def pods_on(api: Connection, names: Sequence[str]) -> list[Json]:
    return [pod for name in names for pod in api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={name}")]


def update(api: Connection, name: str, change: Callable[[Json], Json | None]) -> bool:
    """Decides on what it reads, so that a change by someone else in between is never overwritten."""
    for _attempt in range(10):
        node = api.get(f"{NODES}/{name}")
        if not (patch := change(node)):
            return False
        patch.setdefault("metadata", {})["resourceVersion"] = node["metadata"]["resourceVersion"]
        try:
            api.patch(f"{NODES}/{name}", patch)
        except ApiError as error:
            if error.status != 409:
                raise
        else:
            return True
    raise SlipwayError(f"Node {name} changes too often to be updated.")


def cordon(api: Connection, name: str, holder: str) -> bool:
    """A cordon that is already there stays its owner's."""
    mark = {"annotations": {CORDON_ANNOTATION: json.dumps({"format": 1, "by": holder})}}
    return update(
        api, name, lambda node: None if is_cordoned(node) else {"metadata": mark, "spec": {"unschedulable": True}}
    )


def uncordon(api: Connection, name: str) -> bool:
    patch = {"metadata": {"annotations": {CORDON_ANNOTATION: None}}, "spec": {"unschedulable": None}}
    return update(api, name, lambda node: patch if is_our_cordon(node) else None)


def relabel(api: Connection, name: str, change: Mapping[str, Any]) -> bool:
    def patch(node: Json) -> Json:
        taints = node["spec"].get("taints") or []
        if "tainted" in change:
            taints = [taint for taint in taints if taint["key"] != CONTROL_PLANE_LABEL]
            taints += [{"key": CONTROL_PLANE_LABEL, "effect": "NoSchedule"}] if change["tainted"] else []
        present = node["metadata"].get("annotations") or {}
        lacking = {key: value for key, value in change.get("annotations", {}).items() if key not in present}
        return {"metadata": {"labels": change.get("labels", {}), "annotations": lacking}, "spec": {"taints": taints}}

    return update(api, name, patch)


def await_ready(
    lock: Lock, names: Sequence[str], timeout: float, version: str | None, heartbeat: bool, ailing: Sequence[str]
) -> None:
    """With a version, DaemonSet pods must be Ready too, but for the `ailing` ones."""
    api = lock.api

    def last_beat(name: str) -> str | None:
        return (api.find(f"{_HEARTBEATS}/{name}") or {}).get("spec", {}).get("renewTime")

    def fault(name: str) -> str | None:
        if not (node := api.find(f"{NODES}/{name}")):
            return "it has not registered"
        if version and kubelet_version(node) != version:
            return f"it reports kubelet {kubelet_version(node)}, not {version}"
        if not is_ready(node):
            conditions = node["status"].get("conditions") or []
            reason = next((item.get("message") for item in conditions if item["type"] == "Ready"), None)
            return f"it is not Ready: {reason}"
        if heartbeat and last_beat(name) == beats[name]:
            return "its kubelet has gone silent"
        daemons = (pod for pod in pods_on(api, [name]) if daemon_name(pod) not in ("", *ailing)) if version else ()
        return next((f"its DaemonSet pod {pod_name(pod)} is not Ready" for pod in daemons if not is_ready(pod)), None)

    beats = {name: last_beat(name) for name in names if heartbeat}
    faults = dict.fromkeys(names, "")
    for _tick in lock.ticks(timeout):
        faults = {name: found for name in faults if (found := fault(name))}
        if not faults:
            return
    details = listing(f"{name} ({found})" for name, found in faults.items())
    raise SlipwayError(f"Still waiting after {timeout:g} s for {details}. See `journalctl -u kubelet` there.")


def await_dns(lock: Lock, timeout: float) -> None:
    for _tick in lock.ticks(timeout):
        dns = lock.api.find(addons.COREDNS)
        if not dns or dns["status"].get("availableReplicas", 0) >= min(1, dns["spec"]["replicas"]):
            return
    raise SlipwayError(f"CoreDNS is not available after {timeout:g} s. See `kubectl -n kube-system describe pods`.")
