"""Private to slipway.kube. Works out what a cluster's nodes share. A running cluster outranks the inventory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from . import kubeadm_config
from .membership import is_member
from .model import Host, Json, Situation, internal_addresses
from .node_config import LOCAL_ENDPOINT, Layout
from .versions import parse_version


def cluster_configuration(situation: Situation) -> Json:
    """The stored ClusterConfiguration, or as much as is known of the one to come."""
    if situation.live and situation.live.configuration:
        return situation.live.configuration
    settings = situation.settings
    base = {
        "controlPlaneEndpoint": settings["api_endpoint"] or LOCAL_ENDPOINT,
        "networking": {
            "podSubnet": ",".join(settings["pod_subnets"]),
            "serviceSubnet": ",".join(settings["service_subnets"]),
        },
    }
    return kubeadm_config.users(situation.control_planes[0], "ClusterConfiguration", base)


def kubelet_configuration(situation: Situation) -> Json:
    """Joining and upgraded kubelets take theirs from the cluster, whatever the inventory says by now."""
    if situation.live and situation.live.kubelet_configuration:
        return situation.live.kubelet_configuration
    return kubeadm_config.users(situation.control_planes[0], "KubeletConfiguration")


def subnets(situation: Situation, field: str) -> list[str]:
    return [
        subnet for subnet in cluster_configuration(situation).get("networking", {}).get(field, "").split(",") if subnet
    ]


def member_addresses(situation: Situation) -> dict[str, list[str]]:
    found = {}
    for host in situation.hosts:
        if is_member(host, situation):
            advertised = [host.facts["api_address"]] if host.facts.get("api_address") else []
            found[host.name] = internal_addresses(situation.node(host) or {}) or advertised
    return found


def layout_of(situation: Situation, addresses: dict[str, list[str]], route_agent: str) -> Layout:
    return Layout(
        cluster=situation.name,
        endpoint=cluster_configuration(situation).get("controlPlaneEndpoint", ""),
        api_addresses=[addresses[host.name][0] for host in situation.control_planes if addresses.get(host.name)],
        pod_subnets=subnets(situation, "podSubnet"),
        route_agent=None if situation.settings["cni_manifests"] else route_agent,
        node_agent=situation.node_agent,
    )


def fixed_at_creation(situation: Situation) -> Iterator[str]:
    settings = situation.settings
    endpoint = cluster_configuration(situation).get("controlPlaneEndpoint")
    built: dict[str, Sequence[str] | None] = {
        "api_endpoint": None if endpoint == LOCAL_ENDPOINT else endpoint,
        "pod_subnets": subnets(situation, "podSubnet"),
        "service_subnets": subnets(situation, "serviceSubnet"),
    }
    for key, value in built.items():
        if settings[key] != value:
            yield (
                f"slipway_{key} is {settings[key] or 'unset'}, but cluster {situation.name} was built with "
                f"{value or 'it unset'}. It cannot change: set it back."
            )


def known_patches(situation: Situation) -> dict[str, str]:
    """The hosts ask the mirror what "1.34" means, since the controller may have no way to it."""
    answers = {version for host in situation.hosts for version in (host.facts.get("mirror") or {}).get("versions", ())}
    newest = {version.series: str(version) for version in sorted(map(parse_version, answers))}
    return {**newest, **situation.settings["versions"]}


def missing_downloads(host: Host, version: str | None) -> list[str]:
    """None, if the host looked for another version than the one it will get."""
    mirror = host.facts.get("mirror")
    return mirror["problems"] if mirror and (version is None or version in mirror["versions"]) else []
