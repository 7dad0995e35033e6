"""Private to slipway.kube. Takes and releases a run's locks: the cluster's Lease, and the control-plane hosts' own.

In a run's context, `leased` says that it has taken the Lease, and `locked` that the Lease will last as long as the run.
It does not in `reset` and `restore`, which end the etcd that holds it.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from ansible import constants

from ...module_utils._api import tokens
from ...module_utils._api.client.connection import ApiError, ignoring
from ...module_utils._api.lock import DURATION, Lock, Locked, loss
from ...module_utils._base.durations import format_time, parse_time
from ...module_utils._base.errors import SlipwayError
from ...module_utils._jobs.table import JOBS
from ...module_utils._model.plan import Plan
from ...module_utils._model.situation import Situation
from ...module_utils._system.files import remove
from .. import _access
from . import lock_holder, lock_keeper, lock_loss

# For a host that the keeper cannot reach, since Ansible does not use SSH for it.
_UNRENEWED = 1800


def unlocked() -> dict[str, object]:
    """A context's first values."""
    return {"leased": False, "locked": False, "host_locks": [], "heartbeats": [], "kept": None}


def refuse_if_held(situation: Situation, lock: Lock | None, holder: Mapping[str, Any]) -> None:
    if situation.settings.break_lock:
        return
    if lock:
        lock.refuse_if_held(lock.read())
    for host in situation.control_planes:
        held = host.facts.lock
        if not held or held["holder"] == holder or lock_holder.is_gone(held["holder"]):
            continue
        if held.get("idle", DURATION) < DURATION or parse_time(held["until"], host.name) > situation.now:
            raise Locked(f"{held['holder']['name']}, on {host.name}")


def take(situation: Situation, plan: Plan, lock: Lock | None, context: dict[str, Any]) -> None:
    """The hosts take theirs as their first work."""
    job = JOBS[context["job"]]
    refuse_if_held(situation, None, context["holder"])
    try:
        if lock and context["locked"]:
            lock.hold()
        elif lock:
            lock.take(force=situation.settings.break_lock)
            context.update(leased=True, locked=not plan.ends_cluster and not job.restores)
    except ApiError:
        if not job.recovers:
            raise
    for host in (each for each in situation.hosts if each.name in {*plan.host_locks} - {*context["host_locks"]}):
        ssh = host.facts.ssh
        until = format_time(situation.now + timedelta(seconds=DURATION if ssh else _UNRENEWED))
        work = plan.work.setdefault(host.name, {"mode": "lock"})
        work["lock"] = {"holder": context["holder"], "until": until, "seen": host.facts.lock}
        context["host_locks"] = [*context["host_locks"], host.name]
        context["heartbeats"] = [*context["heartbeats"], *filter(None, [ssh])]
    if (context["leased"] or context["host_locks"]) and context["kept"] != _to_keep(context):
        keep(context)


def _to_keep(context: Mapping[str, Any]) -> list[object]:
    """The keeper starts anew when this changes, as when a pool has replaced its API servers."""
    return [context["leased"], context["host_locks"], sorted((context["access"] or {}).get("servers", ()))]


def keep(context: dict[str, Any]) -> None:
    context["kept"] = _to_keep(context)
    lock_keeper.start(context, _order_file(context), lock_loss.path(context["cluster"]))


def release(context: Mapping[str, Any]) -> bool:
    """Whether there were join tokens to remove."""
    remove(_order_file(context))
    if not context["locked"]:
        with contextlib.suppress(SlipwayError):
            # After a failure, the old etcd may still be there.
            if context["leased"] and JOBS[context["job"]].restores:
                _access.lock(context, patience=0).release()
        return False
    lock, revoked = _access.lock(context, patience=10), False
    if not lock.is_ours(lease := lock.read()):
        raise loss(lease)
    # An account that may not see tokens has made none.
    with ignoring(403):
        revoked = context["makes_tokens"] and tokens.revoke(lock.api)
    lock.release()
    return revoked


def _order_file(context: Mapping[str, Any]) -> str:
    return os.path.join(constants.DEFAULT_LOCAL_TMP, f"slipway-lock-kept-{context['cluster']}")
