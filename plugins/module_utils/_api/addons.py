"""Private to slipway.kube. CoreDNS and kube-proxy: whether they are as kubeadm made them, and kube-proxy's version."""

from __future__ import annotations

import re

from .._base.json_data import Json
from .._base.wording import listing
from .._model.cluster import Cluster
from .._model.node_objects import internal_addresses
from .._nodespec import addon_edits
from .._nodespec.addon_edits import edits_of, names_in
from . import manifests
from .client.connection import Connection, ignoring

KUBE_PROXY = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
COREDNS = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"
_SYSTEM = "/api/v1/namespaces/kube-system"


def read_unusual(api: Connection, live: Cluster) -> None:
    """Notes in `live` each add-on that is not as kubeadm made it."""
    dns = api.find(COREDNS)
    managers = {"addonmanager.kubernetes.io/mode", "app.kubernetes.io/managed-by"}
    if not dns:
        live.addons["coredns"] = "dormant" if manifests.recall(api, "coredns") else "absent"
    elif managers & set(dns["metadata"].get("labels") or ()) or not (
        service := api.find(f"{_SYSTEM}/services/kube-dns")
    ):
        live.addons["coredns"] = "own"
    else:
        _read_coredns_edits(api, dns, service, live)
    proxy = api.find(KUBE_PROXY)
    server = re.search(r"server: https://(\S+)", manifests.recall(api, "kube-proxy").get("kubeconfig.conf", ""))
    endpoint = live.configuration.get("controlPlaneEndpoint")
    ours = [endpoint] if endpoint else [each for node in live.nodes.values() for each in internal_addresses(node)]
    if not proxy:
        live.addons["kube-proxy"] = "dormant" if server else "absent"
        return
    elsewhere = not server or not {server[1], server[1].rpartition(":")[0].strip("[]")} & set(ours)
    if not elsewhere and (edits := _kube_proxy_edits(api, proxy, live)):
        live.addon_edits["kube-proxy"] = listing(edits)
    if elsewhere or "kube-proxy" in live.addon_edits:
        live.addons["kube-proxy"] = "pinned" if "@" in _image(proxy) else "own"


def _read_coredns_edits(api: Connection, deployment: Json, service: Json, live: Cluster) -> None:
    """kubeadm takes a patch for the Deployment. For the rest, it has to leave CoreDNS out."""
    patch, role = addon_edits.coredns_patch(deployment), None
    with ignoring(403):
        role = api.find("/apis/rbac.authorization.k8s.io/v1/clusterroles/system:coredns")
    others = [
        *addon_edits.lost_from_corefile(api.find(f"{_SYSTEM}/configmaps/coredns")),
        *(f"the Service's {name}" for name in names_in(edits_of(service))),
        *(["the ClusterRole's rules"] if "rules" in edits_of(role) else []),
    ]
    if others or "image" in names_in(patch):
        live.addons["coredns"] = "own"
    else:
        live.coredns_patch = patch
    if others or patch:
        live.addon_edits["coredns"] = listing([*names_in(patch), *others])


def _kube_proxy_edits(api: Connection, daemons: Json, live: Cluster) -> list[str]:
    """kubeadm keeps config.conf, and the image's tag has to follow the control plane."""
    usual = f"{live.configuration.get('imageRepository') or 'registry.k8s.io'}/kube-proxy:"
    is_usual = _image(daemons).startswith(usual) and "@" not in _image(daemons)
    data = edits_of(api.find(f"{_SYSTEM}/configmaps/kube-proxy")).get("data", {})
    fields = [name for name in names_in(edits_of(daemons)) if name != "image" or not is_usual]
    return [*fields, *sorted(data.keys() - {"config.conf"})]


def _image(daemons: Json) -> str:
    return daemons["spec"]["template"]["spec"]["containers"][0]["image"]


def move_kube_proxy(api: Connection, version: str) -> None:
    image = f"{_image(api.get(KUBE_PROXY)).rpartition(':')[0]}:v{version}"
    api.patch_by_steps(
        KUBE_PROXY, [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}]
    )


def kube_proxy_version(api: Connection) -> str | None:
    proxy = api.find(KUBE_PROXY)
    image = _image(proxy) if proxy else ""
    return image.partition("@")[0].rpartition(":")[2].removeprefix("v") or None
