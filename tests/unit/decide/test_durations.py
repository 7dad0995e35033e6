from __future__ import annotations

from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.durations import (
    format_duration,
    format_time,
    parse_duration,
    parse_time,
)
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from hypothesis import given
from hypothesis import strategies as st

NOON = datetime(2026, 1, 31, 12, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("300s", 300),
        ("5m0s", 300),
        ("1h30m", 5400),
        ("1.5h", 5400),
        (".5m", 30),
        ("1m500ms", 60.5),
        ("-2s", -2),
        ("1000\N{MICRO SIGN}s", 0.001),
        ("0", 0),
        (0, 0),
    ],
)
def test_go_durations(text, seconds):
    assert parse_duration(text, "timeout") == timedelta(seconds=seconds)


@pytest.mark.parametrize("value", ["", "300", 300, "1d", "5 m", "5min", "5M", "s", ".s", "1h-5m", "9999999h", False])
def test_bad_durations(value):
    with pytest.raises(SlipwayError, match=r"^timeout: "):
        parse_duration(value, "timeout")


@given(st.integers(0, 10**8))
def test_duration_round_trip(seconds):
    assert parse_duration(format_duration(timedelta(seconds=seconds)), "timeout").total_seconds() == seconds


@pytest.mark.parametrize(
    "value", ["2026-01-31T12:00:00Z", "2026-01-31t12:00:00.000000001z", "2026-01-31 13:30:00+01:30", NOON]
)
def test_times(value):
    assert parse_time(value, "now") == NOON


@pytest.mark.parametrize(
    "value", ["2026-01-31", "2026-01-31T12:00:00", "2026-02-30T12:00:00Z", "0001-01-01T00:00:00+01:00", 5, None]
)
def test_bad_times(value):
    with pytest.raises(SlipwayError, match=r"^now: "):
        parse_time(value, "now")


@given(st.datetimes(timezones=st.just(timezone.utc)))
def test_time_round_trip(time):
    assert parse_time(format_time(time), "now") == time.replace(microsecond=0)
