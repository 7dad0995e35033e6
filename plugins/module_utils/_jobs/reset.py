"""Private to slipway.kube. Plans `reset`: the whole cluster, or the workers that --limit names."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._base.json_data import Json
from .._base.wording import by_message, each_of, listing
from .._kube import identity, membership, quorum
from .._model.node_objects import is_ready
from .._model.owners import controller_of
from .._model.plan import Plan
from .._model.refusals import coded
from .._model.situation import Situation
from .._model.steps.api import DeleteNodes
from .._rollout import steps
from .._rollout.pool_machines import Census
from .replace.planner import orphaned, orphans, selected_pools
from .replace.pool_round import deletion


def plan_reset(situation: Situation) -> Plan:
    plan = Plan()
    made = {
        pool.name: [each for each in Census(situation, pool).machines if each.listed and not each.adopted]
        for pool in selected_pools(situation)
    }
    doomed = [each.name for machines in made.values() for each in machines]
    erased = listing(dict.fromkeys([*(host.name for host in situation.selected), *doomed]))
    plan.problems += membership.unconfirmed(
        situation, f"reset erases {erased}, with the data of their pods and of etcd."
    )
    plan.problems += coded(
        "NotAdopted",
        by_message(
            (
                host.name,
                "is a node that slipway.kube did not set up. Run slipway.kube.adopt first.",
            )
            for host in situation.selected
            if host.facts.ca and not host.record
        ),
    )
    plan.shortfalls = [
        f"{host.name} was not reset: {host.error}"
        for host in situation.selected
        if not host.facts and host.name not in doomed
    ]
    plan.problems += coded(
        "WrongHost", by_message((host.name, f"is {host.error}") for host in situation.selected if host.displaced_by)
    )
    hosts = [host for host in situation.selected if host.facts.traces and host.name not in doomed]
    staying = [host.name for host in situation.control_planes if not host.selected and host.may_have_joined]
    staying += membership.unlisted_control_planes(situation)
    if staying and doomed:
        plan.refuse(
            "NodesStranded", "The control plane stays, so give each pool the size 0, and run slipway.kube.bootstrap."
        )
    if staying and hosts and not situation.live:
        plan.problems.append(membership.no_api(situation, "A node cannot be drained, so none is reset."))
    if staying and (leaving := [host.name for host in hosts if host.components]):
        plan.refuse(
            "QuorumAtRisk",
            f"Resetting {listing(leaving)} without {listing(staying)} would cost etcd a member, and perhaps its "
            "quorum. Use slipway.kube.remove_node, or reset the whole control plane.",
        )
    if staying and situation.live:
        for host in hosts:
            plan.steps += [steps.drain([host], f"Drain {host.name}", leaving=True)] if situation.node(host) else []
            plan.steps += [steps.check_lock(f"the reset of {host.name}"), steps.reset(situation, host)]
            plan.steps.append(DeleteNodes(f"Remove the Node {host.node_name}", names=[host.node_name]))
    elif not staying:
        plan.ends_cluster = True
        plan.problems += coded(
            "NodesStranded",
            _stranded(situation, {*doomed, *(host.node_name for host in situation.selected if host.facts)}),
        )
        workers = (host for host in hosts if not host.control_plane)
        plan.work = {host.name: {"mode": "reset", "proof": identity.proof(situation, host)} for host in workers}
        for pool in selected_pools(situation):
            plan.steps += [deletion(pool, made[pool.name])] if made[pool.name] else []
            plan.warnings += Census(situation, pool).warnings()
        # Last, since the cluster's CA is what tells its workers and machines from another's.
        plan.steps += [steps.reset(situation, host) for host in hosts if host.control_plane]
        plan.summary += [f"Delete {listing(doomed)}."] if doomed else []
    if adopted := [host.name for host in hosts if host.is_adopted]:
        plan.warnings.append(
            f"{each_of(adopted)} keeps the runtime, packages and services that it had before it was adopted."
        )
    if hosts and plan.ends_cluster and quorum.has_external_etcd(situation):
        plan.warnings.append(
            "etcd is external, so it runs on, with the cluster's Secrets. Erase it the way that it was built."
        )
    if hosts:
        plan.summary.append(f"Remove Kubernetes from {listing(host.name for host in hosts)}.")
    return plan


def _stranded(situation: Situation, erased: Collection[str]) -> Iterator[str]:
    """Without the cluster, nothing would know these nodes and machines as its own."""
    nodes = situation.live.nodes if situation.live else {}
    explained = set(orphaned(situation))
    for pool in situation.pools:
        census = Census(situation, pool)
        yield from census.problems()
        explained.update(each.name for each in census.machines if not each.adopted)
        made = [each.name for each in census.machines if each.listed and not each.adopted]
        if made and not pool.selected:
            yield f"This run leaves out pool {pool.name}, and would strand {listing(made)}. Reset the whole cluster."
        elif pool.spec["size"] and not pool.listed and _is_whole_but_silent(situation):
            yield (
                f"Pool {pool.name}: its provider lists no machine, and the API cannot confirm that. Check the pool's "
                "options. If it has no machine, give it the size 0."
            )
    yield from orphans(situation)
    if situation.bystanders and not situation.live and any(host.components for host in situation.control_planes):
        names = listing(host.name for host in situation.bystanders)
        yield f"This run leaves out {names}, and the API cannot tell whether that is a node. Reset the whole cluster."
    left = (name for name in sorted(nodes.keys() - {*erased, *explained}) if is_ready(nodes[name]))
    yield from by_message((name, _way_out(situation, nodes[name])) for name in left)


def _is_whole_but_silent(situation: Situation) -> bool:
    """No machine is made before `kubeadm init` has ended, and none is left once a reset reaches the control plane."""
    reached = [host for host in situation.control_planes if host.facts]
    whole = all(host.components and host.facts.unfinished != "init" for host in reached)
    return not situation.live and bool(reached) and whole


def _way_out(situation: Situation, node: Json) -> str:
    if owner := controller_of(node):
        return f"belongs to {owner}, and would keep running. Scale that to zero first."
    if error := next((host.error for host in situation.selected if situation.node(host) is node), ""):
        return f"is Ready, and would keep running. Make it reachable, or run remove_node first. It is {error}"
    if situation.whole:
        return "is a Ready Node that the inventory lacks. Add it there, or run remove_node first."
    return "is Ready, and this run leaves it out but erases its whole control plane. Reset the whole cluster."
