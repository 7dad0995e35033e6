"""Private to slipway.kube. Periods that begin by a cron schedule, and last for a duration."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from .errors import SlipwayError


def next_start(schedule: str, after: datetime, what: str) -> datetime:
    """In the time zone of `after`."""
    try:
        # Few inventories need it, and it is slow to import.
        from croniter import croniter
    except ImportError:
        raise SlipwayError(f"{what} needs this Python package on the controller: pip install croniter") from None
    try:
        if len(schedule.split()) != 5 and not schedule.startswith("@"):
            raise ValueError("it takes five fields")
        if re.search(r"\b[Rr]\b", schedule):
            raise ValueError("R would be another time at each look")
        return croniter(" ".join(schedule.split()), after).get_next(datetime)
    except ValueError as error:
        raise SlipwayError(f"{what}: {schedule!r} is not a cron schedule such as '0 22 * * mon-thu': {error}") from None


def is_running(schedule: str, duration: timedelta, now: datetime, what: str) -> bool:
    # By timestamps, since arithmetic within a time zone would overlook a change of the clocks.
    earliest = datetime.fromtimestamp(now.timestamp() - duration.total_seconds(), now.tzinfo)
    return next_start(schedule, earliest, what).timestamp() <= now.timestamp()


def time_zone(name: str, what: str) -> tzinfo:
    try:
        return timezone.utc if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise SlipwayError(
            f"{what}: {name!r} is not a time zone such as Europe/Berlin. If it is one: pip install tzdata"
        ) from None
