"""Private to slipway.kube. Go durations and RFC 3339 times."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from fractions import Fraction

from .errors import SlipwayError

_NANOSECONDS = {
    "ns": 1,
    "us": 10**3,
    "\N{MICRO SIGN}s": 10**3,
    "\N{GREEK SMALL LETTER MU}s": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "h": 3600 * 10**9,
}
_TERM = re.compile(rf"([0-9]{{1,19}}(?:\.[0-9]{{0,30}})?|\.[0-9]{{1,30}})({'|'.join(_NANOSECONDS)})")
_DURATION = re.compile(rf"[-+]?(?:0|(?:{_TERM.pattern})+)")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[-+]\d\d:\d\d)", re.ASCII | re.IGNORECASE)


def parse_duration(value: object, what: str) -> timedelta:
    """A duration as Go reads it: 300s, 1h30m, 1.5h or a bare 0. `what` names it in the error."""
    text = str(value) if isinstance(value, (int, str)) else ""
    if not _DURATION.fullmatch(text):
        raise SlipwayError(
            f"{what}: {value!r} is not a duration such as 300s, 5m or 1h30m. The units are ns, us, ms, s, m and h."
        )
    nanoseconds = sum(int(Fraction(number) * _NANOSECONDS[unit]) for number, unit in _TERM.findall(text))
    if nanoseconds >= 2**63:
        raise SlipwayError(f"{what}: {value!r} is longer than the limit of 292 years.")
    duration = timedelta(microseconds=nanoseconds // 1000)
    return -duration if text.startswith("-") else duration


def format_duration(duration: timedelta) -> str:
    """Whole seconds, as in 1h5m or 30s."""
    minutes, seconds = divmod(max(0, int(duration.total_seconds())), 60)
    hours, minutes = divmod(minutes, 60)
    return "".join(f"{count}{unit}" for count, unit in ((hours, "h"), (minutes, "m"), (seconds, "s")) if count) or "0s"


def parse_time(value: object, what: str) -> datetime:
    """An RFC 3339 time, in UTC. One without an offset is refused, since its meaning depends on the reader."""
    # YAML turns an unquoted time into a datetime.
    text = value.isoformat() if isinstance(value, datetime) else value
    match = _TIME.fullmatch(text) if isinstance(text, str) else None
    if match:
        day, clock, fraction, offset = match.groups("")
        # Before Python 3.11, fromisoformat takes neither Z nor nanoseconds.
        plain = f"{day}T{clock}.{fraction[:6]:0<6}{offset.upper().replace('Z', '+00:00')}"
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(plain).astimezone(timezone.utc)
    raise SlipwayError(f"{what}: {text!r} is not an RFC 3339 time such as 2026-01-31T12:00:00Z.")


def format_time(time: datetime) -> str:
    """RFC 3339 in UTC and whole seconds, as the API server writes it."""
    return time.astimezone(timezone.utc).isoformat(timespec="seconds").replace("+00:00", "Z")
