"""Small OperatingSystemConfigs for the lab, added to those that its hosts need."""

from __future__ import annotations

import json
from typing import Any

from lab_client import inventory

Json = dict[str, Any]


def file(path: str, text: str, mode: int = 0o644) -> Json:
    return {"path": path, "permissions": mode, "content": {"inline": {"data": text}}}


def service(name: str, command: str, *watched: str) -> Json:
    content = f"[Service]\nExecStart={command}\n[Install]\nWantedBy=multi-user.target\n"
    return {"name": f"{name}.service", "content": content, "filePaths": list(watched)}


def static_pod(edition: str, **container: Any) -> Json:
    web = {
        "name": "web",
        "image": "lab.test/web",
        "env": [{"name": "DRAIN_SECONDS", "value": "0"}, {"name": "EDITION", "value": edition}],
        "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": 1},
        **container,
    }
    spec = {"containers": [web], "terminationGracePeriodSeconds": 2}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "mine"}, "spec": spec}
    return file("/etc/kubernetes/manifests/mine.yaml", json.dumps(pod))


def os_configs(*entries: Json, **document: Json) -> list[Json]:
    """Takes files and units in any order."""
    spec = {
        "files": [entry for entry in entries if "path" in entry],
        "units": [entry for entry in entries if "name" in entry],
        **document.pop("spec", {}),
    }
    return [*inventory()["all"]["vars"]["slipway_os_configs"], {"spec": spec, **document}]


def kubeadm_config(cluster: Json | None = None, kubelet: Json | None = None) -> list[Json]:
    own = [{"kind": "ClusterConfiguration", **(cluster or {})}, {"kind": "KubeletConfiguration", **(kubelet or {})}]
    return [*inventory()["all"]["vars"]["slipway_kubeadm_config"], *own]
