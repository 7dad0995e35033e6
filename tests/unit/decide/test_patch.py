import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base import os_versions
from ansible_collections.slipway.kube.plugins.module_utils._jobs.patch import plan_patch
from ansible_collections.slipway.kube.plugins.module_utils._model.drift_check import DriftCheck
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.base import HostStep
from situations import cordon, decide, host_of, running, titles, unreachable

CURRENT = {"packages": [], "held": [], "versions": ["1592.1"], "runnable": True, "reboot": False, "unfinished": False}
CURRENT["boot_problems"] = []


def in_place(version, **update):
    status = {"inPlaceUpdates": {"osUpdate": update}} if update else {}
    return [{"spec": {"inPlaceUpdates": {"operatingSystemVersion": version}}, "status": status}]


def drift_checked(seen, **given):
    situation = running("cp1 cp2 cp3 w1 w2", **given)
    situation.drift_checked = True
    for host in situation.hosts:
        host.drift_check = DriftCheck(os={**CURRENT, **seen.get(host.name, {})})
    return situation


def started(plan):
    return [name for step in plan.steps if step.kind == "os_start" for name in step.hosts]


def test_a_current_cluster_is_left_alone():
    plan = plan_patch(drift_checked({"w1": {"held": ["kubelet"]}}, os_configs=in_place("v1592.1.0-rc", command="/u")))
    assert (plan.steps, plan.problems) == ([], [])
    assert "leaves kubelet" in plan.warnings[0]


@pytest.mark.parametrize("seen", [{"packages": ["a"]}, {"reboot": True}, {"unfinished": True}])
def test_the_update_and_the_reboot_are_inside_the_drain(seen):
    plan = plan_patch(drift_checked({"cp2": seen}))
    kinds = [getattr(step, "host", step.kind) for step in plan.steps]
    assert " ".join(kinds[kinds.index("drain") : kinds.index("uncordon")]) == (
        "drain cp1 cp3 check_lock os_start os_await_end cp1 cp3 check_lock os_reboot os_confirm await_nodes cp2"
    )


def test_the_node_that_stopped_a_run_goes_first():
    situation = drift_checked({name: {"packages": ["a"]} for name in ("cp1", "w1")})
    cordon(situation, "w2", "patch")
    assert started(plan_patch(situation)) == ["w2", "cp1", "w1"]
    assert "Uncordon w2" in titles(plan_patch(situation))


@pytest.mark.parametrize("job", ["patch", "reboot", "upgrade", "plan"])
@pytest.mark.parametrize(("left_by_it", "selected"), [(True, True), (True, False), (False, True)])
def test_no_other_node_is_drained_while_one_that_the_job_took_out_is_away(job, left_by_it, selected):
    situation = drift_checked({"w2": {"reboot": True}}, version="1.33.5")
    cordon(situation, "w1", job.replace("plan", "upgrade") if left_by_it else "drain")
    unreachable(situation, "w1")
    host_of(situation, "w1").selected = selected
    plan = decide(job, situation)
    assert [each.code for each in plan.problems] == ["BatchUnfinished"] * (left_by_it and selected)
    assert plan.problems or "Uncordon w2" in titles(plan)


def test_the_rest_of_its_batch_is_finished_while_a_node_is_away():
    situation = drift_checked({})
    for name in ("w1", "w2"):
        cordon(situation, name, "patch")
    unreachable(situation, "w1")
    plan = decide("patch", situation)
    assert (plan.problems, "Uncordon w2" in titles(plan)) == ([], True)


def test_a_node_that_was_uncordoned_by_hand_has_come_back():
    situation = drift_checked({"w2": {"reboot": True}})
    cordon(situation, "w1", "patch")
    situation.live.nodes["w1"]["spec"] = {}
    unreachable(situation, "w1")
    assert decide("patch", situation).problems == []


def test_a_cordon_that_another_job_left_counts_against_the_allowance():
    situation = running("cp1 w1 w2 w3 w4 w5 w6", max_unavailable=3)
    situation.drift_checked = True
    for host in situation.hosts:
        host.drift_check = DriftCheck(os={**CURRENT, "reboot": True})
    cordon(situation, "w1", "upgrade")
    batches = [step.hosts.keys() for step in plan_patch(situation).steps if step.kind == "os_start"]
    assert max(len(batch | {"w1"}) for batch in batches) == 3


def test_a_control_plane_host_that_has_not_joined_need_not_stand_in():
    situation = drift_checked({"cp1": {"reboot": True}}, new="cp4")
    assert {step.host for step in plan_patch(situation).steps if isinstance(step, HostStep)} == {"cp1", "cp2", "cp3"}


def test_a_pod_that_a_drain_would_lose_blocks():
    situation = drift_checked({"w1": {"reboot": True}})
    situation.live.pods = [{"metadata": {"name": "p", "namespace": "n"}, "spec": {"nodeName": "w1", "containers": []}}]
    assert "slipway_evict_bare_pods" in plan_patch(situation).problems[0]


@pytest.mark.parametrize(
    ("configs", "message"),
    [
        (in_place("1500.9", command="/u"), "would be a downgrade"),
        (in_place("1600"), "no status.inPlaceUpdates.osUpdate"),
        (in_place("", command="/u"), "operatingSystemVersion: must be a version"),
        (in_place(1600.1, command="/u"), "operatingSystemVersion: must be text"),
        (in_place("1600", comand="/u"), "Did you mean command?"),
    ],
)
def test_an_update_that_cannot_work_is_refused(configs, message):
    situation = drift_checked({}, os_configs=configs)
    assert message in " ".join(plan_patch(situation).problems)
    assert host_of(situation, "w1").settings.os_configs == configs


@pytest.mark.parametrize(
    ("release", "version"),
    [
        ('PRETTY_NAME="Garden Linux 1592.1"\nVERSION_ID=1592', "1592.1.0"),
        ('PRETTY_NAME="Ubuntu 24.04.1 LTS"\nVERSION_ID="24.04"', "24.04"),
        ('PRETTY_NAME="SUSE Linux Enterprise Server 15 SP5"\nVERSION_ID="15.5"', "15.5"),
    ],
)
def test_either_field_may_hold_the_version(release, version):
    assert os_versions.is_running(version, os_versions.running(release))
    assert not os_versions.is_running(version + "1", os_versions.running(release))


def test_a_host_that_would_boot_into_trouble_is_not_drained():
    trouble = {"boot_problems": ["would boot with swap on."]}
    assert plan_patch(drift_checked({"w1": {**trouble, "packages": ["a"]}})).problems == [
        "w1: would boot with swap on."
    ]
    assert plan_patch(drift_checked({"w1": trouble, "w2": {"packages": ["a"]}})).problems == []
