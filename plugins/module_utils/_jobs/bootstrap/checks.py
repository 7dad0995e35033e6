"""Private to slipway.kube. Which hosts `bootstrap` may touch, at which version, and what refuses it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence

from ..._base.json_data import field_at
from ..._base.wording import listing, with_verb
from ..._kube import emulation, membership, quorum
from ..._kube.rotation_state import how_to_finish, unfinished
from ..._model import preflight_errors
from ..._model.facts import EtcdMember
from ..._model.host import Host
from ..._model.node_objects import internal_addresses, is_ready
from ..._model.plan import Plan
from ..._model.refusals import coded, refusal
from ..._model.situation import Situation
from ..._nodespec import addresses, kubeadm_config, layout, pod_network, preflight
from ..._nodespec.node_config import Layout
from ..._osc.document import content_of, merge


def state_problems(situation: Situation, members: Sequence[Host]) -> Iterator[str]:
    if members and not situation.live:
        yield (
            refusal(
                "ApiUnreadable",
                f"{listing(host.name for host in members)} joined cluster {situation.name}, but its API cannot be "
                f"read: {situation.api_error}",
            )
        )
    elif not members:
        if situation.settings.adopted:
            yield refusal(
                "InvalidVariable",
                "slipway_adopted describes a cluster that is gone. Restore it, or take that file away for a new one.",
            )
        for host in situation.control_planes:
            if not host.facts:
                yield refusal(
                    "HostUnreachable",
                    f"{host.name}: {host.error} No cluster is created meanwhile, since that host may hold one already.",
                )
        if not any(host.selected for host in situation.control_planes):
            yield refusal(
                "LeftOut",
                f"Cluster {situation.name} does not exist yet, and --limit leaves out its control-plane hosts.",
            )
    else:
        yield from layout.fixed_at_creation(situation)


def joinable(situation: Situation, members: Sequence[Host], plan: Plan) -> list[Host]:
    joined = {host.name for host in members}
    ailing = membership.ailing(members)
    returning = [
        host.node_name for host in situation.selected if host.control_plane and host.facts and host.name not in joined
    ]
    new = []
    for host in situation.selected:
        if host.name in joined:
            if not host.facts:
                plan.warnings.append(f"{host.name} was left as it is: {host.error}")
        elif not host.facts:
            plan.shortfalls.append(f"{host.name} has not joined: {host.error}")
        elif host.control_plane and unfinished(members):
            plan.shortfalls.append(f"{host.name} has not joined, since {how_to_finish(members)}")
        elif host.control_plane and ailing:
            plan.shortfalls.append(
                f"{host.name} has not joined: etcd may not grow while {with_verb(ailing, 'is')} unhealthy."
            )
        elif (
            host.control_plane
            and not host.facts.unfinished
            and (stray := membership.stray_etcd_members(members, returning))
        ):
            plan.shortfalls.append(f"{host.name} has not joined. {stray}")
        else:
            new.append(host)
    return new


def old_member(situation: Situation, host: Host) -> EtcdMember | None:
    """What etcd still has of a host that was reinstalled."""
    return None if quorum.has_external_etcd(situation) else quorum.member_on(host, quorum.members(situation), situation)


def can_be_checked(host: Host, members: Sequence[Host], plan: Plan) -> bool:
    ailing = membership.ailing(other for other in members if other is not host)
    if host.control_plane and ailing and not membership.unhealthy_components(host):
        plan.warnings.append(
            f"{host.name} was not checked for drift: it cannot be spared while {with_verb(ailing, 'is')} unhealthy."
        )
        return False
    return True


def version_to_install(situation: Situation, new: Sequence[Host], running: bool, plan: Plan) -> str | None:
    wanted = situation.settings.version
    if not running:
        if not wanted:
            plan.refuse(
                "MissingVariable", 'slipway_version is not set. Set it to the version to install, such as "1.34".'
            )
        return wanted if not wanted or wanted.count(".") == 2 else layout.known_patches(situation).get(wanted)
    version = str(layout.cluster_configuration(situation)["kubernetesVersion"]).removeprefix("v")
    serving, servers = {*membership.running_versions(situation)["apiservers"].values()}, situation.control_planes
    if wanted and not f"{version}.".startswith(f"{wanted}.") and not emulation.is_on_its_way(servers, wanted):
        plan.refuse(
            "VersionMismatch",
            f"Cluster {situation.name} runs {version}, and slipway_version is {wanted}. bootstrap never changes a "
            f'running cluster\'s version: run slipway.kube.upgrade, or set slipway_version to "{version}".',
        )
    elif new and serving - {version}:
        unfinished_upgrade = f"The upgrade to {version} is unfinished. Run slipway.kube.upgrade before adding hosts."
        plan.problems += coded("EmulatedVersion", emulation.not_ours(servers)) or [
            refusal("UpgradeUnfinished", unfinished_upgrade)
        ]
    return version


def cluster_problems(situation: Situation, known: dict[str, list[str]]) -> Iterator[str]:
    if not situation.settings.adopted:
        yield from addresses.range_problems(situation.settings.pod_subnets, situation.settings.service_subnets)
    listed = {host.node_name for host in situation.hosts}
    nodes = situation.live.nodes if situation.live else {}
    unlisted = {f"Node {name}": internal_addresses(node) for name, node in nodes.items() if name not in listed}
    advice = "If they have several interfaces, set slipway_address to the range that they share."
    yield from membership.duplicates({**known, **unlisted}, "address", advice)
    if situation.settings.adopted:
        return
    if not situation.settings.cni_manifests:
        yield from pod_network.capacity_problems(layout.cluster_configuration(situation), len(known) + len(unlisted))
    yield from network_problems(situation)


def network_problems(situation: Situation) -> Iterator[str]:
    manifests = [] if situation.settings.adopted else situation.settings.cni_manifests
    if manifests and not (situation.live and situation.live.network_digest == pod_network.digest(manifests)):
        found = (("PodRange", text) for text in pod_network.range_problems(manifests, situation.settings.pod_subnets))
        yield from (text for _name, text in preflight_errors.unignored(Host("", situation.settings), found))


def host_findings(
    situation: Situation, new: Sequence[Host], known: dict[str, list[str]], shared: Layout, version: str | None
) -> Iterator[tuple[str, str]]:
    ranges = {
        "slipway_pod_subnets": shared.pod_subnets if situation.settings.adopted else situation.settings.pod_subnets,
        "slipway_service_subnets": situation.settings.service_subnets,
    }
    clocks = preflight.clock_offsets(situation.hosts)
    # Every node shares a subnet with these, so it shares one with all.
    anchors = {host.name: known[host.name] for host in situation.control_planes if host.name in known}
    for host in new:
        found = [("", problem) for problem in layout.missing_downloads(host, version)]
        found += preflight.for_new_node(
            host,
            shared,
            version or f"{situation.settings.version or '1.0'}.0",
            layout.kubelet_configuration(situation),
        )
        found += [clocks[host.name]] if host.name in clocks else []
        found += [("RangeOverlap", problem) for problem in addresses.overlaps(host, known.get(host.name, []), ranges)]
        if shared.route_agent and host.name in known and (far := addresses.off_link(host, known[host.name], anchors)):
            advice = "The built-in pod network needs one subnet: set slipway_address, or slipway_cni_manifests."
            found.append(("OneSubnet", f"is not on the same subnet as {listing(far)}. {advice}"))
        node = situation.node(host)
        if (
            node
            and not host.facts.unfinished
            and is_ready(node)
            and set(internal_addresses(node)).isdisjoint(known.get(host.name, ()))
        ):
            way_out = "It is Ready at another address. Remove it, or set another slipway_node_name."
            found.append(("", f"has not joined, but a Node named {host.node_name} exists. {way_out}"))
        yield from preflight_errors.unignored(host, found)


def foreign_etcd_data(situation: Situation, new: Sequence[Host]) -> Iterator[tuple[str, str]]:
    """kubeadm refuses any other folder that is not empty by itself, and `reset` leaves it alone."""
    folder = field_at(layout.cluster_configuration(situation), "etcd.local.dataDir")
    if folder in (None, "/var/lib/etcd") and not quorum.has_external_etcd(situation):
        for host in (each for each in new if each.control_plane and each.facts.foreign_etcd_data):
            yield host.name, "/var/lib/etcd holds data that is not this cluster's. Move it away, or set a dataDir."


def other_encryption_keys(members: Sequence[Host], new: Sequence[Host]) -> Iterator[tuple[str, str]]:
    """A new API server has nothing stored to judge its keys by, so it must start with those of the others."""
    in_use = [found for host in members if (found := host.facts.encryption_file)]
    for host in (each for each in new if each.control_plane and in_use):
        path = in_use[0]["path"]
        files = (file for file in merge(host.settings.os_configs)["spec"]["files"] if file["path"] == path)
        given = {hashlib.sha256(content_of(file)).hexdigest() for file in files if "inline" in file["content"]}
        if given and given.isdisjoint(each["sha256"] for each in in_use):
            way_out = "Roll the change out with slipway.kube.configure first, or take it back."
            yield host.name, f"would get another {path} than the running API servers have. {way_out}"


def warnings(situation: Situation, running: bool) -> Iterator[str]:
    if (count := len(situation.control_planes)) % 2 == 0:
        yield f"{count} control-plane hosts survive no more failures than {count - 1}. Use 1, 3 or 5."
    if running and situation.control_planes:
        for kind, stored in (
            ("ClusterConfiguration", layout.cluster_configuration(situation)),
            ("KubeletConfiguration", layout.kubelet_configuration(situation)),
        ):
            wanted = kubeadm_config.users(situation.control_planes[0], kind)
            if paths := kubeadm_config.differences(wanted, stored, kind):
                yield f"The cluster lacks {listing(paths)} of slipway_kubeadm_config. Run slipway.kube.configure."
