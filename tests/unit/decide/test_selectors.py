from __future__ import annotations

import re

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._base.selectors import matches, validate_selector
from hypothesis import given
from hypothesis import strategies as st

KEYS = st.sampled_from(["a", "b", "example.com/c"])
VALUES = st.sampled_from(["", "x", "y"])
LABELS = st.dictionaries(KEYS, VALUES)


def term(key, operator, values=None):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}


@given(LABELS)
def test_absent_matches_nothing_and_empty_everything(labels):
    assert not matches(None, labels)
    assert matches({}, labels)


@given(LABELS, LABELS)
def test_match_labels_is_a_subset(wanted, labels):
    validate_selector({"matchLabels": wanted}, "selector")
    assert matches({"matchLabels": wanted}, labels) == (wanted.items() <= labels.items())


@given(KEYS, st.lists(VALUES, min_size=1), LABELS)
def test_operators(key, values, labels):
    assert matches(term(key, "In", values), labels) == (labels.get(key) in values)
    assert matches(term(key, "NotIn", values), labels) == (labels.get(key) not in values)
    assert matches(term(key, "Exists"), labels) == (key in labels)
    assert matches(term(key, "DoesNotExist"), labels) == (key not in labels)


def test_terms_are_anded():
    selector = {"matchLabels": {"a": "x"}, **term("b", "Exists")}
    assert matches(selector, {"a": "x", "b": ""})
    assert not matches(selector, {"a": "x"})
    assert not matches(selector, {"b": ""})


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (None, "selector: must be a mapping, not empty"),
        ("a=x", "selector: must be a mapping"),
        ({"matchLabel": {}}, "selector.matchLabel: unknown field. Did you mean matchLabels?"),
        ({"matchLabels": ["a"]}, "selector.matchLabels: must be a mapping"),
        ({"matchLabels": {"a": True}}, "selector.matchLabels.a: must be text"),
        ({"matchLabels": {"a b": "x"}}, "not a valid label key"),
        ({"matchExpressions": {}}, "selector.matchExpressions: must be a list"),
        (term("a", "Equals", ["x"]), "selector.matchExpressions[0].operator: must be 'In', 'NotIn', 'Exists' or"),
        (term("a", "In"), "values: In needs at least one"),
        (term("a", "Exists", ["x"]), "values: Exists takes no values"),
        (term("a", "In", [1]), "values[0]: must be text"),
    ],
)
def test_refusals(selector, message):
    with pytest.raises(SlipwayError, match=re.escape(message)):
        validate_selector(selector, "selector")
