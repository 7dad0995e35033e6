"""Private to slipway.kube. Plans `remove_node`, for nodes that are alive or dead, in the inventory or not."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from .._base.errors import suggestion
from .._base.wording import by_message, each_of, listing
from .._kube import membership, quorum
from .._model.cluster import Cluster
from .._model.facts import EtcdMember, HostFacts
from .._model.host import Host
from .._model.node_objects import internal_addresses, is_control_plane, is_ready
from .._model.owners import controller_of
from .._model.plan import Plan
from .._model.refusals import coded, refusal
from .._model.situation import Situation
from .._model.steps.api import DeleteNodes
from .._model.steps.base import Step
from .._model.steps.node_actions import Retire
from .._nodespec import layout
from .._nodespec.node_config import has_balancers
from .._rollout import endpoint, steps


def plan_removal(situation: Situation) -> Plan:
    plan, live = Plan(), situation.live
    if not situation.settings.nodes:
        plan.refuse("MissingVariable", "slipway_nodes is not set. Name the nodes to remove, as in -e slipway_nodes=w3.")
    if not live:
        plan.problems.append(membership.no_api(situation, "If etcd has lost its quorum, run slipway.kube.restore."))
    pooled = {name for pool in situation.pools for name in pool.listed if name not in pool.spec["adopt"]}
    if named := sorted(pooled.intersection(situation.settings.nodes or ())):
        plan.refuse("OwnedNode", f"{each_of(named)} is a pool's machine. Run slipway.kube.replace, or lower the size.")
    by_host = {host.name: host.node_name for host in situation.hosts}
    plan.problems += coded(
        "OwnedNode",
        by_message(
            (name, f"belongs to {owner}, which would delete its machine. Run slipway.kube.replace, or scale that down.")
            for name in situation.settings.nodes or ()
            if live and (owner := controller_of(live.nodes.get(by_host.get(name, name))))
        ),
    )
    if plan.problems or not live:
        return plan
    return removal_of(situation, live, situation.settings.nodes, lambda host: erasure(situation, host))


def removal_of(
    situation: Situation, live: Cluster, names: Sequence[str], dispose: Callable[[Host], Iterable[Step]]
) -> Plan:
    """`dispose` gives the steps that end a host, once the cluster no longer needs it."""
    plan = Plan()
    members = [] if quorum.has_external_etcd(situation) else quorum.members(situation)
    found = {host.node_name: host for host in _named(situation, live, names, members, plan)}
    own = {name: quorum.member_on(host, members, situation) for name, host in found.items()}
    # The dead go first, which can only help the quorum.
    leaving = sorted(found.values(), key=lambda host: (own[host.node_name] or EtcdMember()).get("healthy", False))
    servers = [host for host in leaving if _serves(situation, host) or own[host.node_name]]
    staying = [
        host
        for host in situation.control_planes
        if host.node_name not in found and membership.is_member(host, situation)
    ]
    helpers = [host for host in staying if host.components and not membership.unhealthy_components(host)]
    if servers:
        plan.problems += coded("QuorumAtRisk", _control_plane_problems(situation, servers, helpers, members, own))
    # Pods outlive a stopped kubelet, but not a reset.
    drained = [host for host in leaving if (node := situation.node(host)) and (is_ready(node) or _is_erasable(host))]
    if servers and not helpers:
        return plan

    if servers and (move := endpoint.keep_working(situation, leaving).steps):
        plan.steps += move
        plan.summary.append(f"{move[-1].title}. Change any kubeconfig of yours that has the old one.")
    for host in leaving:
        drain = steps.drain([host], f"Drain {host.name}", leaving=True)
        acts = [*([drain] if host in drained else []), *_steps(host, own[host.node_name], helpers), *dispose(host)]
        if acts or situation.node(host):
            plan.steps += acts
            erased = ", and erase its data" * _is_erasable(host)
            plan.summary.append(f"Remove {host.name}{'' if host in drained else ' without a drain'}{erased}.")
            plan.warnings += _advice(situation, host)
    # Last, and together: while a Node is there, a rerun knows its name.
    if nodes := [host.node_name for host in leaving if situation.node(host)]:
        plan.steps.append(DeleteNodes(f"Remove the Node {listing(nodes)}", names=nodes))
    if servers:
        plan.leaving = [host.name for host in servers]
        _add_balancers(situation, leaving, staying, plan)
    return plan


def _named(
    situation: Situation, live: Cluster, names: Sequence[str], members: Sequence[EtcdMember], plan: Plan
) -> Iterator[Host]:
    hosts = {name: host for host in situation.hosts for name in (host.node_name, host.name)}
    known = [*hosts, *live.nodes, *map(quorum.member_name, members)]
    for name in names:
        if situation.limited and name in known and not (name in hosts and hosts[name].selected):
            plan.refuse("LeftOut", f"slipway_nodes: --limit leaves out {name}.")
        elif len(meant := [host.name for host in situation.hosts if name in (host.name, host.node_name)]) > 1:
            plan.refuse(
                "InvalidSelection", f"slipway_nodes: {name} is one host's name and another's Node: {listing(meant)}."
            )
        elif name in hosts:
            yield hosts[name]
        elif name in known:
            # A member that never started is known only by its address.
            facts = HostFacts(api_address=None if name in live.nodes else name)
            yield Host(name, replace(situation.settings, node_name=name), selected=False, facts=facts)
        else:
            plan.refuse(
                "InvalidSelection",
                f"slipway_nodes: {name} is no host, Node or etcd member of {situation.name}.{suggestion(name, known)}",
            )


def _is_erasable(host: Host) -> bool:
    return bool(host.facts.traces or host.facts.joined)


def _serves(situation: Situation, host: Host) -> bool:
    node = situation.node(host)
    return bool(host.components or (node and is_control_plane(node)))


def _control_plane_problems(
    situation: Situation,
    servers: Sequence[Host],
    helpers: Sequence[Host],
    members: list[EtcdMember],
    own: dict[str, EtcdMember | None],
) -> Iterator[str]:
    names = listing(host.name for host in servers)
    if not helpers:
        yield f"Without {names}, no healthy control-plane node is left. To end the cluster, run slipway.kube.reset."
        return
    if not members and not quorum.has_external_etcd(situation):
        yield f"{names} cannot be removed: no etcd member could say who the members are."
    for host in servers:
        if membership.is_half_moved(host, situation):
            yield refusal("MembershipMismatch", f"{host.name} {membership.HALF_MOVED}")
        if member := own[host.node_name]:
            if obstacle := quorum.shrinking_obstacle(members, member):
                yield f"{host.name} cannot be removed: {obstacle} Remove or repair those first."
            members = [each for each in members if each is not member]
        place = layout.cluster_configuration(situation).get("controlPlaneEndpoint", "")
        own_names = {host.node_name, *internal_addresses(situation.node(host) or {})}
        if own_names & {place, place.rpartition(":")[0].strip("[]")} and not situation.settings.endpoint_moves:
            yield refusal(
                "EndpointInUse",
                f"{host.name} is the cluster's controlPlaneEndpoint, {place}. Point that elsewhere first.",
            )


def _steps(host: Host, member: EtcdMember | None, helpers: Sequence[Host]) -> Iterator[Step]:
    if host.components or member:
        yield from steps.check_quorum_without(host, helpers, f"the end of {host.name}'s control plane")
    if host.components:
        yield Retire(f"Stop the API server on {host.name}", host.name, steps.death_of(host))
    if member:
        yield steps.remove_member(member, helpers[0])


def erasure(situation: Situation, host: Host) -> Iterator[Step]:
    if _is_erasable(host):
        yield from (steps.check_lock(f"the reset of {host.name}"), steps.reset(situation, host, steps.death_of(host)))


def _advice(situation: Situation, host: Host) -> Iterator[str]:
    if not host.facts:
        yield f"{host.name} was not reset. If it may come back, reinstall it first, or its kubelet registers again."
    if host in situation.hosts:
        yield f"Take {host.name} out of the inventory, or bootstrap will join it again."
    if quorum.runs_external_member(host, situation):
        yield f"{host.name}'s external etcd member stays. Remove it the way that it was added."


def _add_balancers(situation: Situation, leaving: Sequence[Host], staying: Sequence[Host], plan: Plan) -> None:
    if len(staying) % 2 == 0:
        plan.warnings.append(f"{len(staying)} control-plane nodes survive no more failures than {len(staying) - 1}.")
    if not has_balancers(situation.settings, layout.cluster_configuration(situation).get("controlPlaneEndpoint")):
        plan.warnings.append(f"Take {listing(plan.leaving)} out of your load balancer.")
        return
    known = layout.member_addresses(situation)
    others = [host for host in membership.members_of(situation) if host not in leaving]
    addresses = [known[host.name][0] for host in staying if known[host.name]]
    plan.work = {
        host.name: {"mode": "balance", "api_addresses": addresses} for host in others if host.selected and host.record
    }
    plan.summary.append(f"Point the load balancers at {listing(addresses)}.")
    covered = {host.node_name for host in situation.hosts if host.name in plan.work} | {
        host.node_name for host in leaving
    }
    if missed := sorted(situation.live.nodes.keys() - covered) if situation.live else []:
        plan.warnings.append(f"The load balancer on {listing(missed)} was not reached.")
    if not situation.settings.adopted:
        plan.warnings.append("Run slipway.kube.configure to take the old addresses out of the certificates.")
