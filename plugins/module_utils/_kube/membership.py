"""Private to slipway.kube. Whether the inventory, the hosts and the API describe one and the same cluster."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from .._base.json_data import Json, field_at
from .._base.wording import by_message, listing
from .._model.host import Host
from .._model.node_objects import internal_addresses, is_control_plane, is_ready, kubelet_version
from .._model.owners import controller_of
from .._model.refusals import Refusal, coded, refusal
from .._model.situation import Situation
from . import emulation
from .quorum import member_name

HALF_MOVED = "has a move of etcd that is unfinished. Run slipway.kube.adopt with slipway_move_etcd."
_VARIABLES = "Put that file in group_vars, or pass it with -e @FILE. adopt writes it again if it is lost."


def duplicates(values: Mapping[str, Sequence[str]], what: str, advice: str) -> Iterator[str]:
    holders = defaultdict(list)
    for name, held in values.items():
        for value in held:
            holders[value].append(name)
    for value, names in holders.items():
        if len(names) > 1:
            yield f"{listing(names)} have the same {what}, {value}. {advice}"


def main_ca(hosts: Sequence[Host]) -> str | None:
    """The certificate authority of most control-plane hosts. Workers break a tie."""
    votes = Counter(host.facts.ca for host in hosts if host.control_plane and host.facts.ca)
    everyone = Counter(host.facts.ca for host in hosts)
    return max(sorted(votes), key=lambda ca: (votes[ca], everyone[ca]), default=None)


def strangers(situation: Situation, orphans_allowed: bool = False) -> list[str]:
    """An orphan is a node of ours whose control plane is gone, as when a reset was cut short."""
    hosts, live = situation.hosts, situation.live
    ours = main_ca(hosts)
    if live and ours and situation.settings.kubeconfig and live.ca not in ("", ours):
        return [
            f"slipway_kubeconfig {situation.settings.kubeconfig} is for another cluster than the hosts of "
            f"{situation.name}. Correct the path, or move the file away."
        ]
    ours = ours or (live.ca if live else None)
    all_seen = all(host.facts for host in situation.control_planes)
    way_out = "Take it out of this inventory, or reset it from its own."
    found = []
    for host in hosts:
        ca, recorded = host.facts.ca, host.record.get("cluster")
        if host.record.get("format", 1) != 1:
            found.append((host.name, "was set up by a newer slipway.kube. Use that release."))
        elif recorded and recorded != situation.name:
            found.append((host.name, f"belongs to another cluster, {recorded}, not to {situation.name}. {way_out}"))
        elif ca and ca != ours and (ours or (all_seen and not (orphans_allowed and recorded))):
            found.append((host.name, f"belongs to another cluster: it trusts another CA. {way_out}"))
    return by_message(found)


def is_member(host: Host, situation: Situation) -> bool:
    """kubeadm has finished there, or someone has finished its work by hand."""
    if not host.facts:
        return situation.node(host) is not None
    if host.facts.unfinished == "init":
        return bool(situation.live and (situation.live.kube_proxy or len(situation.live.nodes) > 1))
    if host.facts.unfinished == "join":
        node = situation.node(host)
        return bool(node and is_ready(node) and is_control_plane(node) == host.control_plane)
    return bool(host.facts.joined)


def members_of(situation: Situation) -> list[Host]:
    return [host for host in situation.hosts if is_member(host, situation)]


def unlisted_control_planes(situation: Situation) -> dict[str, Json]:
    """The control-plane Nodes that have no host in kube_control_plane."""
    listed = {host.node_name for host in situation.control_planes}
    nodes = situation.live.nodes if situation.live else {}
    return {name: node for name, node in nodes.items() if is_control_plane(node) and name not in listed}


def member_problems(situation: Situation, ours_only: bool = True) -> list[Refusal]:
    """For the jobs that change members. Those that write their whole configuration need nodes of ours."""
    foreign, found = [], []
    for host in situation.hosts:
        if not host.facts or not is_member(host, situation):
            continue
        if ours_only and not host.record:
            foreign.append((host.name, "is a node that slipway.kube did not set up. Run slipway.kube.adopt first."))
        elif host.is_adopted and not situation.settings.adopted:
            foreign.append((host.name, f"was adopted, and this run lacks the variables that adopt wrote. {_VARIABLES}"))
        elif situation.settings.adopted and host.record.get("pod_network", "found") != "found":
            found.append((host.name, "was not adopted, so slipway_adopted is another cluster's. Take that file away."))
        elif is_half_moved(host, situation):
            found.append((host.name, HALF_MOVED))
        elif bool(host.components) != host.control_plane:
            role = "a control-plane node" if host.components else "a worker"
            found.append((host.name, f"is {role}, but its groups say otherwise. A node cannot change its role."))
        elif host.record and (host.record["pod_network"] == "manifests") != bool(situation.settings.cni_manifests):
            was = "with" if host.record["pod_network"] == "manifests" else "without"
            found.append(
                (host.name, f"was built {was} slipway_cni_manifests. A cluster cannot change its pod network.")
            )
    for name, node in unlisted_control_planes(situation).items():
        # Such a cluster is known by its kubeconfig, and another tool looks after its control plane.
        if not situation.control_planes and (not situation.hosts or controller_of(node)):
            continue
        where = ", ".join(internal_addresses(node))
        way_out = "Add it there, or if it is gone for good, run slipway.kube.remove_node."
        found.append((name, f"is a control-plane Node ({where}), but not in kube_control_plane. {way_out}"))
    return coded("NotAdopted", by_message(foreign)) + coded("MembershipMismatch", by_message(found))


def unhealthy_components(host: Host) -> list[str]:
    if not host.facts:
        return [f"not reached ({host.error})"]
    return [f"{name}: {answer['error']}" for name, answer in host.components.items() if answer["error"]]


def ailing(hosts: Iterable[Host]) -> list[str]:
    """The names of the control-plane hosts among them that are not healthy."""
    return [host.name for host in hosts if host.control_plane and unhealthy_components(host)]


def unread(hosts: Iterable[Host]) -> list[Refusal]:
    return coded("HostUnreachable", by_message((host.name, host.error) for host in hosts if host.error))


def no_api(situation: Situation, remark: str = "") -> Refusal:
    if situation.api_error:
        words = f"The API of cluster {situation.name} cannot be read: {situation.api_error}"
    else:
        words = f"Cluster {situation.name} does not exist yet. slipway.kube.bootstrap creates it."
    return refusal("ApiUnreadable" if situation.api_error else "NoCluster", f"{words} {remark}".strip())


def running_versions(situation: Situation) -> dict[str, dict[str, str]]:
    """The arguments for the skew guard. Control-plane components were asked directly, on their own hosts.

    One that emulates an older minor counts as that.
    """

    def answers(component: str) -> dict[str, str]:
        serving = (host for host in situation.hosts if component in host.components)
        found = {host.node_name: emulation.version_on(host, component) for host in serving}
        return {name: version for name, version in found.items() if version}

    nodes = situation.live.nodes if situation.live else {}
    reported = situation.live.server_version if situation.live and not situation.control_planes else ""
    return {
        "apiservers": {"the API server": reported} if reported else answers("kube-apiserver"),
        "controller_managers": answers("kube-controller-manager"),
        "schedulers": answers("kube-scheduler"),
        "kubelets": {name: kubelet_version(node) for name, node in nodes.items() if kubelet_version(node)},
    }


def stray_etcd_members(members: Sequence[Host], expected: Collection[str] = ()) -> str:
    """Of an external etcd, those that do not work."""
    hosts = {*expected, *(host.node_name for host in members if host.control_plane)}
    listed = [member for host in members for member in host.facts.etcd_members or ()]
    if any(host.facts.external_etcd for host in members):
        down = sorted({member_name(member) for member in listed if not member["healthy"]})
        return f"The external member {listing(down)} does not answer every API server. Repair it." if down else ""
    stray = {
        member_name(member) + " (a learner)" * member["learner"] for member in listed if member["name"] not in expected
    }
    if not (stray := stray - hosts):
        return ""
    return (
        f"etcd has the member {listing(sorted(stray))}, which is no working host in kube_control_plane. If it is gone "
        "for good, run slipway.kube.remove_node."
    )


def match_by_address(situation: Situation) -> None:
    """A host that cannot say its Node's name gets that of the one unclaimed Node with its address."""
    claimed, holders = {host.node_name for host in situation.hosts}, defaultdict(set)
    for name, node in situation.live.nodes.items() if situation.live else ():
        for entry in node.get("status", {}).get("addresses") or () if name not in claimed else ():
            holders[entry["address"]].add(name)
    sharing = Counter(host.address for host in situation.hosts)
    for host in situation.hosts:
        address = host.address
        if not host.facts and not situation.node(host) and len(holders[address]) == sharing[address] == 1:
            host.settings = replace(host.settings, node_name=holders[address].pop())


def unconfirmed(situation: Situation, consequence: str) -> Iterator[Refusal]:
    if (given := situation.settings.confirm) != situation.name:
        mismatch = f"This cluster is {situation.name}, not {given}. " if given else ""
        yield refusal(
            "NotConfirmed",
            f"{mismatch}{consequence} To go ahead, give the cluster's name: -e slipway_confirm={situation.name}",
        )


def is_half_moved(host: Host, situation: Situation) -> bool:
    """Its member is in a static pod, while the cluster still counts etcd as external."""
    stored = situation.live and situation.live.configuration
    return bool(host.facts.component_flags.get("etcd") and field_at(stored, "etcd.external"))
