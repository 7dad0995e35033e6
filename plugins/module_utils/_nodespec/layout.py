"""Private to slipway.kube. Works out what a cluster's nodes share. A running cluster outranks the inventory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._base.json_data import Json, field_at
from .._base.versions import parse_version
from .._kube.membership import members_of
from .._model.host import Host
from .._model.node_objects import internal_addresses, is_control_plane
from .._model.places import PKI
from .._model.situation import Situation
from . import firewall, hardening, kubeadm_config
from .node_config import LOCAL_ENDPOINT, Layout


def cluster_configuration(situation: Situation) -> Json:
    """The stored ClusterConfiguration, or as much as is known of the one to come."""
    if situation.live and situation.live.configuration:
        return situation.live.configuration
    settings = situation.settings
    base = {
        "controlPlaneEndpoint": settings.api_endpoint or LOCAL_ENDPOINT,
        "networking": kubeadm_config.networking(settings),
    }
    return kubeadm_config.users(_founder(situation), "ClusterConfiguration", base)


def _founder(situation: Situation) -> Host:
    unborn = (pool.host("machine") for pool in sorted(situation.pools, key=lambda pool: not pool.serves))
    return next(iter([*situation.control_planes, *unborn]), Host("", situation.settings))


def kubelet_configuration(situation: Situation) -> Json:
    """Joining and upgraded kubelets take theirs from the cluster, whatever the inventory says by now."""
    if situation.live and situation.live.kubelet_configuration:
        return situation.live.kubelet_configuration
    return kubeadm_config.users(_founder(situation), "KubeletConfiguration")


def kubelet_overrides(situation: Situation, host: Host) -> Json:
    """Where a host's KubeletConfiguration differs from the cluster's, which is that of the control plane."""
    own, shared = (kubeadm_config.users(each, "KubeletConfiguration") for each in (host, _founder(situation)))
    return kubeadm_config.beyond(own, shared)


def subnets(situation: Situation, field: str) -> list[str]:
    return [
        subnet for subnet in cluster_configuration(situation).get("networking", {}).get(field, "").split(",") if subnet
    ]


def member_addresses(situation: Situation) -> dict[str, list[str]]:
    found = {}
    for host in members_of(situation):
        advertised = [host.facts.api_address] if host.facts.api_address else []
        found[host.name] = internal_addresses(situation.node(host) or {}) or advertised
    return found


def has_foreign_network(situation: Situation) -> bool:
    """A cluster that was made by hand has a pod network of its own."""
    ours = any(host.record.get("pod_network", "found") != "found" for host in situation.hosts)
    found = situation.pools and situation.live and not situation.live.network_digest and not ours
    return situation.settings.adopted or bool(found)


def layout_of(situation: Situation, addresses: dict[str, list[str]]) -> Layout:
    nodes = situation.live.nodes.values() if situation.live and not situation.control_planes else ()
    servers = [
        *(addresses.get(host.name) for host in situation.control_planes),
        *(internal_addresses(node) for node in nodes if is_control_plane(node)),
    ]
    records = [host.record for host in situation.hosts if host.record]
    return Layout(
        cluster=situation.name,
        endpoint=cluster_configuration(situation).get("controlPlaneEndpoint", ""),
        api_addresses=[each[0] for each in servers if each],
        pod_subnets=subnets(situation, "podSubnet"),
        route_agent=None
        if situation.settings.cni_manifests or has_foreign_network(situation)
        else situation.route_agent,
        node_agent=situation.node_agent,
        firewall_program=situation.firewall_program,
        opens_firewalls=all("firewall" in record for record in records)
        if records
        else not (situation.live and situation.live.nodes),
        certificates=cluster_configuration(situation).get("certificatesDir", PKI),
        node_ports=firewall.node_ports(cluster_configuration(situation)),
    )


def of_members(situation: Situation) -> Layout:
    return layout_of(situation, member_addresses(situation))


def fixed_at_creation(situation: Situation) -> Iterator[str]:
    settings = situation.settings
    volumes = field_at(cluster_configuration(situation), "apiServer.extraVolumes") or ()
    if any(each.get("hostPath") == hardening.FOLDER for each in volumes) and not settings.hardening:
        yield (
            f"Cluster {situation.name} is hardened, and this run lacks slipway_hardening: true. Set it in the "
            "inventory. To change one of its settings, give that in slipway_kubeadm_config."
        )
    endpoint = cluster_configuration(situation).get("controlPlaneEndpoint")
    built: dict[str, Sequence[str] | None] = {
        "api_endpoint": None if endpoint == LOCAL_ENDPOINT or settings.endpoint_moves else endpoint,
        "pod_subnets": subnets(situation, "podSubnet"),
        "service_subnets": subnets(situation, "serviceSubnet"),
    }
    for key, asked in settings.pick(*built).items():
        # An adopted cluster may have no range for its pods, and no port in its endpoint.
        if asked not in ((value := built[key]), f"{value}:6443") and (value or not settings.adopted):
            yield (
                f"slipway_{key} is {asked or 'unset'}, but cluster {situation.name} was built with "
                f"{value or 'it unset'}. It cannot change: set it back."
            )


def known_patches(situation: Situation) -> dict[str, str]:
    """The hosts ask the mirror what "1.34" means, since the controller may have no way to it."""
    answers = {version for host in situation.hosts if host.facts.mirror for version in host.facts.mirror["versions"]}
    answers |= {situation.live.server_version} - {""} if situation.live else set()
    newest = {version.series: str(version) for version in sorted(map(parse_version, answers))}
    return {**newest, **situation.settings.versions}


def missing_downloads(host: Host, version: str | None) -> list[str]:
    """None, if the host looked for another version than the one it will get."""
    mirror = host.facts.mirror
    return mirror["problems"] if mirror and (version is None or version in mirror["versions"]) else []
