"""Private to slipway.kube. Takes a run's locks: the cluster's Lease, and the control-plane hosts' own."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from ..module_utils._cluster.connection import ApiError
from ..module_utils._cluster.lock import DURATION, Lock, Locked
from ..module_utils._decide.durations import format_time, parse_time
from ..module_utils._decide.jobs import RECOVERIES
from ..module_utils._decide.model import Plan, Situation
from . import _holder


def refuse_if_held(situation: Situation, lock: Lock | None) -> None:
    if situation.settings["break_lock"]:
        return
    if lock:
        lock.refuse_if_held(lock.read())
    _refuse_if_hosts_are_held(situation)


def _refuse_if_hosts_are_held(situation: Situation) -> None:
    for host in situation.control_planes:
        held = host.facts.get("lock")
        if held and parse_time(held["until"], host.name) > situation.now and not _holder.is_gone(held["holder"]):
            raise Locked(f"{held['holder']['name']}, on {host.name} until {held['until']}")


def take(situation: Situation, plan: Plan, lock: Lock | None, context: dict[str, Any]) -> None:
    """The hosts take theirs as their first work."""
    job, force = context["job"], situation.settings["break_lock"]
    if not force:
        _refuse_if_hosts_are_held(situation)
    try:
        if lock:
            lock.take(force=force)
            context["locked"] = not plan.ends_cluster
    except ApiError:
        if job not in RECOVERIES:
            raise
    context["host_locks"], until = plan.host_locks, format_time(situation.now + timedelta(seconds=DURATION))
    for host in (each for each in situation.hosts if each.name in plan.host_locks):
        work = plan.work.setdefault(host.name, {"mode": "lock"})
        work["lock"] = {"holder": context["holder"], "until": until, "seen": host.facts["lock"]}
