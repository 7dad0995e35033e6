from ansible_collections.slipway.kube.plugins.module_utils._decide.remediate import plan_remediate
from hypothesis import given
from hypothesis import strategies as st
from situations import host_of, node, running, titles, unreachable

WORKERS = [f"w{number}" for number in range(1, 10)]


def broken(names, cluster="cp1 w1 w2 w3", service="kubelet", **given):
    situation = running(cluster, **given)
    for name in names:
        situation.live.nodes[name] = node(name, "1.33.4", ready="Unknown")
        host_of(situation, name).facts["services"][service] = "failed"
    return situation


def restarted(plan):
    return [step["host"] for step in plan.steps if step["runner"] == "restart"]


@given(st.sets(st.sampled_from(WORKERS)), st.integers(0, 9))
def test_all_or_nothing_by_the_limit(names, limit):
    plan = plan_remediate(broken(names, " ".join(["cp1", *WORKERS]), max_unhealthy=limit))
    assert restarted(plan) == (sorted(names) if len(names) <= limit else [])


def test_only_what_is_dead_is_restarted():
    assert titles(plan_remediate(broken(["w1"], service="containerd")))[0] == "Restart containerd on w1"


def test_a_node_within_its_timer_is_left():
    plan = plan_remediate(broken(["w1"], unhealthy_after=999999))
    assert plan.steps == []
    assert "w1 is pending" in plan.summary[1]


def test_the_control_plane_needs_its_gate():
    assert restarted(plan_remediate(broken(["cp1"]))) == []
    assert restarted(plan_remediate(broken(["cp1"], remediate_control_plane="true"))) == ["cp1"]


def test_someone_elses_cordon_and_lock_are_respected():
    cordoned, locked = broken(["w1"]), broken(["w1"])
    cordoned.live.nodes["w1"]["spec"]["unschedulable"] = True
    locked.live.lock_holder = "upgrade"
    for situation in (cordoned, locked):
        plan = plan_remediate(situation)
        assert (plan.steps, plan.problems, plan.shortfalls) == ([], [], [])


def test_a_vanished_node_is_noticed():
    situation = running("cp1 w1 w2")
    del situation.live.nodes["w2"]
    assert restarted(plan_remediate(situation)) == ["w2"]


def test_what_cannot_be_repaired_fails_the_run():
    situation = broken(["w1"])
    unreachable(situation, "w1")
    assert plan_remediate(situation).shortfalls
