from __future__ import annotations

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.amounts import Amount, parse_amount
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("value", "total", "down", "up"),
    [("40%", 6, 2, 3), ("30%", 3, 0, 1), ("29%", 100, 29, 29), ("7%", 100, 7, 7), (9, 3, 9, 9), ("3", 0, 3, 3)],
)
def test_scaling(value, total, down, up):
    amount = parse_amount(value, "limit")
    assert (amount.of(total), amount.of(total, round_up=True)) == (down, up)


@pytest.mark.parametrize("value", ["2.5%", "", "%", "4 %", "many", 0.4, True, None, [1], -1, "-1%"])
def test_refusals_name_the_field(value):
    with pytest.raises(SlipwayError, match=r"^limit: "):
        parse_amount(value, "limit")


@given(st.integers(0, 100), st.integers(0, 10_000))
def test_a_share_rounded_down_and_the_rest_rounded_up_make_the_whole(percent, total):
    assert Amount(percent, True).of(total) + Amount(100 - percent, True).of(total, round_up=True) == total


@given(st.builds(Amount, st.integers(-999, 999), st.booleans()))
def test_text_round_trip(amount):
    assert parse_amount(str(amount), "limit", signed=True) == amount
