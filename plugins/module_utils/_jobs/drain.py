"""Private to slipway.kube. Plans `drain`, which keeps nodes out of service, and `uncordon`, which lets them back."""

from __future__ import annotations

from .._base.wording import by_message, listing
from .._kube import membership
from .._model.findings import Findings, messages
from .._model.host import Host
from .._model.node_objects import foreign_cordon, is_cordoned, is_ready, maintenance_of
from .._model.plan import Plan
from .._model.refusals import coded, of_findings
from .._model.situation import Situation
from .._model.steps.api import Drain, KeepOut, LetBack
from .._rollout import sequence
from .._rollout.batches.drain_checks import needing_a_drain
from .._rollout.route.outline import Workloads, judge_drain


def _named(situation: Situation, job: str, plan: Plan) -> list[Host]:
    if not situation.settings.nodes:
        plan.refuse("MissingVariable", f"slipway_nodes is not set. Name the nodes to {job}, as in -e slipway_nodes=w3.")
    elif not situation.live:
        plan.problems.append(membership.no_api(situation))
    else:
        nodes = ((host.name, situation.node(host)) for host in situation.selected)
        faults = ((name, foreign_cordon(node) if node else "has no Node.") for name, node in nodes)
        plan.problems += coded("NotDrainable", by_message(each for each in faults if each[1]))
    return [] if plan.problems else situation.selected


def plan_drain(situation: Situation) -> Plan:
    """All at once, so that no pod moves to a node that is drained next."""
    plan, settings, live = Plan(), situation.settings, situation.live
    if not (hosts := _named(situation, "drain", plan)) or not live:
        return plan
    records = {host.node_name: maintenance_of(situation.node(host)) for host in hosts}
    if full := needing_a_drain(records, live.pods):
        judge_drain(full, live.nodes.values(), settings.consent, Workloads.of(live), findings := Findings())
        plan.problems += of_findings(findings.blockers)
        plan.warnings += messages(findings.warnings)
        plan.summary.append(f"Drain {listing(full)}, and keep it out of service until uncordon.")
        timeout = max(host.settings.drain_timeout for host in hosts)
        plan.steps += [
            Drain(f"Drain {listing(full)}", full, timeout, settings.consent),
            *[sequence.OVER] * (not live.route),
        ]
    reason = settings.reason
    if unrecorded := [
        name for name, record in records.items() if name in full or reason not in (None, record.get("reason"))
    ]:
        plan.steps.append(KeepOut(f"Record the maintenance of {listing(unrecorded)}", unrecorded, reason))
    return plan


def plan_uncordon(situation: Situation) -> Plan:
    plan = Plan()
    nodes = {host.node_name: situation.node(host) or {} for host in _named(situation, "uncordon", plan)}
    if names := [name for name, node in nodes.items() if is_cordoned(node)]:
        plan.summary.append(f"Let {listing(names)} take pods again.")
        plan.steps.append(LetBack(f"Uncordon {listing(names)}", names))
    plan.warnings += by_message(
        (name, "is not Ready, so remediate may now repair it.") for name in names if not is_ready(nodes[name])
    )
    return plan
