from datetime import datetime, timezone

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._rollout import waves, windows
from ansible_collections.slipway.kube.plugins.module_utils._settings.readers import as_windows
from hypothesis import given
from hypothesis import strategies as st
from situations import decide, edit, etcd_members, host_of, running

NIGHTS = {"schedule": "0 22 * * sat", "duration": "6h", "time_zone": "Europe/Berlin"}


@given(st.lists(st.tuples(st.integers(0, 3), st.none() | st.integers(1, 4)), min_size=1))
def test_a_batch_never_spans_two_waves_or_exceeds_a_limit(pairs):
    schedule = waves.schedule(*(dict(enumerate(column)) for column in zip(*pairs)), rolling=True, forks=None)
    clusters = [{"wave": pairs[name][0], "max_clusters": pairs[name][1]} for name in schedule.turns]
    assert clusters == sorted(clusters, key=lambda each: each["wave"])
    for size in schedule.batch_sizes:
        batch, clusters = clusters[:size], clusters[size:]
        assert len({each["wave"] for each in batch}) == 1
        assert all(len(batch) <= (each["max_clusters"] or size) for each in batch)
    assert clusters == []


def test_a_cluster_waits_for_a_fork_and_soaks_for_a_wave_that_the_run_leaves_out():
    fleet, playing = {"a": 0, "b": 0, "c": 1, "left_out": 2}, dict.fromkeys("cab")
    turns = waves.schedule(fleet, playing, rolling=True, forks=1).turns
    assert [(name, turn.follows, turn.waits, turn.soaks) for name, turn in turns.items()] == [
        ("a", False, False, True),
        ("b", False, True, True),
        ("c", True, True, True),
    ]
    looking = waves.schedule(fleet, playing, rolling=False, forks=1)
    assert (looking.batch_sizes, any(turn.waits or turn.soaks for turn in looking.turns.values())) == ([3], False)


@pytest.mark.parametrize(
    ("outcomes", "budget", "held"),
    [
        (["done", "unchanged", "skipped"], 0, False),
        (["done", "failed"], 0, True),
        (["done", None], 0, True),
        (["refused", "incomplete", "done"], 1, True),
        (["failed", "done", "done", "done"], "25%", False),
        (["failed", "done", "done"], "25%", True),
        (["paused"], 5, True),
        (["held"], 5, True),
    ],
)
def test_the_failure_budget(outcomes, budget, held):
    assert bool(waves.reason_to_hold({f"c{n}": each for n, each in enumerate(outcomes)}, {}, budget)) == held


@pytest.mark.parametrize(
    ("earlier", "own_wave", "budget", "held"),
    [
        ([], ["failed", "open"], 0, True),
        ([], [None, "open"], 0, True),
        ([], ["failed", "open"], 1, False),
        (["failed"], ["refused", "open"], 1, True),
        ([], ["failed", "open", "open", "open"], "25%", False),
        ([], ["failed", "failed", "open", "open"], "25%", True),
        (["failed"], ["open"] * 9, "25%", True),
        (["done"], ["paused", "open"], 0, False),
    ],
)
def test_the_failure_budget_holds_within_a_wave(earlier, own_wave, budget, held):
    before, beside = (
        {f"{key}{n}": each for n, each in enumerate(own)} for key, own in (("a", earlier), ("b", own_wave))
    )
    assert bool(waves.reason_to_hold(before, beside, budget)) == held


@pytest.mark.parametrize(
    ("utc", "is_open"),
    [
        ("2026-01-10T20:59", False),
        ("2026-01-10T21:00", True),
        ("2026-01-11T02:59", True),
        ("2026-01-11T03:00", False),
        ("2026-07-11T20:00", True),
        # The clocks change within these two, which still last six hours.
        ("2026-03-29T02:59", True),
        ("2026-03-29T03:00", False),
        ("2026-10-25T01:59", True),
        ("2026-10-25T02:00", False),
    ],
)
def test_a_window_follows_its_time_zone(utc, is_open):
    now = datetime.fromisoformat(utc).replace(tzinfo=timezone.utc)
    assert (windows.reason_to_pause([NIGHTS], None, now) == "") == is_open


def test_a_closed_window_names_the_next():
    reason = windows.reason_to_pause([NIGHTS], "false", datetime(2026, 1, 7, tzinfo=timezone.utc))
    assert reason.endswith("Sat 2026-01-10 at 22:00 CET.")


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"time_zone": "Berlin"}, "not a time zone"),
        ({"time_zone": "../etc"}, "not a time zone"),
        ({"time_zone": None}, "time_zone: is required"),
        ({"schedule": "at night"}, "five fields"),
        ({"schedule": "0 0 30 2 *"}, "not a cron schedule"),
        ({"duration": "2d"}, "not a duration"),
        ({"duration": "0s"}, "above zero"),
    ],
)
def test_a_bad_window_is_refused(change, fault):
    with pytest.raises(SlipwayError, match=fault):
        as_windows({**NIGHTS, **change}, "slipway_maintenance_windows")


def upgrade(**given):
    situation = running("cp1 w1 w2", version="1.34.3", **given)
    edit(host_of(situation, "cp1").facts, etcd_members=etcd_members("cp1"))
    return decide("upgrade", situation)


def test_nothing_is_disturbed_but_after_a_checkpoint_of_its_own():
    kinds = [step.kind for step in upgrade().steps]
    assert [kind for kind in kinds if kind in ("checkpoint", "snapshot", "drain")] == [
        *("checkpoint", "snapshot"),
        *("checkpoint", "drain") * 3,
    ]


def test_only_the_approved_plan_is_carried_out():
    digest = upgrade().hash
    assert upgrade(planned={"kubernetes": digest}).problems == upgrade(plan_hash=f"abc,{digest}").problems == []
    for other in ({"kubernetes": None}, {"another": digest}):
        assert "Another plan was approved" in upgrade(planned=other).problems[0]


def test_clusters_that_are_alike_have_hashes_of_their_own():
    def digest(name):
        situation = running("cp1 w1", version="1.34.3")
        edit(host_of(situation, "cp1").facts, etcd_members=etcd_members("cp1"))
        situation.name = name
        for host in situation.hosts:
            host.facts.record["cluster"] = name
        return decide("plan", situation).hash

    assert digest("a") != digest("b")


def test_every_bad_value_of_the_windows_is_named_at_once():
    given = [
        {"schedule": "0 25 * * *", "duration": "0s", "time_zone": "Mars/Base"},
        NIGHTS,
        {**NIGHTS, "duration": "x"},
    ]
    with pytest.raises(SlipwayError) as raised:
        as_windows(given, "w")
    named = ("w[0].schedule", "w[0].duration", "w[0].time_zone", "w[2].duration")
    assert [name in line for name, line in zip(named, str(raised.value).splitlines())] == [True] * 4
