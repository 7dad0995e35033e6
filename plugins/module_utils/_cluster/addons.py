"""Private to slipway.kube. CoreDNS and kube-proxy: whether they are as kubeadm made them, and kube-proxy's version."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .._decide.model import Json, Live, internal_addresses
from . import manifests
from .connection import Connection

KUBE_PROXY = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
COREDNS = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"


def unusual(api: Connection, live: Live) -> Iterator[tuple[str, str]]:
    dns = api.find(COREDNS)
    managers = {"addonmanager.kubernetes.io/mode", "app.kubernetes.io/managed-by"}
    if not dns:
        yield "coredns", "dormant" if manifests.recall(api, "coredns") else "absent"
    elif managers & set(dns["metadata"].get("labels") or ()) or not api.find(
        "/api/v1/namespaces/kube-system/services/kube-dns"
    ):
        yield "coredns", "own"
    proxy = api.find(KUBE_PROXY)
    server = re.search(r"server: https://(\S+)", manifests.recall(api, "kube-proxy").get("kubeconfig.conf", ""))
    endpoint = live.configuration.get("controlPlaneEndpoint")
    ours = [endpoint] if endpoint else [each for node in live.nodes.values() for each in internal_addresses(node)]
    if not proxy:
        yield "kube-proxy", "dormant" if server else "absent"
    elif not server or not {server[1], server[1].rpartition(":")[0].strip("[]")} & set(ours):
        yield "kube-proxy", "pinned" if "@" in _image(proxy) else "own"


def _image(daemons: Json) -> str:
    return daemons["spec"]["template"]["spec"]["containers"][0]["image"]


def move_kube_proxy(api: Connection, version: str) -> None:
    image = f"{_image(api.get(KUBE_PROXY)).rpartition(':')[0]}:v{version}"
    change: Any = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}]
    api.request("PATCH", KUBE_PROXY, change, "application/json-patch+json")


def kube_proxy_version(api: Connection) -> str | None:
    proxy = api.find(KUBE_PROXY)
    image = _image(proxy) if proxy else ""
    return image.partition("@")[0].rpartition(":")[2].removeprefix("v") or None
