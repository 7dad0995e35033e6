"""Private to slipway.kube. Each job's planner, and what sets the jobs apart."""

from __future__ import annotations

from collections.abc import Callable

from .._base.errors import SlipwayError
from .._base.wording import by_message, listing
from .._kube import identity
from .._model.owners import controller_of
from .._model.plan import Plan
from .._model.situation import Situation
from .._rollout import gate, sequence
from .._rollout.selection import narrow
from .._rollout.windows import reason_to_pause
from .backup import plan_backup
from .configure import plan_configure
from .defragment import plan_defragment
from .patch import plan_patch
from .remediate import plan_remediate
from .remove_node import plan_removal
from .renew_certificates import plan_renewal
from .replace.planner import orphans, plan_replace, plan_scaled_bootstrap
from .reset import plan_reset
from .restore import plan_restore
from .status import plan_status
from .upgrade.planner import plan_upgrade

ROLLOUTS = ("upgrade", "configure", "patch", "replace")
# These must work while the API is down or takes no writes, so they lock the hosts too.
RECOVERIES = ("backup", "restore", "renew_certificates", "defragment")
# These matter most on a bad day, so only a typo in these settings' documents may cost them. A backup has the patches.
NEEDED_DOCUMENTS: dict[str, tuple[str, ...]] = {"status": (), "backup": ("kubeadm_config",)}
_WITHOUT_HOSTS = ("status", "plan", "upgrade", "replace", "remediate")
_IN_PLACE = ("bootstrap", "plan", "upgrade", "configure", "patch", "remediate", "reset")


def decide(job: str, situation: Situation, route_agent: str, export_to: str | None) -> Plan:
    identity.set_aside_strays(situation)
    try:
        narrowed = narrow(situation, job)
    except SlipwayError as error:
        return Plan(problems=[str(error)])
    plan = gate.admit(job, situation, lambda: _plan(job, situation, route_agent, export_to))
    plan.warnings += narrowed
    return plan


def _plan(job: str, situation: Situation, route_agent: str, export_to: str | None) -> Plan:
    planners: dict[str, Callable[[], Plan]] = {
        "bootstrap": lambda: plan_scaled_bootstrap(situation, route_agent, export_to),
        **dict.fromkeys(("upgrade", "plan"), lambda: plan_upgrade(situation, route_agent, job == "upgrade")),
        "replace": lambda: plan_replace(situation, route_agent),
        "configure": lambda: plan_configure(situation, route_agent),
        "remediate": lambda: plan_remediate(situation, route_agent),
        "status": lambda: plan_status(situation, route_agent),
        "restore": lambda: plan_restore(situation, route_agent),
        "patch": lambda: plan_patch(situation),
        "reset": lambda: plan_reset(situation),
        "remove_node": lambda: plan_removal(situation),
        "backup": lambda: plan_backup(situation),
        "renew_certificates": lambda: plan_renewal(situation),
        "defragment": lambda: plan_defragment(situation),
    }
    kept = _leave_to_their_owners(situation, job) if job in _IN_PLACE else []
    if situation.selected or job in _WITHOUT_HOSTS or (situation.pools and job in ("bootstrap", "reset")):
        plan = planners[job]()
    else:
        plan = Plan(skipped="it has no hosts that this job could work on.")
    if not (plan.problems or plan.again or plan.skipped):
        sequence.catch_up(situation, job, plan)
    plan.warnings += [*kept, *sorted(situation.unread)]
    if job in (*ROLLOUTS, "plan") and plan.steps and situation.live:
        plan.pause = reason_to_pause(situation.settings["maintenance_windows"], situation.live.pause, situation.now)
    if job in ("bootstrap", "replace", "upgrade", "plan", "status"):
        plan.warnings += orphans(situation)
    if job in ("configure", "patch") and (pools := [pool.name for pool in situation.pools if pool.selected]):
        plan.warnings.append(f"The machines of pool {listing(pools)} are changed by slipway.kube.replace.")
    return plan


def _leave_to_their_owners(situation: Situation, job: str) -> list[str]:
    """Returns warnings. Only `configure` can give the control plane new settings, so it works on its machines too."""
    found = []
    for host in situation.selected:
        if owner := controller_of(situation.node(host)):
            found += [(host.name, f"belongs to {owner}, so it is never changed in place.")] * (job != "remediate")
        joined = host.replaceable and situation.node(host)
        replaced = job in ("bootstrap", "patch") or (job == "configure" and not host.control_plane)
        host.selected = not owner and not (joined and replaced)
    return by_message(found)
