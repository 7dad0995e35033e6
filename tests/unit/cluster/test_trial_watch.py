"""The watch's decisions over time. Only the lab shows what a real cluster gives it."""

from types import SimpleNamespace

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api.rollout import trial_watch
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._health import trial_signs
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.trial import WatchTrial


@pytest.fixture
def watch(monkeypatch):
    def run(look, takes=0):
        """`look` says what is seen at each second. Returns when the watch of 100 s ended."""
        clock = SimpleNamespace(now=0)

        def ticks(_timeout, pause):
            while True:
                yield
                clock.now += 1

        def slow_look():
            clock.now += takes
            return look(clock.now)

        monkeypatch.setattr(trial_watch, "time", SimpleNamespace(monotonic=lambda: clock.now))
        monkeypatch.setattr(trial_watch.settle, "await_none", lambda *_given: None)
        monkeypatch.setattr(trial_watch, "_Watch", lambda *_given: SimpleNamespace(look=slow_look))
        trial_watch.watch(SimpleNamespace(api=None, ticks=ticks), WatchTrial("", "1.34.3", ["cp1"], 100, [], 30))
        return clock.now

    return run


def test_a_fault_that_passes_is_waited_for_but_later_ones_are_not(watch):
    assert watch(lambda _now: ([], [])) == 100
    assert watch(lambda now: ([], ["w1"] * (90 < now < 110) + [f"w{now}"] * (now > 100))) == 110


def test_a_fault_that_lasts_or_a_shut_gate_ends_the_trial(watch):
    with pytest.raises(SlipwayError, match="After 125 s of 100 s, w1 is not Ready, for 30 s"):
        watch(lambda now: ([], ["w1 is not Ready"] * (now >= 95)))
    with pytest.raises(SlipwayError, match="After 7 s of 100 s, shut"):
        watch(lambda now: (["shut"] * (now == 7), []))


def test_a_lost_server_that_slows_each_look_does_not_put_off_the_verdict(watch):
    with pytest.raises(SlipwayError, match="After 45 s of 100 s, cp3 is not Ready"):
        watch(lambda _now: ([], ["cp3 is not Ready"]), takes=30)


def test_a_container_that_started_again_or_waits_has_restarted():
    first = {"a": ["1"], "b": ["1"], "c": ["1"], "d": ["1"]}
    assert [*trial_signs.restarted(first, {"a": ["1"], "b": ["2"], "c": [""], "d": []})] == [
        "b restarted",
        "c restarted",
    ]


@pytest.mark.parametrize(
    ("kind", "replicas", "status", "short"),
    [
        ("Deployment", 2, {"conditions": [{"type": "Available", "status": "False"}]}, True),
        ("Deployment", 0, {}, False),
        ("StatefulSet", 3, {"readyReplicas": 2}, False),
        ("StatefulSet", 1, {}, True),
        ("DaemonSet", None, {"desiredNumberScheduled": 5, "numberAvailable": 3}, True),
    ],
)
def test_a_workloads_own_rollout_is_no_fault(kind, replicas, status, short):
    assert trial_signs.is_short(kind, {"spec": {"replicas": replicas}, "status": status}) is short
