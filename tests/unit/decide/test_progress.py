import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.wording import each_of, with_verb
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.hosts import AwaitSsh, OsReboot, Restart
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.trial import Attempt, WatchTrial
from ansible_collections.slipway.kube.plugins.module_utils._report.live_view import Activity, clock, rows
from ansible_collections.slipway.kube.plugins.module_utils._rollout.estimate import estimate
from hypothesis import given
from hypothesis import strategies as st

SECONDS = st.floats(0, 10**6)
ACTIVITIES = st.builds(
    Activity, st.text(), st.just("step 7 of 31"), st.text(), SECONDS, st.text(), st.dictionaries(st.text(), SECONDS)
)


@given(st.lists(ACTIVITIES, max_size=20), st.integers(10, 200), st.integers(2, 12))
def test_the_live_view_fits_its_terminal_whatever_a_cluster_says(activities, columns, most):
    shown = rows(activities, 0, columns, most)
    assert len(shown) <= most
    assert all(len(row) < columns and row.isprintable() for row in shown)


def test_the_live_view_has_each_cluster_and_node_with_its_time():
    drain = Activity("shop", "step 11 of 20", "Drain w1", 31, "pod a/b (PDB c)", {"w1": 75})
    assert rows([drain], 3700, 72, 12)[1:] == [
        "shop [##########..........] step 11 of 20",
        "  0:31 Drain w1",
        "       waiting: pod a/b (PDB c)",
        "  1:15 on w1",
    ]
    assert (clock(3700), rows([drain] * 3, 0, 40, 4)[1:]) == ("1:01:40", ["shop step 11 of 20"] * 3)


RESTART, SSH = Restart("", "w1", []), AwaitSsh("", "w1", 1)


@pytest.mark.parametrize(
    ("steps", "minutes"),
    [
        ([RESTART] * 4, 6),
        ([*[RESTART] * 9, SSH], 15),
        ([Attempt("", [RESTART] * 2 + [WatchTrial("", "1.34.3", [], 600, [], 1)], [RESTART] * 9, "", "")], 13),
        ([RESTART, SSH], None),
        ([*[RESTART] * 9, OsReboot("", {}, 1)], None),
        ([], None),
    ],
)
def test_an_estimate_needs_most_kinds_of_step_to_have_run_before(steps, minutes):
    expected = f"Going by this cluster's last runs, it will take about {minutes} min, besides downloads."
    assert estimate(steps, {"restart": 90}) == [expected] * bool(minutes)


def test_a_narrow_terminal_still_names_the_pod_and_the_pdb():
    wait = "the eviction of pod shop/checkout-7d9f8b6c5-x2x4k from w1, which PDB shop/checkout forbids"
    shown = rows([Activity("prod", "step 7 of 31", "Drain w1", 40, wait, {})], 90, 60, 12)
    assert "PDB shop/checkout forbids" in " ".join(row.strip() for row in shown)


def test_a_sentence_agrees_with_its_number_of_hosts():
    assert [with_verb(["w1", "w2"], verb) for verb in ("has", "runs")] == ["w1, w2 have", "w1, w2 run"]
    assert (with_verb(["w1"], "has"), each_of(["w1"]), each_of(["w1", "w2"])) == ("w1 has", "w1", "Each of w1, w2")
