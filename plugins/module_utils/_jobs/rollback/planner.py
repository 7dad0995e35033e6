"""Private to slipway.kube. Plans `rollback`: the end of a trial if there is one, or else the last upgrade's undoing."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.wording import listing
from ..._kube import emulation, membership
from ..._model.host import Host
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.situation import Situation
from ..._model.trial import Trial
from ..._rollout import steps
from ..upgrade import trial
from .versions import plan_way_back, stale_version


def plan_rollback(situation: Situation) -> Plan:
    servers = [host for host in situation.control_planes if host.components or not host.facts]
    running = emulation.trial_on(servers)
    if running and not emulation.is_committed(servers, running["version"]):
        return _end_trial(situation, servers, running)
    if situation.live:
        return plan_way_back(situation, situation.live)
    if running:
        committed = f"The commit of {running['version']} has begun, so only upgrade or restore can go on."
        return Plan(problems=coded("NoWayBack", [committed]))
    return Plan(problems=[membership.no_api(situation, "No host that answers has a trial.")])


def _end_trial(situation: Situation, servers: Sequence[Host], running: Trial) -> Plan:
    hosts = [host for host in servers if host.facts.trial and host.selected]
    left = [host.name for host in servers if host.facts.trial and not host.selected]
    if not hosts:
        words = f"{running['version']} is on trial on {listing(left)}, which this run leaves out. Widen the run."
        return Plan(problems=coded("LeftOut", [words]))
    names = [host.name for host in hosts]
    plan = Plan(host_locks=names, steps=list(trial.end(hosts, servers)), urgent=True)
    plan.summary = [f"Take {listing(names)} from the trial of {running['version']} back to {running['base']}."]
    plan.warnings += [f"This run leaves out {listing(left)}, where the trial goes on."] * bool(left)
    plan.warnings += [f"{names[0]} is the only control-plane node, so the API is down meanwhile."] * (len(servers) == 1)
    plan.warnings += stale_version(situation, running["base"])
    for host in (each for each in servers if each.selected):
        if not host.facts:
            plan.shortfalls.append(trial.may_go_on(host))
        elif host in hosts and (error := host.components["etcd"]["error"]):
            plan.shortfalls.append(f"{host.name} has its old static pods, but cannot serve without its etcd: {error}")
    proved = next((host for host in hosts if not host.components["etcd"]["error"]), None)
    if proved and not situation.live:
        # To clear the lock of a run that has died, and to report.
        plan.steps.append(steps.credentials(proved))
    if proved and (returning := list(filter(_gets_its_api_back, hosts))):
        plan.steps.append(steps.await_nodes(returning, "Wait until the nodes have reconnected", heartbeat=True))
    return plan


def _gets_its_api_back(host: Host) -> bool:
    """A control-plane host's kubelet uses the API server beside it."""
    was_cut_off = not trial.has_api(host) and host.facts.services.get("kubelet") == "active"
    return was_cut_off and not host.components["etcd"]["error"]
