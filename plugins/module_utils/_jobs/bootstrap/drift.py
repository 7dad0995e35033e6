"""Private to slipway.kube. How `bootstrap` brings running nodes to their configuration: as `configure` would."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..._base.wording import by_message, listing
from ..._kube import membership
from ..._model.host import Host
from ..._model.levels import LEVELS, exceeds
from ..._model.places import BALANCER, RECORD
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.situation import Situation
from ..._model.steps.node_actions import Balance
from ..._osc.schema import AGENT_CONFIG
from ..._rollout import rollout, sequence, steps, unfinished_batch
from ..._rollout.drift import correction
from ..._rollout.drift.agent_pools import Pools
from ..._rollout.drift.comparison import Drift, checked_drift, encryption_problems
from ..._rollout.maintenance import Maintenance


def found_on(situation: Situation, hosts: Sequence[Host]) -> dict[str, Drift]:
    """Empty until the hosts have compared themselves."""
    found = {host.name: correction.due(situation, host, checked_drift(host), "bootstrap") for host in hosts}
    return {name: drift for name, drift in found.items() if drift and situation.drift_checked}


def needs_drain(drift: Drift) -> bool:
    return exceeds(drift.level, "restart")


def register_again(situation: Situation, host: Host, drift: Drift | None, pools: Pools, plan: Plan) -> None:
    """A host without a Node has no pods to drain, and its drift may be why it cannot register."""
    acts = [steps.restart(host, ["kubelet"]), steps.await_nodes([host], f"Wait until {host.name} has registered")]
    if not drift:
        plan.steps += acts
        return
    if drift.level == "reboot":
        plan.shortfalls.append(f"{host.name} is due for a reboot. Run bootstrap again, now that it can be drained.")
    alone, levels = _unhindered(host), {host.name: drift._replace(level=min(drift.level, "drain", key=LEVELS.index))}
    peers = [each for each in membership.members_of(situation) if each.control_plane and each is not host]
    healthy = [each for each in peers if not membership.unhealthy_components(each)]
    acts[:0] = correction.apply_drift(situation, levels, pools, [alone], [], True)
    plan.steps += rollout.take([sequence.disturb([alone], [], acts, f"{host.name}'s configuration", healthy)])


def roll(
    situation: Situation,
    drifts: Mapping[str, Drift],
    joined: Sequence[Host],
    api_addresses: Sequence[str],
    pools: Pools,
    plan: Plan,
) -> None:
    """What stands in the way of a drain holds up no join, and no change that needs none."""
    plan.summary += by_message((name, f"disruption {drift.level}: {drift.words}.") for name, drift in drifts.items())
    if not drifts or not (live := situation.live):
        return
    unhindered = replace(situation, hosts=list(map(_unhindered, situation.hosts)), entry=None)
    due = [host for host in situation.hosts if host.name in drifts and situation.node(host)]
    held = [host for host in due if situation.follows and _may_be_an_edit(host, drifts[host.name])]
    plan.shortfalls += [ahead_of_its_wave(f"The drift on {listing(host.name for host in held)}", "configure")] * bool(
        held
    )
    plan.steps += [
        Balance(f"Tell {host.name} of the API servers", host.name, addresses=list(api_addresses))
        for host in held
        if BALANCER in host.drift_check.osc.get("files", ())
    ]
    registered = [host.name for host in due if host not in held]
    for own, draining in ((unhindered, False), (situation, True)):
        levels = {name: drifts[name].level for name in registered if needs_drain(drifts[name]) == draining}
        rollout = Plan(problems=coded("EncryptionKeys", list(encryption_problems(situation)) if levels else []))
        acts = partial(correction.apply_drift, own, drifts, pools)
        Maintenance("bootstrap", own, live, rollout, joined, revives=True).roll(levels, acts)
        rollout.problems += unfinished_batch.refusals(situation, "bootstrap", rollout.steps)
        plan.warnings += rollout.warnings
        plan.shortfalls += rollout.shortfalls
        plan.shortfalls += [f"The drift on {listing(levels)} is left as it is. {each}" for each in rollout.problems]
        if not rollout.problems:
            plan.summary += rollout.summary
            plan.steps += rollout.steps


def ahead_of_its_wave(what: str, rollout: str = "") -> str:
    way_out = f"Run slipway.kube.{rollout}, or limit" if rollout else "Once they have proved it, limit"
    return f"{what} is left as it is, since other clusters go first. {way_out} bootstrap to this cluster."


def _unhindered(host: Host) -> Host:
    """A change that drains nothing waits for no window, gate or hook. A pause stops it all the same."""
    return replace(host, settings=replace(host.settings, maintenance_windows=[], gates=[], after_batch=None))


def _may_be_an_edit(host: Host, drift: Drift) -> bool:
    """No wave can prove a cluster's own list of API servers, or the start of a service that has died."""
    osc = host.drift_check.osc
    files = set(osc.get("files", ())) - {AGENT_CONFIG, BALANCER, RECORD}
    return needs_drain(drift) or any(
        (files, osc.get("stopped"), osc.get("enabled"), osc.get("disabled"), host.drift_check.packages)
    )
