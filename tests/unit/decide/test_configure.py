import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.configure import plan_configure
from ansible_collections.slipway.kube.plugins.module_utils._jobs.status import plan_status
from ansible_collections.slipway.kube.plugins.module_utils._model.drift_check import DriftCheck
from hypothesis import given
from hypothesis import strategies as st
from situations import cordon, decide, edit, host_of, node, running, titles, unreachable

HA = "cp1 cp2 cp3 w1 w2 w3 w4"
RULES = [{"path": "/drain", "action": "drain"}, {"path": "/reboot", "action": "reboot"}]


def drift_checked(names, levels, **given):
    situation = running(names, disruption_rules=RULES, **given)
    situation.drift_checked = True
    for name, level in levels.items():
        osc = {"changed": True, "files": [f"/{level}"], "restarted": ["a.service"] * (level == "restart")}
        host_of(situation, name).drift_check = DriftCheck(osc=osc)
    return situation


def plan(situation):
    return plan_configure(situation)


def changed(result):
    return [name for step in result.steps if step.runner == "change" for name in step.hosts]


def test_the_hosts_are_asked_first():
    result = plan(running(HA))
    assert (result.again, result.steps, sorted(result.work)) == (True, [], HA.split())


@given(
    st.dictionaries(st.sampled_from(HA.split()), st.sampled_from(["none", "restart", "drain", "reboot"])),
    st.integers(1, 4),
)
def test_each_node_gets_what_its_change_needs_and_no_more(levels, allowance):
    result = plan(drift_checked(HA, levels, max_unavailable=allowance))
    assert (result.problems, sorted(changed(result))) == ([], sorted(levels))
    cordoned, proven, rebooted = set(), set(), []
    for step in result.steps:
        if step.kind in ("drain", "uncordon"):
            cordoned ^= set(step.names)
            assert len(cordoned) <= (1 if any(name.startswith("cp") for name in cordoned) else allowance)
        elif step.runner == "control_plane":
            proven.add(step.host)
        elif step.runner == "change":
            for name in step.hosts:
                assert (name in cordoned) == (levels[name] in ("drain", "reboot"))
                assert name.startswith("w") or proven >= {"cp1", "cp2", "cp3"} - {name}
            proven.clear()
        elif step.kind == "os_reboot_configured":
            assert set(step.hosts) <= cordoned
            rebooted += step.hosts
    assert (cordoned, sorted(rebooted)) == (set(), sorted(name for name in levels if levels[name] == "reboot"))
    if any(name.startswith("w") for name in levels):
        assert any(
            line.startswith("batch 1 ") and line.endswith(f": {changed(result)[0]} (canary)") for line in result.summary
        )
        assert changed(result)[0].startswith("w")


def test_each_pool_has_a_canary():
    situation = drift_checked(
        "cp1 w1 w2 w3 w4", dict.fromkeys(["w1", "w2", "w3", "w4"], "restart"), max_unavailable="100%"
    )
    for name in ("w3", "w4"):
        situation.live.nodes[name]["metadata"]["labels"]["slipway.kube/pool"] = "b"
        edit(host_of(situation, name).settings, pool="b")
    canaries = [line.split()[4] for line in plan(situation).summary if line.endswith("(canary)")]
    assert sorted(name in ("w3", "w4") for name in canaries) == [False, True]


def test_a_reboot_is_owed_until_the_host_has_booted():
    situation = drift_checked(HA, {})
    host_of(situation, "w2").drift_check = DriftCheck(
        osc={"changed": False, "since_boot": {"files": ["/reboot"], "units": []}}
    )
    result = plan(situation)
    assert ("Reboot w2" in titles(result), changed(result)) == (True, [])


def keys(*names):
    return {"secrets.": [[f"aescbc:v1:{name}", name] for name in names]}


def rotating(**servers):
    situation = drift_checked("cp1 cp2", {})
    for name, (old, new) in servers.items():
        host_of(situation, name).drift_check = DriftCheck(encryption=[keys(*old), keys(*new), keys(*new)])
    return " ".join(plan(situation).problems)


@pytest.mark.parametrize(
    ("servers", "problem"),
    [
        ({"cp1": ("a", "ab")}, ""),
        ({"cp1": ("ab", "ba"), "cp2": ("ab", "ba")}, ""),
        ({"cp1": ("ba", "ba"), "cp2": ("ab", "ba")}, ""),
        ({"cp1": ("ba", "b"), "cp2": ("ba", "b")}, ""),
        ({"cp1": ("ba", "ba"), "cp2": ("a", "ba")}, ""),
        ({"cp1": ("ab", "ba")}, "while those of cp2 are unknown"),
        ({"cp1": ("ab", "ba"), "cp2": ("a", "a")}, "with the key aescbc:v1:b while another cannot read"),
        ({"cp1": ("ba", "b"), "cp2": ("ab", "ab")}, "with the key aescbc:v1:a while another cannot read"),
    ],
)
def test_no_api_server_writes_what_another_cannot_read(servers, problem):
    found = rotating(**servers)
    assert problem in found and bool(found) == bool(problem)


def test_a_sick_control_plane_node_goes_first_or_spares_the_others():
    situation = drift_checked(HA, {"cp1": "restart", "w1": "restart"})
    host_of(situation, "cp3").components["etcd"]["error"] = "refused."
    assert "while cp3 is unhealthy" in plan(situation).problems[0]
    host_of(situation, "cp3").drift_check = host_of(situation, "cp1").drift_check
    assert changed(plan(situation)) == ["cp3", "w1", "cp1"]


def test_nodes_that_are_down_hold_up_no_other():
    situation = drift_checked(HA, {"w1": "restart", "w2": "drain", "w3": "restart"})
    situation.live.nodes.update({name: node(name, "1.33.4", ready="False") for name in ("w1", "w2")})
    unreachable(situation, "w4")
    result = plan(situation)
    assert changed(result) == ["w3", "w1"]
    assert [line[:2] for line in result.shortfalls] == ["w4", "w2"]


def test_a_hand_edit_is_not_erased_unasked():
    situation = drift_checked(HA, {})
    host_of(situation, "cp1").drift_check = DriftCheck(settings={"files": ["/m"], "edited": ["/m"]})
    assert plan(situation).problems[0].endswith("[ManifestEdits]")


def arguments(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def stored_by(result):
    return next((step.config[1:] for step in result.steps if step.runner == "kubeadm"), None)


def test_a_dropped_setting_goes_and_one_made_by_hand_stays():
    situation = drift_checked("cp1 w1", {}, kubeadm_config=[{"kind": "KubeletConfiguration", "podPidsLimit": 9}])
    live = situation.live
    live.configuration["apiServer"] = {"extraArgs": arguments(ours="1", byhand="1"), "certSANs": ["ours", "byhand"]}
    live.kubelet_configuration.update(maxPods=1, evictionHard={"a": "1"}, port=1)
    live.asked_before = {
        "ClusterConfiguration": {"apiServer": {"extraArgs": arguments(ours="1"), "certSANs": ["ours"]}},
        "KubeletConfiguration": {"maxPods": 1, "evictionHard": {"a": "1"}},
    }
    cluster, kubelet = stored_by(plan(situation))
    assert [each["name"] for each in cluster["apiServer"]["extraArgs"]] == ["byhand", "shutdown-send-retry-after"]
    assert cluster["apiServer"]["certSANs"] == ["byhand", "10.0.0.11"]
    assert kubelet.keys() - {"apiVersion", "kind"} == {"port", "podPidsLimit", "cgroupDriver"}

    live.configuration, live.kubelet_configuration = cluster, kubelet
    live.asked_before = plan(situation).steps[-1].asked
    assert plan(situation).steps == []


def test_a_cluster_of_kubeadm_1_30_gets_its_own_format():
    situation = drift_checked("cp1", {}, at="1.30.3")
    situation.live.configuration.update(kind="ClusterConfiguration", apiServer={"extraArgs": {"v": "2"}})
    assert stored_by(plan(situation))[0]["apiServer"]["extraArgs"] == {"v": "2", "shutdown-send-retry-after": "true"}


def test_a_trial_on_some_nodes_stores_nothing():
    situation = drift_checked("cp1 w1", {})
    situation.limited = True
    assert stored_by(plan(situation))
    situation.hosts.pop()
    assert not stored_by(plan(situation))


def test_a_worker_is_not_told_the_control_planes_flags():
    own = {"kind": "ClusterConfiguration", "apiServer": {"extraArgs": arguments(key="hunter2")}}
    work = plan(running("cp1 w1", kubeadm_config=[own])).work
    assert ["hunter2" in json.dumps(work[name]) for name in ("cp1", "w1")] == [True, False]


@pytest.mark.parametrize(
    "change",
    [
        {"networking": {"dnsDomain": "other"}},
        {"etcd": {"local": {"dataDir": "/other"}}},
        {"etcd": {"local": {"extraArgs": [{"name": "data-dir", "value": "/other"}]}}},
        {"etcd": {"local": {"imageTag": "3.6.0"}}},
    ],
)
def test_what_would_cost_data_or_change_a_version_is_refused(change):
    [problem] = plan(running("cp1", kubeadm_config=[{"kind": "ClusterConfiguration", **change}])).problems
    assert "cannot change" in problem


def test_status_shows_drift_and_survives_a_failed_check():
    situation = drift_checked("cp1 w1 w2", {"w1": "drain"})
    host_of(situation, "w2").drift_check = DriftCheck(error="no disk.")
    assert plan_status(situation).summary[-2:] == [
        "w1: has drifted. configure would change /drain (disruption drain).",
        "w2: drift is unknown: no disk.",
    ]


@pytest.mark.parametrize(("setting", "known"), [("after_node", True), ("os_configs", False)])
def test_status_hides_drift_only_for_a_faulty_document_that_bears_on_it(setting, known):
    situation = drift_checked("cp1 w1", {"w1": "drain"})
    situation.unread = {"a typo.": setting}
    assert plan_status(situation).drift == ({"w1": "w1"} if known else None)


def test_the_nodes_of_a_batch_that_need_the_same_are_configured_together():
    levels = {"w1": "drain", "w2": "drain", "w3": "restart", "w4": "drain"}
    steps = plan(drift_checked("cp1 w1 w2 w3 w4", levels, max_unavailable=4)).steps
    assert [step.hosts for step in steps if step.kind == "configure"] == [["w1"], ["w2", "w4"], ["w3"]]


@pytest.mark.parametrize("job", ["configure", "bootstrap"])
def test_a_node_that_has_not_come_back_stops_the_drains_but_no_join(job):
    situation = drift_checked("cp1 w1 w2", {"w2": "drain"}, new="w3")
    cordon(situation, "w1", job)
    unreachable(situation, "w1")
    result = decide(job, situation)
    assert "w1 has not come back" in " ".join(result.problems if job == "configure" else result.shortfalls)
    if job == "bootstrap":
        assert (result.problems, "Join w3" in titles(result), "Drain w2" in titles(result)) == ([], True, False)
