"""Private to slipway.kube. Plans `reboot`. Each node goes once, however often the run is stopped."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._base.json_data import field_at
from .._base.wording import by_message, listing, with_verb
from .._kube import membership
from .._model.host import Host
from .._model.node_objects import why_kept_out
from .._model.plan import Plan
from .._model.refusals import coded
from .._model.situation import Situation
from .._model.steps.api import RememberBoots
from .._model.steps.base import Step
from .._model.steps.hosts import OsAwaitBoot, OsRebootOnce
from .._rollout import maintenance
from .._rollout.maintenance import os_step

_ADVICE = "The batch stays cordoned, and the next run starts with it."
# With a command of its own, a host looks for no packages.
_NO_UPDATE = {"command": ["/bin/true"], "version": None}


def plan_reboot(situation: Situation) -> Plan:
    plan = Plan(problems=maintenance.refusals(situation, ours_only=False))
    if plan.problems or not (live := situation.live):
        return plan
    hosts = [host for host in situation.selected if host.facts and membership.is_member(host, situation)]
    if not situation.drift_checked:
        return Plan(work={host.name: {"mode": "check_os", "update": _NO_UPDATE} for host in hosts}, again=True)

    maintenance.left_out(situation, hosts, plan)
    if not situation.settings.nodes:
        kept_out = {host.name: why for host in hosts if (why := why_kept_out(situation.node(host)))}
        plan.shortfalls += [
            f"{name} is skipped, unless slipway_nodes names it. It is {why}." for name, why in kept_out.items()
        ]
        hosts = [host for host in hosts if host.name not in kept_out]
    now = {host.node_name: field_at(situation.node(host), "status.nodeInfo.bootID") or "" for host in hosts}
    boots = {**now, **live.reboots}
    done = [
        host
        for host in hosts
        if now[host.node_name] != boots[host.node_name] and maintenance.cordoned_by(situation, host) != "reboot"
    ]
    due = [host for host in hosts if host not in done]
    checked = ((host.name, host.drift_check.os) for host in due)
    plan.problems += coded(
        "NextBootUnsafe", by_message((name, text) for name, seen in checked if seen for text in seen["boot_problems"])
    )
    plan.summary += [
        f"{with_verb((host.name for host in done), 'has')} rebooted since an unfinished run began."
    ] * bool(done)
    plan.summary += [f"{listing(host.name for host in due)}: drain, and reboot."] * bool(due)

    def acts(batch: Sequence[Host], _drained: Sequence[Host], _first: bool) -> Iterator[Step]:
        patience = max(host.settings.reboot_timeout for host in batch)
        ending = {host.name: {"boot": boots[host.node_name]} for host in batch}
        yield os_step(OsRebootOnce, "Reboot {}", batch, patience, ending, _ADVICE)
        yield os_step(OsAwaitBoot, "Wait until {} is Ready on its new boot", batch, patience, advice=_ADVICE)

    maintenance.Maintenance("reboot", situation, live, plan).roll({host.name: "drain" for host in due}, acts)
    others = {name: boot for name, boot in live.reboots.items() if name not in now and name in live.nodes}
    if plan.steps:
        plan.steps.insert(0, RememberBoots("Record the present boots", boots))
    if plan.steps or others != live.reboots:
        plan.steps.append(RememberBoots("Record that the reboots are over", others))
    return plan
