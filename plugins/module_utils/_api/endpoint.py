"""Private to slipway.kube. Changes the endpoint in the two ConfigMaps from which kubeadm joins a host."""

from __future__ import annotations

import re

from .._base.errors import SlipwayError
from . import manifests
from .client.connection import Connection

# kubeadm-config comes last, since a rerun goes by it.
_PLACES = (
    ("kube-public/configmaps/cluster-info", "kubeconfig", "server: ", "https://"),
    ("kube-system/configmaps/kubeadm-config", "ClusterConfiguration", "controlPlaneEndpoint: ", ""),
)


def move(api: Connection, old: str, new: str) -> None:
    if f"//{old}" in manifests.recall(api, "kube-proxy").get("kubeconfig.conf", ""):
        raise SlipwayError(f"kube-proxy uses {old}. Point its ConfigMap at slipway_api_proxy, and restart it.")
    for path, key, field, scheme in _PLACES:
        stored = api.get(url := f"/api/v1/namespaces/{path}")
        text = re.sub(
            rf"(?m)^( *{field}).*",
            rf'\g<1>"{scheme}{new}"' if "[" in new else rf"\g<1>{scheme}{new}",
            stored["data"][key],
        )
        api.patch(url, {"metadata": {"resourceVersion": stored["metadata"]["resourceVersion"]}, "data": {key: text}})
