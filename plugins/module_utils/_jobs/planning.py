"""Private to slipway.kube. What every job's planning has in common, before and after its own planner."""

from __future__ import annotations

from .._base.errors import SlipwayError
from .._base.wording import by_message, listing
from .._kube import emulation, identity
from .._kube.rotation_state import how_to_finish, unfinished
from .._model.job import Job
from .._model.owners import controller_of
from .._model.plan import Plan
from .._model.refusals import coded, of_error
from .._model.situation import Situation
from .._rollout import gate, sequence, serving_certificates, unfinished_batch
from .._rollout.selection import narrow
from .._rollout.windows import reason_to_pause
from .replace.planner import orphans


def decide(job: Job, situation: Situation) -> Plan:
    identity.set_aside_strays(situation)
    try:
        narrowed = narrow(situation, job)
    except SlipwayError as error:
        return Plan(problems=[of_error("InvalidSelection", error)])
    plan = gate.admit(job, situation, lambda: _plan(job, situation))
    plan.warnings += narrowed
    return plan


def _plan(job: Job, situation: Situation) -> Plan:
    kept = _leave_to_their_owners(situation, job) if job.in_place else []
    if job.needs_one_ca and "ca" in unfinished(situation.control_planes):
        return Plan(
            problems=coded(
                "RotationUnfinished", [f"{job.name} must wait, since {how_to_finish(situation.control_planes)}"]
            )
        )
    if job.needs_no_trial and emulation.trial_on(situation.control_planes):
        return Plan(
            problems=coded(
                "TrialRunning", [f"{job.name} must wait. {' '.join(emulation.describe(situation.control_planes))}"]
            )
        )
    if situation.selected or job.needs == "nothing" or (situation.pools and job.needs == "pools"):
        plan = job.plan(situation)
    else:
        plan = Plan(skipped="it has no hosts that this job could work on.")
    if job.awaits_its_batch:
        plan.problems += unfinished_batch.refusals(situation, job.previews or job.name, plan.steps)
    if not (plan.problems or plan.again or plan.skipped or plan.urgent):
        sequence.catch_up(situation, job.name, plan)
        if job.approves and situation.settings.hardening and not plan.observe:
            serving_certificates.catch_up(situation, plan)
    plan.warnings += [*kept, *(line for fault in sorted(situation.unread) for line in fault.splitlines())]
    if (job.rolls or job.previews) and plan.steps and situation.live and not plan.urgent:
        plan.pause = reason_to_pause(situation.settings.maintenance_windows, situation.live.pause, situation.now)
    if job.tends_pools:
        plan.warnings += orphans(situation)
    elif job.leaves_machines != "none" and (pools := [pool.name for pool in situation.pools if pool.selected]):
        plan.warnings.append(f"The machines of pool {listing(pools)} are changed by slipway.kube.replace.")
    return plan


def _leave_to_their_owners(situation: Situation, job: Job) -> list[str]:
    """Returns warnings."""
    found = []
    for host in situation.selected:
        if (owner := controller_of(situation.node(host))) and not job.repairs:
            found.append((host.name, f"belongs to {owner}, so it is never changed in place."))
        joined = host.replaceable and situation.node(host)
        left = job.leaves_machines == "all" or (job.leaves_machines == "workers" and not host.control_plane)
        host.selected = not owner and not (joined and left)
    return by_message(found)
