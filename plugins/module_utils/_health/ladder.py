"""Private to slipway.kube. The next move in one host's repair. It is asked again, on fresh data, before each step."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from .._base.durations import format_time
from .._base.errors import SlipwayError
from .._base.json_data import Json, section
from .._kube import quorum
from .._model.cluster import Cluster
from .._model.host import Access, Host
from .._model.node_objects import is_control_plane, is_cordoned, is_our_cordon, is_ready, why_kept_out
from .._model.situation import Situation
from .assessment import Assessment
from .repair_history import GAVE_UP, RECOVERED, REPAIRING, History, history_of

REPAIR_STEPS = {
    "evidence": "save evidence",
    "restart": "restart what is dead",
    "reboot": "drain and reboot",
    "fence": "cut the power",
    "rejoin": "reset and rejoin",
    "replace": "replace its machine",
}
_FORGOTTEN = "1970-01-01T00:00:00Z"
_DRAINING = ("reboot", "rejoin")
_OVER_SSH = {"restart", "reboot", "rejoin"}


class Kind(Enum):
    NOTHING = auto()
    CLOSE = auto()
    LEAVE = auto()
    REFUSE = auto()
    OBSERVE = auto()
    CLIMB = auto()
    GIVE_UP = auto()


class Move(NamedTuple):
    """`history` is to be stored before the `steps` are taken. A climb without steps waits for an earlier run's."""

    kind: Kind
    history: History
    words: str = ""
    steps: Sequence[str] = ()


def next_move(situation: Situation, live: Cluster, assessment: Assessment, host: Host, resuming: bool = True) -> Move:
    """`resuming` is false once this run has itself waited for the last step."""
    node, now = situation.node(host), situation.now
    past = history_of(live, host.node_name)
    past = past._replace(tainted=past.tainted and not is_ready(node))
    verdict = assessment.verdicts.get(host.node_name, {}).get("verdict")
    waiting = past.state == REPAIRING and resuming and past.age(now) < patience(host, last_step(past))
    well = is_ready(node) and verdict in (None, "healthy") and not (waiting and awaits_reboot(node, past))

    if past.state == GAVE_UP:
        if well and is_cordoned(node or {}):
            return Move(Kind.LEAVE, past, f"it is healthy again, but was given up at {past.at}. Uncordon it.")
        if not node or is_cordoned(node):
            way_out = "uncordon it" if node else "run bootstrap"
            return Move(Kind.REFUSE, past, f"it was given up at {past.at}: {past.reason} Repair it, then {way_out}.")
        if well:
            return Move(Kind.CLOSE, History(), "is back in service.")
        past = past._replace(state=RECOVERED, at=_FORGOTTEN)
    if well and past.state == REPAIRING:
        return Move(Kind.CLOSE, recovered(past, now), "has recovered.")
    # A climb never forgets its own steps, however long they take.
    remembered = bool(past.state) and (past.age(now) < host.settings.repair_memory or not resuming)
    if well or not verdict or (verdict != "unhealthy" and not (remembered and past.state == REPAIRING)):
        return Move(Kind.NOTHING, past)
    if reason := _reason_to_leave(situation, live, assessment, host):
        return Move(Kind.LEAVE, past, reason)
    if waiting and (past.boot_id or (last_step(past) and not past.running)):
        return Move(Kind.CLIMB, past)
    move = _attempt(situation, host, past if remembered else History(cordoned=past.cordoned, tainted=past.tainted))
    return move if move.kind in (Kind.CLIMB, Kind.GIVE_UP) else move._replace(history=past)


def _attempt(situation: Situation, host: Host, history: History) -> Move:
    if history.state == RECOVERED and (left := host.settings.repair_cooldown - history.age(situation.now)) > 0:
        words = f"it was repaired at {history.at}, and slipway_repair_cooldown has {left:.0f} s left."
        return Move(Kind.LEAVE, history, words)
    # A step that was cut short is repeated. That counts too, since the step itself may be what kills the run.
    if history.state != REPAIRING or history.running:
        if history.attempts >= host.settings.repair_limit:
            return _give_up(history, situation, f"it is unhealthy again after {history.attempts} repairs, the limit.")
        history = history._replace(attempts=history.attempts + 1, running="")
    return _climb(situation, host, history)


def last_word(situation: Situation, live: Cluster, assessment: Assessment, host: Host) -> Move:
    """Just before a step stops the host, perhaps long after it was chosen. Only a CLIMB lets it go on."""
    node, past = situation.node(host), history_of(live, host.node_name)
    withdrawn = past._replace(running="")
    if is_ready(node) and assessment.verdicts.get(host.node_name, {}).get("verdict") in (None, "healthy"):
        return Move(Kind.CLOSE, recovered(withdrawn, situation.now), "has recovered.")
    if reason := _reason_to_leave(situation, live, assessment, host):
        return Move(Kind.LEAVE, withdrawn, reason)
    if past.running == "fence" and not _kubelet_is_silent(node):
        return Move(Kind.LEAVE, withdrawn, "its kubelet reports again.")
    if in_control_plane(situation, host) and (obstacle := quorum.obstacle(situation, host)):
        return Move(Kind.REFUSE, withdrawn, obstacle)
    boot_id = section(node, "status", "nodeInfo").get("bootID", "") if past.running == "reboot" else ""
    return Move(Kind.CLIMB, past._replace(at=format_time(situation.now), boot_id=boot_id))


def _reason_to_leave(situation: Situation, live: Cluster, assessment: Assessment, host: Host) -> str:
    node = situation.node(host)
    if host.node_name in assessment.held:
        return assessment.held[host.node_name]
    if kept_out := why_kept_out(node):
        return f"it is {kept_out}."
    if node and is_cordoned(node) and not is_our_cordon(node):
        return "someone else has cordoned it."
    if not in_control_plane(situation, host):
        return ""
    if not host.settings.remediate_control_plane:
        return "it is a control-plane node. See slipway_remediate_control_plane."
    busy = in_flight(situation, live)
    others = [other.name for other in situation.control_planes if other is not host and other.node_name in busy]
    return f"{others[0]}'s repair is not over." if others and host.node_name not in busy else ""


def _climb(situation: Situation, host: Host, history: History) -> Move:
    node = situation.node(host)
    if not host.observed:
        return Move(Kind.OBSERVE, history)
    if host.ssh and not host.facts and host.access is not Access.SILENT:
        return Move(Kind.REFUSE, history, host.error)
    if host.ssh and not host.facts and not node and not history.state:
        return Move(Kind.REFUSE, history, f"it has no Node, and may never have joined. It is {host.error}")
    steps = remaining(situation, host, history)
    steps = steps[: 1 + (steps[:1] == ["evidence"])]
    if not (acting := [step for step in steps if step != "evidence"]):
        # A passing network fault must not end a repair that has not begun: only a person can undo giving up.
        if (
            host.access is Access.SILENT
            and history.state != REPAIRING
            and _OVER_SSH.intersection(host.settings.repair_ladder)
        ):
            return Move(Kind.REFUSE, history, f"a run will try once it answers. {_silence(host)}")
        return _give_up(history, situation, _dead_end(host, history))._replace(steps=steps)
    if in_control_plane(situation, host) and (obstacle := quorum.obstacle(situation, host)):
        return Move(Kind.REFUSE, history, obstacle)
    begun = history._replace(
        state=REPAIRING,
        at=format_time(situation.now),
        tried=(*history.tried, *steps[:-1]),
        running=acting[0],
        boot_id="",
        vanished=history.vanished or not node,
        cordoned=history.cordoned or (acting[0] in _DRAINING and not is_cordoned(node or {})),
    )
    return Move(Kind.CLIMB, begun, steps=steps)


def remaining(situation: Situation, host: Host, history: History) -> list[str]:
    """The steps that fit the host as it is now. If a cure did not last, those above it come first."""
    ladder = list(host.settings.repair_ladder)
    if history.cured_by in ladder:
        # Erasing a node never jumps the queue.
        last = [step for step in ladder[ladder.index(history.cured_by) + 1 :] if step in ("rejoin", "replace")]
        ladder = [step for step in ladder if step not in last]
        start, after = int(ladder[0] == "evidence"), ladder.index(history.cured_by) + 1
        ladder = [*ladder[:start], *ladder[after:], *ladder[start:after], *last]
    fits = {
        "evidence": host.ssh,
        "restart": bool(host.facts),
        "reboot": bool(host.facts),
        # A kubelet that still reports may be running pods, whatever has become of SSH.
        "fence": bool(host.settings.fence)
        and not (host.facts or host.replaceable)
        and _kubelet_is_silent(situation.node(host)),
        "rejoin": bool(host.record) and not in_control_plane(situation, host),
        "replace": host.replaceable and (situation.node(host) is not None or not host.ssh),
    }
    return [step for step in ladder if fits[step] and step not in history.tried]


def _dead_end(host: Host, history: History) -> str:
    tried = [step for step in history.tried if step != "evidence"]
    words = f"{', '.join(tried)} did not help." if tried else "no step of slipway_repair_ladder fits it."
    return words if host.facts or not host.ssh else f"{words} {_silence(host)}"


def _silence(host: Host) -> str:
    return f"It is {host.error.rstrip('.')}." + ("" if host.settings.fence else " slipway_fence could cut its power.")


def _give_up(history: History, situation: Situation, reason: str) -> Move:
    now = format_time(situation.now)
    final = history._replace(state=GAVE_UP, at=now, reason=reason, tried=(), running="", boot_id="", cordoned=False)
    return Move(Kind.GIVE_UP, final, reason)


def recovered(history: History, now: datetime) -> History:
    return History(
        RECOVERED, format_time(now), history.attempts, cured_by=last_step(history), vanished=history.vanished
    )


def last_step(history: History) -> str:
    return history.running or next((step for step in reversed(history.tried) if step != "evidence"), "")


def in_flight(situation: Situation, live: Cluster) -> set[str]:
    """The nodes whose repair some run has begun, and not ended."""
    found = set()
    for name in (*live.nodes, *live.homeless_histories):
        try:
            history = history_of(live, name)
        except SlipwayError:
            continue
        if history.state == REPAIRING and history.age(situation.now) < situation.settings.repair_memory:
            found.add(name)
    return found


def patience(host: Host, step: str) -> int:
    """Seconds for a step to show its effect. A restart needs far less than a boot."""
    return min(host.settings.repair_timeout, 120) if step == "restart" else host.settings.repair_timeout


def awaits_reboot(node: Json | None, history: History) -> bool:
    return bool(history.boot_id) and section(node, "status", "nodeInfo").get("bootID") == history.boot_id


def in_control_plane(situation: Situation, host: Host) -> bool:
    node = situation.node(host)
    labelled = bool(node and is_control_plane(node))
    return host.control_plane or bool(host.components) or labelled or quorum.runs_external_member(host, situation)


def _kubelet_is_silent(node: Json | None) -> bool:
    conditions = section(node, "status").get("conditions") or []
    return not any(each["type"] == "Ready" and each["status"] != "Unknown" for each in conditions)
