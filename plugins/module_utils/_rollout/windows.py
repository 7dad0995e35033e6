"""Private to slipway.kube. When a rollout may begin a batch."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from .._base import schedules
from .._base.durations import parse_duration
from .._base.schedules import time_zone
from .._model.settings import Window

# On the Namespace kube-system.
PAUSE_ANNOTATION = "slipway.kube/paused"
_WHAT = "slipway_maintenance_windows"


def reason_to_pause(windows: Sequence[Window], annotation: str | None, now: datetime) -> str:
    if annotation is not None and annotation.strip().lower() != "false":
        note = "" if annotation.strip().lower() in ("", "true") else f" ({annotation[:200]})"
        return f"It is paused{note}. To go on: kubectl annotate namespace kube-system {PAUSE_ANNOTATION}-"
    openings = []
    for window in windows:
        local = now.astimezone(time_zone(window["time_zone"], _WHAT))
        if schedules.is_running(window["schedule"], parse_duration(window["duration"], _WHAT), local, _WHAT):
            return ""
        openings.append(schedules.next_start(window["schedule"], local, _WHAT))
    return (
        f"No maintenance window is open. The next opens on {min(openings):%a %Y-%m-%d at %H:%M %Z}." if openings else ""
    )
