"""Cluster API's objects on the lab's API server. No controller runs, so the tests write their status."""

from __future__ import annotations

import json
from typing import Any

from api_server import definition
from lab_client import kubectl

API = "cluster.x-k8s.io/v1beta2"
_LONG_AGO = "2020-01-01T00:00:00Z"


def _apply(document: dict[str, Any], status: dict[str, Any] | None = None) -> None:
    kubectl("apply", "--server-side", "-f", "-", stdin=json.dumps(document))
    if status:
        words = (document["kind"], document["metadata"]["name"], "--subresource=status", "--type=merge")
        kubectl("patch", *words, "-p", json.dumps({"status": status}))


def install() -> None:
    """Cluster API's own definitions if SLIPWAY_TEST_CRDS names their folder, or else some without a schema."""
    for kind in ("Cluster", "Machine", "MachineHealthCheck"):
        _apply(definition(API, kind))
    for kind in ("Kick", "KickTemplate"):
        _apply(definition("lab.test/v1", kind))
    kubectl("wait", "crd", "--all", "--for=condition=Established")
    conditions = [
        {"type": kind, "status": "True", "reason": "Done", "message": "", "lastTransitionTime": _LONG_AGO}
        for kind in ("InfrastructureReady", "ControlPlaneInitialized")
    ]
    cluster = {"apiVersion": API, "kind": "Cluster", "metadata": {"name": "lab"}, "spec": {"paused": False}}
    _apply(cluster, {"conditions": conditions})
    template = {"template": {"spec": {"force": 11}}}
    _apply({"apiVersion": "lab.test/v1", "kind": "KickTemplate", "metadata": {"name": "hard"}, "spec": template})


def machine(name: str, node: str, owner: str = "MachineSet") -> None:
    """Its finalizer stands in for a controller that takes its time."""
    owners = [{"apiVersion": API, "kind": owner, "name": "pool", "uid": "1", "controller": True}]
    metadata = {"name": name, "labels": {"cluster.x-k8s.io/cluster-name": "lab"}, "finalizers": ["lab.test/slow"]}
    spec = {
        "clusterName": "lab",
        "bootstrap": {"dataSecretName": "none"},
        "infrastructureRef": {"apiGroup": "lab.test", "kind": "Host", "name": name},
    }
    document = {"apiVersion": API, "kind": "Machine", "metadata": {**metadata, "ownerReferences": owners}, "spec": spec}
    _apply(document, {"nodeRef": {"name": node}})


def health_check(**spec: Any) -> dict[str, Any]:
    selector = {"matchLabels": {"cluster.x-k8s.io/cluster-name": "lab"}}
    return {
        "apiVersion": API,
        "kind": "MachineHealthCheck",
        "metadata": {"name": "machines", "namespace": "default"},
        "spec": {"clusterName": "lab", "selector": selector, **spec},
    }


def hand_to_cluster_api(check: dict[str, Any]) -> None:
    _apply(check, {"observedGeneration": 1})
