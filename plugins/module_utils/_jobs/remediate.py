"""Private to slipway.kube. Plans `remediate`: who is repaired, and in what order. It asks for no host that is well."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._base.wording import listing
from .._health import ladder, machine_repair
from .._health.assessment import Assessment, assess
from .._health.ladder import Kind, Move
from .._health.repair_history import history_of
from .._kube import identity, membership
from .._kube.rotation_state import unfinished
from .._model import owners
from .._model.cluster import Cluster
from .._model.host import Host
from .._model.node_objects import internal_addresses
from .._model.plan import Plan
from .._model.settings import Settings
from .._model.situation import Situation
from .._model.steps.api import Warn
from .._model.steps.hosts import RepairHosts, RepairMachine
from .._model.steps.kubeadm import KubeadmJoin
from .._model.steps.machines import MarkJoined, Round
from .._nodespec import kubeadm_config, layout
from .._nodespec.addresses import pick_addresses
from .._nodespec.work import host_work
from .._rollout import endpoint, firewall_steps, steps
from .._rollout.pool_machines import Census
from . import claim_repair
from .replace import karpenter
from .replace.planner import selected_pools
from .replace.pool_round import rounds_from

# What a round of a repair decides by. The others, which hold documents and secrets, stay behind.
_ROUND_SETTINGS = (
    *("node_name", "pool", "zone", "health_checks", "unhealthy_after", "max_unhealthy", "floor_of_one", "report_dir"),
    *("repair_ladder", "repair_timeout", "repair_cooldown", "repair_limit", "repair_memory", "max_repairs", "fence"),
    *("remediate_control_plane", "drain_timeout", "evict_bare_pods", "evict_emptydir_pods", "bypass_budgets"),
    *("wait_for_jobs", "abandon_local_volumes"),
)


def plan_remediate(situation: Situation) -> Plan:
    live, settings = situation.live, situation.settings
    unseen = [host.name for host in situation.control_planes if not host.observed]
    if not live:
        # The control-plane hosts may know another way to the API.
        return Plan(observe=unseen) if unseen else Plan(problems=[membership.no_api(situation)])
    if live.lock_holder and not settings.break_lock:
        return standing_aside(live.lock_holder)

    situation = replace(situation, hosts=[*situation.hosts, *_pooled_workers(situation, live)])
    expected = {host.node_name: host.labels for host in situation.hosts if situation.node(host) or host.may_have_joined}
    assessment = assess(live, expected, settings, situation.now)
    plan = Plan()
    moves = _moves(situation, live, assessment, plan)
    # Only its host can tell a Node that has vanished from one that has not joined yet.
    wanted = [host.name for host in situation.selected if not host.observed and not situation.node(host)]
    wanted += [host.name for host, move in moves if move.kind is Kind.OBSERVE]
    # What shapes a successor depends on the control plane's hosts.
    if wanted or (unseen and any("replace" in move.steps for _host, move in moves)):
        return Plan(observe=sorted({*wanted, *unseen}))
    moves = [(host, _unless_edited(situation, live, host, move)) for host, move in moves]

    _add_checks(assessment, plan)
    hosts = {*(host.node_name for host in situation.selected), *claim_repair.unhealthy(live, assessment)}
    strays = [name for name, row in assessment.verdicts.items() if row["verdict"] == "unhealthy" and name not in hosts]
    plan.warnings += _left_strays(live, strays)
    elsewhere = ladder.in_flight(situation, live) - {host.node_name for host, move in moves if _acts(live, host, move)}
    slots = settings.max_repairs - len(elsewhere)
    # A host's repair ends within the run. A Machine's or a NodeClaim's goes on, and keeps its slot.
    of_machines, of_claims = len(machine_repair.in_flight(live)), len(claim_repair.in_flight(live, assessment))
    _add_hosts(situation, live, moves, slots - of_machines - of_claims, plan)
    if situation.whole:
        orders = machine_repair.orders(live, assessment, slots - of_claims, settings)
        _add_machines(orders, slots - of_claims, plan)
        of_machines += sum(order.action != "withdraw" for order in orders.due)
        _add_claims(situation, live, assessment, slots - of_machines, plan)
    elif owned := [*machine_repair.unhealthy(assessment), *claim_repair.unhealthy(live, assessment)]:
        plan.warnings.append(f"{listing(owned)} was left alone: this run is limited to some hosts.")
    ill = {host.node_name for host, move in moves if move.kind is Kind.CLIMB and host.replaceable}
    # A killed run may have made the token of a successor that is no longer needed.
    recovered = {
        host.node_name
        for host, move in moves
        if move.kind is Kind.CLOSE and history_of(live, host.node_name).running == "replace"
    }
    for pool in selected_pools(situation):
        census = Census(situation, pool)
        machines, repair_steps = census.machines, pool.settings.repair_ladder
        allowed = "replace" in repair_steps and (pool.settings.remediate_control_plane or not pool.serves)
        # What a killed run left: a machine that is joining, or a control plane that has not grown back.
        joining = any(each.is_new and not each.is_lost for each in machines)
        left = joining or (pool.serves and 0 < len(machines) < pool.spec["size"])
        names = {each.name for each in machines}
        if names & (ill | recovered) or (allowed and left):
            plan.steps.append(rounds_from(Round(pool.name, "repair", None, sorted(names & ill))))
            continue
        _note_format(census, plan)
        if len(machines) > pool.spec["size"]:
            # As when a killed run had made the successor of a machine that has since recovered.
            surplus = f"Pool {pool.name} has {len(machines)} machines, and its size is {pool.spec['size']}."
            plan.warnings.append(f"{surplus} slipway.kube.bootstrap scales it down.")
    if plan.steps:
        node_checks = [watch.policy for watch, result in assessment.results if result["target_kind"] == "Node"]
        peers = [_for_rounds(host) for host in situation.control_planes]
        own = settings.pick(*_ROUND_SETTINGS)
        plan.shared = {"expected": expected, "node_checks": node_checks, "control_planes": peers, "settings": own}
    return plan


def _left_strays(live: Cluster, names: Sequence[str]) -> Iterator[str]:
    claimed = [
        name for name in names if (by := owners.controller_of(live.nodes.get(name))) and by.kind == owners.KARPENTER
    ]
    if claimed:
        yield f"{listing(claimed)} was left to Karpenter: no health check selects it by karpenter.sh/nodepool."
    if others := [name for name in names if name not in claimed]:
        yield f"{listing(others)} was left alone: it is not among this run's hosts."


def _note_format(census: Census, plan: Plan) -> None:
    """On the Nodes whose record says nothing of user_data, so that a later edit of it shows."""
    marks: dict[str, Json] = {
        each.name: {"annotations": {owners.RECORD: json.dumps(record)}}
        for each in census.machines
        if each.record and (record := {**each.record, **census.format_of(each)}) != each.record
    }
    if marks:
        title = f"Note pool {census.pool.name}'s user_data format on its Nodes"
        plan.summary.append(f"{title}.")
        plan.steps.append(MarkJoined(title, marks=marks))


def _pooled_workers(situation: Situation, live: Cluster) -> list[Host]:
    """A Node that has come back looks new, and its repair must be closed before the pool acts on it."""
    repairing = ladder.in_flight(situation, live)
    known = {host.node_name for host in situation.hosts}
    return [
        replace(pool.host(each.name, each.zone), ssh=False)
        for pool in selected_pools(situation)
        for each in Census(situation, pool).machines
        if each.name not in known and (each.is_lost or not each.is_new or each.name in repairing)
    ]


def standing_aside(holder: str) -> Plan:
    return Plan(summary=[f"Standing aside: the cluster is locked by {holder}."])


def _moves(situation: Situation, live: Cluster, assessment: Assessment, plan: Plan) -> list[tuple[Host, Move]]:
    moves, claimed = [], machine_repair.claimed_nodes(assessment)
    for host in situation.selected:
        try:
            if host.node_name not in claimed:
                moves.append((host, ladder.next_move(situation, live, assessment, host)))
        except SlipwayError as error:
            plan.shortfalls.append(f"{host.name} cannot be repaired: {error}")
    return moves


def _unless_edited(situation: Situation, live: Cluster, host: Host, move: Move) -> Move:
    for pool in selected_pools(situation) if "replace" in move.steps else ():
        census = Census(situation, pool)
        if census.may_have(host.node_name) and (reason := census.pending_edit()):
            return Move(Kind.REFUSE, history_of(live, host.node_name), reason)
    return move


def _acts(live: Cluster, host: Host, move: Move) -> bool:
    return move.kind is Kind.CLIMB or move.history != history_of(live, host.node_name)


def _add_checks(assessment: Assessment, plan: Plan) -> None:
    for watch, result in assessment.results:
        counts = f"{result['current_healthy']} of {result['expected_machines']} healthy."
        plan.summary.append(f"{watch.title}: {result['message'] if result['paused'] else counts}")
        plan.summary += [
            f"{row['name']} is {row['verdict']}: {row['message']}"
            + ("" if row["seconds_left"] is None else f" {row['seconds_left']} s are left.")
            for row in result["targets"]
            if row["verdict"] in ("unhealthy", "pending")
        ]
        plan.warnings += result["warnings"]
        if result["unhealthy"] and not result["remediation_allowed"]:
            plan.warnings.append(f"{watch.title} repairs nothing. {result['message']}")
            if not watch.operated:
                subject = {"apiVersion": watch.policy["apiVersion"], "kind": watch.policy["kind"], "name": watch.name}
                plan.steps.append(
                    Warn("Record the event RemediationRestricted", subject, "RemediationRestricted", result["message"])
                )


def _add_hosts(situation: Situation, live: Cluster, moves: Sequence[tuple[Host, Move]], slots: int, plan: Plan) -> None:
    begun, climbing, bookkeeping = ladder.in_flight(situation, live), [], []
    for host, move in moves:
        if move.kind is Kind.CLIMB and slots < 1 and host.node_name not in begun:
            plan.warnings.append(f"{host.name} must wait for the repairs in flight: see slipway_max_repairs.")
        elif move.kind is Kind.CLIMB:
            climbing.append(host)
            plan.summary.append(_intention(situation, host, move))
        elif _acts(live, host, move):
            bookkeeping.append(host)
            plan.summary += [f"Give up on {host.name}: {move.words}"] * (move.kind is Kind.GIVE_UP)
            plan.summary += [f"Close the repair of {host.name}."] * (move.kind is Kind.CLOSE)
        elif move.kind is Kind.LEAVE:
            plan.warnings.append(left_alone(host, move))
        elif move.kind is Kind.REFUSE:
            plan.shortfalls.append(refused(host, move))

    climbing.sort(key=lambda host: host.node_name not in begun)
    alone = [host for host in climbing if ladder.in_control_plane(situation, host)]
    workers, size = [host for host in climbing if host not in alone], max(1, slots)
    batches = [[host] for host in alone] + [workers[start : start + size] for start in range(0, len(workers), size)]
    batches.sort(key=lambda batch: batch[0].node_name not in begun)
    # Each alone, since a node that only needed its record closed may be ill again by its turn.
    for batch in (*([host] for host in bookkeeping), *batches):
        peers = [peer.name for peer in situation.control_planes] if ladder.in_control_plane(situation, batch[0]) else []
        seen = [host.name for host in batch if host.observed and host.ssh]
        patients = {host.name: _patient(situation, host) for host in batch}
        first = {"open": list(patients), "observe": sorted({*seen, *peers}) if seen else [], "first": True}
        if vanished := [host for host in batch if host in climbing and not situation.node(host)]:
            plan.steps += firewall_steps.admit(situation, layout.of_members(situation), vanished, known={})
        plan.steps.append(RepairHosts(f"Repair {listing(patients)}", patients, peers, first))


def left_alone(host: Host, move: Move) -> str:
    return f"{host.name} was left alone: {move.words}"


def refused(host: Host, move: Move) -> str:
    return f"{host.name} is not repaired: {move.words}"


def _intention(situation: Situation, host: Host, move: Move) -> str:
    now = [ladder.REPAIR_STEPS[repair_step] for repair_step in move.steps] or [
        f"wait for the effect of {ladder.last_step(move.history)}"
    ]
    later = [
        ladder.REPAIR_STEPS[repair_step]
        for repair_step in ladder.remaining(situation, host, move.history)
        if repair_step not in move.steps
    ]
    return f"Repair {host.name}: {', '.join(now)}. If need be: {', '.join([*later, 'give up'])}."


def _for_rounds(host: Host) -> Json:
    """For `host_in_round`. Each round observes the host again."""
    settings = {**host.settings.pick(*_ROUND_SETTINGS), "node_name": host.node_name}
    roles = {"control_plane": host.control_plane, "worker": host.worker, "selected": host.selected}
    return {"name": host.name, "settings": settings, **roles, "replaceable": host.replaceable, "ssh": host.ssh}


def host_in_round(carried: Json) -> Host:
    return Host(**{**carried, "settings": Settings(**carried["settings"])})


def _patient(situation: Situation, host: Host) -> Json:
    patient: Json = {
        "host": _for_rounds(host),
        "change": steps.node_change(host, None, returning=host.control_plane, registered_alone=True),
        "work": None,
        "join": None,
        "has_accepted": bool(host.facts.has_accepted),
        "proof": identity.proof(situation, host),
    }
    # Its configuration can be made again only for a node that we built, as the inventory describes it.
    if host.record and not membership.member_problems(situation):
        shared = layout.of_members(situation)
        versions = host.record["versions"]
        patient["work"] = host_work(host, shared, versions, layout.cluster_configuration(situation))
        with contextlib.suppress(SlipwayError):
            subnets = layout.subnets(situation, "serviceSubnet")
            addresses = internal_addresses(situation.node(host) or {}) or pick_addresses(host, subnets)
            config = kubeadm_config.for_join(host, versions["kubeadm"], addresses, again=True)
            join = KubeadmJoin(
                "", *steps.kubeadm_on(host, versions["kubeadm"]), config=config, endpoint=shared.endpoint
            )
            patient["join"] = join.as_data()
    # A control-plane node would lose the keys of a rotation that is under way.
    if (
        not patient["join"]
        or unfinished([host])
        or endpoint.is_down(situation)
        or identity.unproved_hosts(situation, [host])
    ):
        patient["host"]["settings"]["repair_ladder"] = [
            repair_step for repair_step in host.settings.repair_ladder if repair_step != "rejoin"
        ]
    return patient


def _add_machines(orders: machine_repair.Orders, slots: int, plan: Plan) -> None:
    plan.warnings += orders.warnings
    plan.shortfalls += orders.shortfalls
    for order in orders.due:
        plan.summary.append(order.words)
        uid = order.machine["metadata"]["uid"]
        plan.steps.append(RepairMachine(order.words.rstrip("."), order.action, uid, order.name, slots))


def _add_claims(situation: Situation, live: Cluster, assessment: Assessment, slots: int, plan: Plan) -> None:
    orders = claim_repair.orders(live, assessment, slots, situation.settings, situation.now)
    plan.warnings += orders.warnings
    plan.shortfalls += orders.shortfalls
    for claim in orders.claims:
        title = f"Delete the NodeClaim of {(name := karpenter.node_of(claim))}, so that Karpenter replaces it"
        plan.summary.append(f"{title}.")
        plan.steps.append(RepairMachine(title, claim_repair.ACTION, claim["metadata"]["uid"], name, slots))
