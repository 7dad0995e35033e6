import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._model.drift_check import DriftCheck
from ansible_collections.slipway.kube.plugins.module_utils._model.node_objects import why_kept_out
from situations import cordon, decide, edit, host_of, kinds, running


def naming(name, **given):
    situation = running("cp1 w1 w2", nodes=name, **given)
    for host in situation.hosts:
        host.selected = host.name in name
    return situation


def keep_out(situation, name, job="drain"):
    cordon(situation, name, job)
    record = {"format": 1, "by": "me", "since": "2026-01-01T00:00:00Z", "reason": "disk"}
    situation.live.nodes[name]["metadata"]["annotations"]["slipway.kube/maintenance"] = json.dumps(record)
    return situation


@pytest.mark.parametrize("job", ["drain", "uncordon"])
def test_without_names_nothing_is_meant(job):
    assert "slipway_nodes is not set" in decide(job, running("cp1 w1")).problems[0]


def test_nodes_are_drained_together_and_recorded_last():
    plan = decide("drain", naming("w1,w2", reason="disk"))
    assert (plan.problems, plan.steps[0].names, plan.steps[-1].kind) == ([], ["w1", "w2"], "keep_out")
    assert "uncordon" not in kinds(plan)


@pytest.mark.parametrize(("reason", "steps"), [(None, []), ("disk", []), ("fan", ["keep_out"])])
def test_a_second_drain_changes_only_the_reason(reason, steps):
    assert kinds(decide("drain", keep_out(naming("w1", reason=reason), "w1"))) == steps


def test_an_old_record_does_not_pass_for_a_drain():
    situation = keep_out(naming("w1", evict_bare_pods=True), "w1")
    situation.live.pods = [{"metadata": {"name": "a", "namespace": "a"}, "spec": {"nodeName": "w1"}, "status": {}}]
    assert "drain" in kinds(decide("drain", situation))


def test_a_node_in_maintenance_is_not_rebooted_unasked():
    plan = decide("reboot", keep_out(booted(), "w1"))
    assert (sorted(ended(plan)), "in maintenance" in plan.shortfalls[0]) == (["cp1", "w2"], True)


def test_a_killed_drain_is_finished():
    cordon(situation := naming("w1"), "w1", "drain")
    assert (kinds(decide("drain", situation))[0], "unfinished" in why_kept_out(situation.live.nodes["w1"])) == (
        "drain",
        True,
    )


@pytest.mark.parametrize("job", ["drain", "uncordon"])
def test_another_jobs_cordon_is_not_taken(job):
    cordon(situation := naming("w1"), "w1", "upgrade")
    assert "left cordoned by upgrade" in decide(job, situation).problems[0]


def test_a_record_counts_only_while_its_cordon_lasts():
    node = keep_out(naming("w1"), "w1").live.nodes["w1"]
    assert why_kept_out(node) == "in maintenance since 2026-01-01T00:00:00Z, by me: disk"
    assert (
        why_kept_out({**node, "spec": {}}) == why_kept_out(keep_out(naming("w1"), "w1", "patch").live.nodes["w1"]) == ""
    )


def booted(**record):
    situation = running("cp1 w1 w2")
    situation.drift_checked, situation.live.reboots = True, record
    for host in situation.hosts:
        situation.live.nodes[host.name]["status"]["nodeInfo"]["bootID"] = "now"
        host.drift_check = DriftCheck(os={"boot_problems": []})
    return situation


def ended(plan):
    return {
        name: told["boot"] for step in plan.steps if step.kind == "os_reboot_once" for name, told in step.hosts.items()
    }


def test_every_node_reboots_and_the_record_spans_the_run():
    plan = decide("reboot", booted())
    assert (plan.problems, ended(plan)) == ([], dict.fromkeys(("cp1", "w1", "w2"), "now"))
    assert (plan.steps[0].boots, plan.steps[-1].boots) == (ended(plan), {})


def test_a_rerun_skips_the_nodes_that_are_done_and_finishes_the_one_that_was_begun():
    cordon(situation := booted(cp1="now", w1="old", w2="old"), "w2", "reboot")
    assert ended(decide("reboot", situation)) == {"w2": "old", "cp1": "now"}


def test_a_narrowed_run_keeps_the_others_record():
    situation = booted(w1="old", w2="now")
    host_of(situation, "w1").selected = False
    assert decide("reboot", situation).steps[-1].boots == {"w1": "old"}


def test_a_node_that_would_not_come_back_blocks_it():
    host_of(situation := booted(), "w1").drift_check = DriftCheck(os={"boot_problems": ["would boot into swap."]})
    assert "would boot into swap" in decide("reboot", situation).problems[0]


@pytest.mark.parametrize("consent", [False, True])
def test_a_skipped_pods_emptydir_needs_consent_before_a_reboot(consent):
    situation = booted()
    edit(situation.settings, evict_emptydir_pods=consent)
    metadata = {"name": "a", "namespace": "a", "labels": {"cluster.x-k8s.io/drain": "skip"}}
    spec = {"nodeName": "w1", "volumes": [{"name": "a", "emptyDir": {}}]}
    situation.live.pods = [{"metadata": metadata, "spec": spec, "status": {}}]
    assert ["emptyDir" in each for each in decide("reboot", situation).problems] == [True] * (not consent)
