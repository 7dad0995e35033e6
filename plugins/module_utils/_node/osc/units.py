"""Private to slipway.kube. Brings systemd's units to a wanted state, and checks that they stay there."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._base.errors import SlipwayError
from ..._osc.unit_rules import NEEDS_NO_ENABLING, SETTLE_ROUNDS, SETTLE_SECONDS, Goal, _text, _wave, goal_of, waves
from .. import systemd

PROPERTIES = (
    *("LoadState", "ActiveState", "SubState", "UnitFileState", "Result", "InvocationID", "NRestarts", "Job"),
    *("Type", "RemainAfterExit", "TriggeredBy", "ConditionResult", "ConditionTimestampMonotonic"),
)


class Status(dict[str, str]):
    """What `systemctl show` says of a unit."""

    def __missing__(self, key: str) -> str:
        return ""

    @property
    def enabled(self) -> bool:
        return self["UnitFileState"] == "enabled"

    @property
    def running(self) -> bool:
        return self["ActiveState"] not in ("inactive", "failed", "")

    @property
    def comes_and_goes(self) -> bool:
        return bool(self["TriggeredBy"]) or (self["Type"] == "oneshot" and self["RemainAfterExit"] != "yes")

    @property
    def condition_failed(self) -> bool:
        tested = self["ConditionTimestampMonotonic"] not in ("", "0")
        return not self.running and (self["Result"] == "exec-condition" or (tested and self["ConditionResult"] == "no"))

    @property
    def skipped(self) -> bool:
        """Valid just after a start. systemd forgets an idle unit that nothing wants, timestamp included."""
        forgotten = self["ActiveState"] == "inactive" and self["ConditionResult"] == "no" and not self.comes_and_goes
        return self.condition_failed or forgotten

    @property
    def healthy(self) -> bool:
        idle = self["ActiveState"] == "inactive" and (self.skipped or self.comes_and_goes)
        return idle or self["ActiveState"] in ("active", "reloading", "refreshing")


@dataclass
class Steps:
    stop: list[str] = field(default_factory=list)
    disable: list[str] = field(default_factory=list)
    enable: list[str] = field(default_factory=list)
    restart: list[str] = field(default_factory=list)
    # systemd lists a failed unit even after its file is gone.
    forget: list[str] = field(default_factory=list)


def observe(names: Iterable[str]) -> dict[str, Status]:
    return {name: Status(shown) for name, shown in systemd.show(sorted(names), PROPERTIES).items()}


def record(unit: dict[str, Any], status: Status | None, earlier: dict[str, Any] | None) -> dict[str, Any]:
    """How we found a unit, which sides of it to put back when it is dropped, and what restarts it."""
    goal = goal_of(unit)._asdict()
    ours = "content" in unit and (status is None or status["LoadState"] == "not-found")
    if earlier:
        found, undo = earlier["found"], earlier["undo"]
    elif ours:
        found, undo = Goal(False, False)._asdict(), list(goal)
    else:
        found, undo = goal if status is None else Goal(status.enabled, status.running)._asdict(), []
    return {
        "found": found,
        "undo": [side for side in goal if side in undo or goal[side] not in (None, found[side])],
        "started": bool(goal["running"] and status is not None),
        "watches": unit.get("filePaths", []),
    }


def goal_when_dropped(earlier: dict[str, Any]) -> Goal:
    return Goal(**{side: earlier["found"][side] for side in earlier["undo"]})


def plan(goals: Mapping[str, Goal], statuses: Mapping[str, Status], stale: Collection[str]) -> Steps:
    steps = Steps()
    for name in sorted(sorted(goals), key=_wave):
        goal, status = goals[name], statuses[name]
        # A static unit cannot be enabled, but a changed file may have gained an [Install] section.
        settled = status["UnitFileState"] in NEEDS_NO_ENABLING
        if goal.enabled and (not settled or (name in stale and status["UnitFileState"] == "static")):
            steps.enable.append(name)
        elif goal.enabled is False and status.enabled:
            steps.disable.append(name)
        if goal.running is False:
            if status.running:
                steps.stop.insert(0, name)
            if status["ActiveState"] != "inactive":
                steps.forget.append(name)
        elif name in stale if status.running else goal.running and (name in stale or not status.comes_and_goes):
            steps.restart.append(name)
    return steps


def would_be_skipped(unit: dict[str, Any], status: Status, exists: Callable[[str], bool]) -> bool:
    """For check mode. Path conditions are tested here; for others, systemd's last verdict stands."""
    met: list[bool | None] = []
    for kind, value in re.findall(r"(?m)^[ \t]*Condition(\w+)[ \t]*=(.*)", _text(unit)):
        if not value.strip():
            met.clear()
        elif kind == "PathExists" and (match := re.fullmatch(r"(!?)(/[^%]*)", value.strip())):
            met.append(exists(match[2]) != bool(match[1]))
        else:
            met.append(None)
    return False in met or ((not met or None in met) and status.condition_failed)


def retire(steps: Steps) -> None:
    """Comes before files change, since stopping and disabling read the old ones."""
    for wave in reversed(waves(steps.stop)):
        systemd.systemctl("stop", "--", *wave)
    if steps.forget:
        _forget_failures(steps.forget)
    if steps.disable:
        systemd.systemctl("disable", "--no-reload", "--", *steps.disable)


def activate(steps: Steps, reload: bool, settle: float) -> list[str]:
    """Returns the units that were started: all in `restart` but those that a condition held back."""
    if steps.enable:
        result = systemd.systemctl("enable", "--no-reload", "--", *steps.enable, check=False)
        if result.returncode:
            now = observe(steps.enable)
            named = [name for name in now if name in result.stderr]
            raise _failure(named or steps.enable, now, "cannot be enabled", result.stderr)
    if reload or steps.enable or steps.disable:
        systemd.systemctl("daemon-reload")
    if not steps.restart:
        return []
    # Also resets the start limit, which counts our own restarts.
    _forget_failures(steps.restart)
    first: dict[str, Status] = {}
    for wave in waves(steps.restart):
        result = systemd.systemctl("restart", "--", *wave, check=False)
        first.update(observe(wave))
        failed = [name for name in wave if not first[name].healthy or first[name]["LoadState"] != "loaded"]
        if result.returncode or failed:
            raise _failure(failed or wave, first, "did not start", result.stderr)
    daemons = {
        name: status for name, status in first.items() if status.running and status["Type"] not in ("", "oneshot")
    }
    if daemons:
        _watch(daemons, math.ceil(settle / SETTLE_SECONDS))
    return [name for name in steps.restart if not first[name].skipped]


def _watch(daemons: dict[str, Status], rounds: int) -> None:
    """A later wave restarts the units that require it, so a queued job is waited for, and is no crash."""
    for number in range(1, rounds + SETTLE_ROUNDS):
        time.sleep(SETTLE_SECONDS)
        now = observe(daemons)
        crashed = [name for name in now if int(now[name]["NRestarts"] or 0) > int(daemons[name]["NRestarts"] or 0)]
        down = [name for name in now if not now[name].healthy]
        crashed = crashed or [name for name in down if not now[name]["Job"] or "auto-restart" in now[name]["SubState"]]
        if crashed:
            raise _failure(crashed, now, "did not stay up", "")
        if not down and number >= rounds:
            return
    raise _failure(down, now, "did not come back", "")


def _forget_failures(names: Collection[str]) -> None:
    systemd.systemctl("reset-failed", "--", *names, check=False)


def _failure(names: list[str], statuses: Mapping[str, Status], verdict: str, output: str) -> SlipwayError:
    lines = []
    for name in names:
        status = statuses[name]
        lines.append(f"{name} {verdict} ({status['LoadState']}, {status['ActiveState']}, {status['SubState']}).")
        if status["LoadState"] == "not-found":
            lines.append("The host has no such unit. Give it `content`, or install its package first.")
        elif status["ActiveState"] == "inactive" and status["Result"] == "success" and not output:
            lines.append("A service that is meant to finish needs Type=oneshot.")
        if journal := systemd.journal(name):
            lines.append(f"Its journal ends:\n{journal}")
    return SlipwayError("\n".join([*lines, output]).strip())
