import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.upgrade.planner import plan_upgrade
from ansible_collections.slipway.kube.plugins.module_utils._model.cluster import ShutGate
from ansible_collections.slipway.kube.plugins.module_utils._model.host import MachinePool
from ansible_collections.slipway.kube.plugins.module_utils._settings.pools import as_pools
from hypothesis import given
from hypothesis import strategies as st
from situations import KUBERNETES, cordon, edit, etcd_members, host_of, running, titles, unreachable

PATCHES = {"1.31": "1.31.4", "1.32": "1.32.3", "1.33": "1.33.4", "1.34": "1.34.3"}
HA = "cp1 cp2 cp3 w1 w2"


def plan(situation):
    return plan_upgrade(situation)


def kubeadm_runs(result):
    runs = (each for step in result.steps for each in (step, *step.parts) if each.runner == "kubeadm")
    return [(step.host, step.command, step.version) for step in runs]


@given(st.sampled_from(sorted(PATCHES.values())), st.sampled_from(["cp1 w1", HA, "cp1 w1 w2 w3"]))
def test_every_node_runs_every_minor_and_is_drained_once(start, names):
    result = plan(running(names, at=start, version="1.34.3", versions=PATCHES))
    ahead = [version for version in PATCHES.values() if version > start]
    assert result.problems == []
    for name in names.split():
        assert [version for host, _command, version in kubeadm_runs(result) if host == name] == ahead
        drains = [step for step in result.steps if step.kind == "drain" and name in step.names]
        assert len(drains) == bool(ahead)
        staged = {(each["name"], each["version"]) for each in result.work.get(name, {}).get("downloads", [])}
        assert staged >= {("kubeadm", version) for version in ahead}
    assert [version for _host, command, version in kubeadm_runs(result) if command == "upgrade_apply"] == ahead
    assert sum(step.runner == "snapshot" for step in result.steps) == len(ahead)


def test_workers_migrate_side_by_side_after_a_canary():
    steps = plan(running(" ".join(["cp1", *(f"w{number}" for number in range(24))]), version="1.34.3")).steps
    groups = [step.parts or [step] for step in steps if step.kind in ("kubeadm_upgrade_node", "migrate")]
    assert list(map(len, groups)) == [1, 20, 3]


def test_kube_proxy_gets_its_cpu_request_before_the_drains_even_in_a_resumed_run():
    fresh, resumed = running(HA, version="1.34.3"), running(HA, at="1.34.3", version="1.34.3")
    resumed.live.route = ["1.34.3"]
    cordon(resumed, "w1", "upgrade")
    for situation in (fresh, resumed):
        kinds = [step.kind for step in plan(situation).steps]
        assert kinds.index("request_proxy_cpu") < kinds.index("await_addons") < kinds.index("drain")


def test_the_first_control_plane_under_a_new_kubelet_awaits_its_verdict():
    steps = plan(running(HA, version="1.34.3")).steps
    assert [each.probes_suffice for each in steps if getattr(each, "new_kubelet", False)] == [False, True, True]


def test_the_other_members_are_proven_before_each_one_stops():
    proven = set()
    for step in plan(running(HA, version="1.34.3")).steps:
        if step.runner == "control_plane":
            proven.add(step.host)
        stopped = {step.host} if step.runner == "kubeadm" else set(getattr(step, "hosts", ()))
        if members := stopped & {"cp1", "cp2", "cp3"}:
            assert proven >= {"cp1", "cp2", "cp3"} - members
            proven.clear()


def test_an_interrupted_node_is_finished_first_though_it_is_unhealthy():
    situation = running(HA, version="1.34.3")
    situation.live.configuration["kubernetesVersion"] = "v1.34.3"
    first, second = host_of(situation, "cp1"), host_of(situation, "cp3")
    edit(first.facts, migrated="1.34.3")
    for component in KUBERNETES:
        first.components[component]["version"] = "1.34.3"
    edit(second.facts, unfinished="upgrade", attempted="1.34.3")
    second.components["kube-apiserver"] = {"version": None, "error": "refused."}
    assert kubeadm_runs(plan(situation))[:2] == [("cp3", "upgrade_node", "1.34.3"), ("cp2", "upgrade_node", "1.34.3")]


def test_add_ons_that_were_left_behind_are_finished():
    situation = running("cp1", at="1.34.3", version="1.34.3")
    situation.live.kube_proxy = "1.33.4"
    assert kubeadm_runs(plan(situation)) == [("cp1", "upgrade_apply", "1.34.3")]


@pytest.mark.parametrize("tag", ["latest", "1.34", "1.34.3_vendor.1"])
def test_a_kube_proxy_tag_that_is_no_version_stops_no_upgrade(tag):
    situation = running("cp1", version="1.34.3")
    situation.live.kube_proxy = tag
    assert kubeadm_runs(plan(situation)) == [("cp1", "upgrade_apply", "1.34.3")]


def test_a_new_runtime_alone_takes_a_drain():
    situation = running("cp1 w1", version="1.33.4")
    host_of(situation, "w1").record["versions"]["runc"] = "1.1.15"
    assert [title for title in titles(plan(situation)) if title.startswith("Drain")] == ["Drain batch 1 of 1: w1"]


def test_an_unreachable_worker_is_skipped_and_fails_the_run():
    situation = running(HA, version="1.34.3")
    unreachable(situation, "w1")
    result = plan(situation)
    assert (result.problems, "w1" in result.work) == ([], False)
    assert result.shortfalls[0].startswith("w1 is Unreachable")


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"kubelet_flags": {"/etc/default/kubelet": ["cloud-config"]}}, "reject --cloud-config"),
        (
            {"removed_apis": {"flowschemas in flowcontrol/v1beta3": "1.34"}},
            "flowschemas in flowcontrol/v1beta3 is gone",
        ),
        ({"edited_manifests": ["etcd.yaml"]}, "hand edits to etcd.yaml"),
        ({"missing_images": ["r.test/kube-proxy:v1.34.3"]}, "no registry has r.test/kube-proxy:v1.34.3"),
        ({"damaged_manifests": ["/etcd.yaml"]}, "/etcd.yaml cannot be read as a Pod"),
        ({"etcd_tag": "3.5.16"}, "etcd 3.5.16 cannot move to 3.6"),
        ({"etcd_members": etcd_members("cp1 cp2 cp3 cp9")}, "etcd has the member cp9"),
        ({"free_mib": {"/opt": 5, "/var/lib": 9000}}, "/opt has 5 MiB free"),
        ({"mirror": {"versions": ["1.34.3"], "problems": ["the mirror lacks it"]}}, "cp2: the mirror lacks it"),
        (
            {"components": {name: {"version": "1.33.4", "error": "503."} for name in ("etcd", *KUBERNETES)}},
            "etcd: 503.",
        ),
    ],
)
def test_blockers_from_the_hosts(facts, cause):
    situation = running(HA, version="1.34.3")
    edit(host_of(situation, "cp2").facts, **facts)
    result = plan(situation)
    assert cause in "\n".join(result.problems)
    assert (result.steps, result.work) == ([], {})


def test_what_kubeadm_strips_or_a_later_release_removes_does_not_block():
    situation = running("cp1", at="1.34.3", version="1.35.0")
    edit(situation.hosts[0].facts, kubelet_flags={"/var/lib/kubelet/kubeadm-flags.env": ["pod-infra-container-image"]})
    edit(situation.hosts[0].facts, removed_apis={"ipaddresses in networking.k8s.io/v1beta1": "1.37"})
    assert plan(situation).problems == []


def test_an_unreachable_control_plane_host_blocks():
    situation = running(HA, version="1.34.3")
    unreachable(situation, "cp3")
    assert "cp3" in plan(situation).problems[0]


def test_only_the_approved_plan_is_carried_out():
    approved = plan(running(HA, version="1.34.3")).summary[-1].removeprefix("Plan hash: ")
    assert plan(running(HA, version="1.34.3", plan_hash=approved)).problems == []
    assert "the plan is now" in plan(running(f"{HA} w3", version="1.34.3", plan_hash=approved)).problems[0]
    assert "the plan is now" in plan(running(HA, version="1.34.0", plan_hash=approved)).problems[0]


def test_a_limit_that_splits_the_control_plane_is_refused_by_name():
    situation = running(HA, version="1.34.3")
    outside = host_of(situation, "cp2")
    outside.selected = False
    edit(outside.facts, kubelet_flags={})
    assert "leaves out cp2" in plan(situation).problems[0]


def test_the_runtime_is_part_of_the_plan():
    situation = running("cp1", version="1.34.3", runc_version="1.4.9")
    situation.hosts[0].record["versions"]["runc"] = "1.4.0"
    *_steps, change, digest = plan(situation).summary
    assert change == "cp1: runc goes from 1.4.0 to 1.4.9, within the drain"
    assert digest != plan(running("cp1", version="1.34.3")).summary[-1]
    situation.hosts[0].record["versions"]["runc"] = "1.5.0"
    assert "runc would go back" in plan(situation).problems[0]


def test_an_interrupted_switch_goes_back_to_the_kubelet_that_last_worked():
    situation = running("cp1 w1", at="1.34.3", version="1.34.3")
    situation.live.nodes["w1"]["status"]["nodeInfo"]["kubeletVersion"] = "v1.33.4"
    (switch,) = (step.configurations["w1"] for step in plan(situation).steps if step.runner == "switch")
    assert (switch["old"]["version"], switch["new"]["version"]) == ("1.33.4", "1.34.3")


def test_cgroup_v1_is_judged_by_what_the_kubelet_will_get():
    allowed = {"kind": "KubeletConfiguration", "failCgroupV1": False}
    situation = running("cp1", at="1.34.3", version="1.35.0", kubeadm_config=[allowed])
    edit(situation.hosts[0].facts, cgroup=1)
    assert "cgroup v1" in plan(situation).problems[0]
    situation.live.kubelet_configuration = allowed
    assert plan(situation).problems == []


def test_a_single_control_plane_changes_its_kubelet_last():
    batches = [title for title in titles(plan(running("cp1 w1", version="1.34.3"))) if title.startswith("Drain")]
    assert batches == ["Drain batch 1 of 2: w1", "Drain batch 2 of 2: cp1"]


def plan_hash(situation):
    return plan(situation).summary[-1].removeprefix("Plan hash: ")


def test_an_approval_covers_only_its_own_scope():
    whole, first, second = (running(HA, version="1.34.3") for _each in range(3))
    host_of(first, "w1").selected = host_of(second, "w2").selected = False
    hashes = [*map(plan_hash, (whole, first, second, running(HA, version="1.34.3", control_plane_only=True)))]
    assert len(set(hashes)) == 4
    refusals = [bool(plan(running(HA, version="1.34.3", plan_hash=each)).problems) for each in hashes]
    assert refusals == [False, True, True, True]


def test_a_gate_that_can_never_open_blocks_and_one_that_is_shut_warns():
    situation = running(HA, version="1.34.3", after_node="/hook.yml")
    situation.live.shut_gates = [ShutGate("never", for_good=True), ShutGate("not yet", for_good=False)]
    result = plan(situation)
    assert (result.problems, result.warnings[-1]) == (["slipway_gates: never."], "slipway_gates: not yet.")
    assert "slipway_after_node runs /hook.yml" in result.summary[-2]


def test_a_run_that_only_settles_the_control_plane_fails_while_a_worker_is_behind():
    situation = running(HA, at="1.34.3", version="1.34.3")
    names = ["cp1", "cp2", "cp3"]
    [spec] = as_pools({"name": "core", "size": 3, "provider": "any", "role": "control_plane", "adopt": names}, "")
    situation.pools = [MachinePool(spec, situation.settings, {name: {"name": name} for name in names})]
    situation.live.nodes["cp3"]["metadata"]["annotations"]["slipway.kube/machine"] = '{"leaving": true}'
    assert plan(situation).shortfalls == []
    situation.live.nodes["w1"]["status"]["nodeInfo"]["kubeletVersion"] = "v1.33.4"
    assert plan(situation).shortfalls == ["w1 has yet to reach 1.34.3. Run slipway.kube.upgrade again."]


@pytest.mark.parametrize("flag", ["storage-driver-db", "containerd-namespace"])
def test_a_flag_of_cadvisors_blocks_the_kubelet_that_rejects_it(flag):
    situation = running("cp1", at="1.36.1", version="1.37.0")
    edit(situation.hosts[0].facts, kubelet_flags={"/etc/default/kubelet": [flag]})
    assert f"reject --{flag}" in "".join(plan_upgrade(situation).problems)


def test_a_distributions_runtime_is_updated_inside_the_drain():
    situation = running("cp1 w1", version="1.33.4")
    host = host_of(situation, "w1")
    host.record.update(runtime_source="distribution", versions={"kubeadm": "1.33.4", "kubelet": "1.33.4"})
    assert plan(situation).steps == []
    edit(host.facts, runtime_updates={"containerd": "2.3.6~ds1-2"})
    approved = plan(situation).hash
    edit(host.facts, runtime_updates={"containerd": "1:2.4.0-1"})
    assert plan(situation).hash != approved
    kinds = [step.kind for step in plan(situation).steps]
    order = ["drain", "os_update_runtime", "switch", "uncordon"]
    assert [kind for kind in kinds if kind in order] == order


def test_an_unreachable_worker_that_still_has_the_upgrades_cordon_fails_the_run():
    situation = running(HA, version="1.33.4")
    cordon(situation, "w2", "upgrade")
    unreachable(situation, "w2")
    assert "w2 is Unreachable" in plan(situation).shortfalls[0]
