"""Private to slipway.kube. When a rollout may begin a batch."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from . import readers, schedules
from .durations import parse_duration
from .errors import SlipwayError
from .model import Json

# On the Namespace kube-system.
PAUSE_ANNOTATION = "slipway.kube/paused"
_WHAT = "slipway_maintenance_windows"


def _zone(name: str) -> tzinfo:
    try:
        return timezone.utc if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise SlipwayError(
            f"{_WHAT}: {name!r} is not a time zone such as Europe/Berlin. If it is one: pip install tzdata"
        ) from None


def as_windows(value: Any, name: str) -> list[Json]:
    fields = dict.fromkeys(("schedule", "duration", "time_zone"), (readers.as_text, ...))
    windows = [readers.as_fields(each, f"{name}[{n}]", fields) for n, each in enumerate(readers.as_list(value, name))]
    for window in windows:
        if not timedelta(0) < parse_duration(window["duration"], name) <= timedelta(days=366):
            raise SlipwayError(f"{name}: a duration must be above zero, and at most a year.")
        schedules.next_start(window["schedule"], datetime(2024, 1, 1, tzinfo=_zone(window["time_zone"])), name)
    return windows


def reason_to_pause(windows: Sequence[Json], annotation: str | None, now: datetime) -> str:
    if annotation is not None and annotation.strip().lower() != "false":
        note = "" if annotation.strip().lower() in ("", "true") else f" ({annotation[:200]})"
        return f"It is paused{note}. To go on: kubectl annotate namespace kube-system {PAUSE_ANNOTATION}-"
    openings = []
    for window in windows:
        local = now.astimezone(_zone(window["time_zone"]))
        if schedules.is_running(window["schedule"], parse_duration(window["duration"], _WHAT), local, _WHAT):
            return ""
        openings.append(schedules.next_start(window["schedule"], local, _WHAT))
    return (
        f"No maintenance window is open. The next opens on {min(openings):%a %Y-%m-%d at %H:%M %Z}." if openings else ""
    )
