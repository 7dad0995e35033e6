"""Private to slipway.kube. What kubeadm's upgrade would drop, and the patches with which it keeps that."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator

from ..._base.documents import parse_documents
from ..._base.errors import SlipwayError
from ..._base.json_data import Json, field_at
from ..._base.wording import listing
from ..._kube import encryption
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.places import CRI_SOCKET, KUBELET_CONFIG
from ..._nodespec import foreign, kubeadm_config

# kubeadm works these out for each node.
_PER_NODE = {"resolvConf": kubeadm_config.RESOLVED_CONF, "containerRuntimeEndpoint": CRI_SOCKET}
SECTIONS = {
    "etcd": "etcd.local",
    "kube-apiserver": "apiServer",
    "kube-controller-manager": "controllerManager",
    "kube-scheduler": "scheduler",
}


def own_kubelet_settings(host: Host, live: Cluster) -> Json:
    """Where the node's config.yaml differs from the ConfigMap that kubeadm writes it from."""
    if not (text := host.facts.kubelet_config) or not live.kubelet_configuration:
        return {}
    found = parse_documents(text, KUBELET_CONFIG)[0]
    derived = {**_PER_NODE, **({"containerRuntimeEndpoint": own} if (own := host.facts.instance_socket) else {})}
    settings = {key: value for key, value in found.items() if key not in ("apiVersion", "kind")}
    return _beyond(
        {key: value for key, value in settings.items() if derived.get(key) != value}, live.kubelet_configuration
    )


def _beyond(node: Json, cluster: Json, in_logging: bool = False) -> Json:
    found = {}
    for key, value in node.items():
        theirs = cluster.get(key)
        if isinstance(value, dict):
            if below := _beyond(value, theirs if isinstance(theirs, dict) else {}, in_logging or key == "logging"):
                found[key] = below
        # Each kubeadm writes the empty values of the fields that it knows.
        elif value not in (None, "", "0s") and not (in_logging and value in (0, "0")) and not _is_same(value, theirs):
            found[key] = value
    return found


def _is_same(value: object, other: object) -> bool:
    if isinstance(value, str) and isinstance(other, str):
        return not kubeadm_config.differences(value, other, KUBELET_CONFIG)
    return value == other


def patches_for(host: Host, live: Cluster) -> dict[str, str]:
    """By kubeadm's target."""
    # kubeadm leaves many a `false` out of the node's file, which would then get the cluster's `true`.
    asked = kubeadm_config.users(host, "KubeletConfiguration") if host.record and not host.control_plane else {}
    written = parse_documents(host.facts.kubelet_config or "{}", KUBELET_CONFIG)[0] if asked else {}
    off = {
        key: value
        for key, value in asked.items()
        if not value and key not in written and live.kubelet_configuration.get(key)
    }
    own = {**off, **own_kubelet_settings(host, live)}
    kept = {"kubeletconfiguration": json.dumps(own, default=str)} if own else {}
    if host.control_plane and live.coredns_patch:
        kept["corednsdeployment"] = json.dumps(live.coredns_patch)
    return kept


def warnings(host: Host, live: Cluster) -> Iterator[str]:
    asked = kubeadm_config.dotted(kubeadm_config.users(host, "KubeletConfiguration")) if host.record else []
    if names := listing(each for each in kubeadm_config.dotted(own_kubelet_settings(host, live)) if each not in asked):
        yield f"the kubelet keeps its own {names}, whatever the ConfigMap kubelet-config says."


def unreadable(host: Host, live: Cluster) -> Iterator[str]:
    try:
        own_kubelet_settings(host, live)
    except SlipwayError as error:
        yield f"the kubelet's own settings cannot be kept. Correct the file: {error}"


def unstored_flags(host: Host, live: Cluster) -> Iterator[str]:
    """kubeadm writes the static pods from the ConfigMap, which a limited or stopped `configure` did not change."""
    running, stored = host.facts.component_flags, kubeadm_config.as_v1beta4(live.configuration)
    asked, lost = kubeadm_config.users(host, "ClusterConfiguration"), set()
    for component, section in SECTIONS.items():
        kept = field_at(stored, f"{section}.extraArgs") or []
        flags = running.get(component, {})
        for flag in field_at(asked, f"{section}.extraArgs") or []:
            if flag not in kept and flags.get(flag["name"]) == hashlib.sha256(flag["value"].encode()).hexdigest():
                lost.add(f"--{flag['name']}")
        if (
            encryption.FLAG in flags
            and not foreign.patches(host)
            and all(each["name"] != encryption.FLAG for each in kept)
        ):
            lost.add(f"--{encryption.FLAG}")
    if lost:
        way_out = "Add that there" if host.installation else "Run slipway.kube.configure with that on the whole cluster"
        yield f"kubeadm would drop {listing(sorted(lost))}, which the ConfigMap kubeadm-config lacks. {way_out} first."
