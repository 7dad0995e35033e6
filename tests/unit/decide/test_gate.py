"""Operators' mistakes, through the gate. And that it stops a planner which forgets a rule."""

import copy
import hashlib

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._health.assessment import policies
from ansible_collections.slipway.kube.plugins.module_utils._jobs.table import JOBS
from ansible_collections.slipway.kube.plugins.module_utils._kube.workloads.local_volumes import as_local
from ansible_collections.slipway.kube.plugins.module_utils._model.cluster import Watch
from ansible_collections.slipway.kube.plugins.module_utils._model.drift_check import DriftCheck
from ansible_collections.slipway.kube.plugins.module_utils._model.facts import HostFacts
from ansible_collections.slipway.kube.plugins.module_utils._model.host import Access, Host
from ansible_collections.slipway.kube.plugins.module_utils._model.plan import Plan
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.hosts import OsReboot
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.kubeadm import KubeadmUpgradeApply
from ansible_collections.slipway.kube.plugins.module_utils._rollout import gate, sequence, steps
from ansible_collections.slipway.kube.plugins.module_utils._rollout.takeover import wait_for_leftovers
from hypothesis import given
from hypothesis import strategies as st
from situations import cordon, decide, edit, empty, etcd_members, host_of, node, running, titles, unreachable

CONTAINERD = {"osc": {"changed": True, "files": ["/etc/containerd/config.toml"], "restarted": ["containerd.service"]}}
UNIT = {"osc": {"changed": True, "restarted": ["mine.service"]}}
REBOOT = {
    "os": {
        "packages": [],
        "held": [],
        "versions": ["13"],
        "runnable": True,
        "reboot": True,
        "unfinished": False,
        "boot_problems": [],
    }
}


def refusal(job, situation):
    return "\n".join(decide(job, situation).problems)


def erased(plan):
    assert plan.problems == []
    at_once = [name for name, work in plan.work.items() if work["mode"] == "reset"]
    return [*at_once, *(step.host for step in plan.steps if step.runner == "reset")]


def drift_checked(names, drift, hosts=None, **given):
    situation = running(names, **given)
    situation.drift_checked = True
    for host in situation.hosts:
        host.drift_check = DriftCheck(**(drift if hosts is None or host.name in hosts else {}))
    return situation


def drop(situation, name):
    situation.hosts.remove(host_of(situation, name))


def pod(on, cpu="0"):
    owner = {"kind": "ReplicaSet", "name": "app", "controller": True}
    spec = {"nodeName": on, "containers": [{"resources": {"requests": {"cpu": cpu}}}]}
    return {"metadata": {"namespace": "n", "name": "app", "ownerReferences": [owner]}, "spec": spec}


def volume(source, key="kubernetes.io/hostname", value="w1", phase="Bound"):
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]
    spec = {
        source: {},
        "claimRef": {"namespace": "n", "name": "db"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
    }
    return {"metadata": {"name": "disk"}, "spec": spec, "status": {"phase": phase}}


@pytest.mark.parametrize("job", ["remove_node", "reset"])
@pytest.mark.parametrize("node_is_left", [True, False])
def test_a_host_at_anothers_old_address_is_not_erased(job, node_is_left):
    situation = running("cp1 w2 w3", nodes="w2", confirm="kubernetes")
    host_of(situation, "w2").facts = host_of(situation, "w3").facts
    drop(situation, "w3")
    if not node_is_left:
        del situation.live.nodes["w2"]
    assert "the Node w3" in refusal(job, situation)


def test_no_other_job_takes_it_for_the_host_either():
    situation = drift_checked("cp1 w2 w3", REBOOT)
    host_of(situation, "w2").facts = host_of(situation, "w3").facts
    drop(situation, "w3")
    plan = decide("patch", situation)
    assert not any("w2" in title or "w3" in title for title in titles(plan))
    assert "the Node w3 answers at 10.0.0.102" in plan.shortfalls[0]


@pytest.mark.parametrize(("presented", "named"), [("w1.example.com", "w1"), ("ip-10-0-0-101", "ip-10-0-0-101")])
def test_a_node_with_another_name_than_its_host_can_be_removed(presented, named):
    situation = running("cp1 w1", nodes=named)
    edit(host_of(situation, "w1").facts, node_name=presented)
    situation.live.nodes[presented] = situation.live.nodes.pop("w1")
    plan = decide("remove_node", situation)
    assert erased(plan) == ["w1"]
    [proof] = (step.proof for step in plan.steps if step.runner == "reset")
    assert proof == {"ca": "ours", "node_name": presented, "orphan": False}


@pytest.mark.parametrize("control_plane", ["bare", "unreachable"])
def test_a_worker_of_another_cluster_is_not_taken_for_an_orphan(control_plane):
    situation = running("cp1 w1", confirm="kubernetes")
    situation.live = None
    situation.hosts[0] = empty("cp1", confirm="kubernetes").hosts[0]
    if control_plane == "unreachable":
        unreachable(situation, "cp1")
    assert decide("reset", copy.deepcopy(situation)).work["w1"]["proof"]["orphan"]
    edit(host_of(situation, "w1").facts, api_servers=["10.9.9.9"])
    assert "is a node of the cluster at 10.9.9.9" in refusal("reset", situation)


def test_a_kubeconfig_that_no_host_confirms_erases_nothing():
    situation = running("cp1 w1 w2", nodes="w1", kubeconfig="other.conf")
    for name in ("cp1", "w1"):
        unreachable(situation, name)
    assert refusal("remove_node", copy.deepcopy(situation)) == ""
    unreachable(situation, "w2")
    assert "may be another cluster's" in refusal("remove_node", situation)


def test_it_cuts_no_power_either():
    situation = running("cp1 w1 w2", kubeconfig="other.conf", fence="fence.yml")
    situation.live.watches = [Watch(policy) for policy in policies(situation.settings)]
    situation.live.nodes["w1"] = node("w1", "1.33.4", ready="Unknown")
    for host in situation.hosts:
        unreachable(situation, host.name)
    assert "may be another cluster's" in refusal("remediate", situation)


@given(
    st.lists(st.sampled_from(["w1", "w2", "w3"]), min_size=1, unique=True), st.sampled_from(["reset", "remove_node"])
)
def test_exactly_the_named_hosts_are_erased(names, job):
    assert sorted(erased(decide(job, running("cp1 w1 w2 w3", nodes=names, confirm="kubernetes")))) == sorted(names)


@pytest.mark.parametrize(("job", "drift"), [("patch", REBOOT), ("bootstrap", CONTAINERD), ("configure", CONTAINERD)])
def test_slipway_nodes_narrows_a_rollout(job, drift):
    plan = decide(job, drift_checked("cp1 w1 w2", drift, nodes="w2"))
    assert [step.names for step in plan.steps if step.kind == "drain"] == [["w2"]]
    assert "none named w9" in refusal(job, drift_checked("cp1 w1", drift, nodes="w9"))


def test_control_plane_only_narrows_a_job_or_is_refused():
    plan = decide("patch", drift_checked("cp1 w1", REBOOT, control_plane_only=True))
    assert [step.names for step in plan.steps if step.kind == "drain"] == [["cp1"]]
    assert "cannot keep to" in refusal("reset", running("cp1 w1", confirm="kubernetes", control_plane_only=True))


def test_the_control_plane_is_erased_last():
    plan = decide("reset", running("cp1 w1", confirm="kubernetes"))
    assert (list(plan.work), titles(plan)) == (["w1"], ["Reset cp1"])


def test_a_worker_that_is_not_ready_is_drained_with_consent_before_its_reset():
    situation = running("cp1 w1", confirm="kubernetes", nodes="w1")
    situation.live.nodes["w1"] = node("w1", "1.33.4", ready="Unknown")
    assert "Drain w1" in titles(decide("reset", copy.deepcopy(situation)))
    situation.live.pods.append({"metadata": {"namespace": "n", "name": "bare"}, "spec": {"nodeName": "w1"}})
    assert "n/bare on w1 has no controller" in refusal("reset", situation)


@pytest.mark.parametrize("job", ["remove_node", "reset"])
@pytest.mark.parametrize("consent", [False, True])
def test_a_local_volume_needs_consent(job, consent):
    situation = running("cp1 w1", nodes="w1", confirm="kubernetes", abandon_local_volumes=consent)
    situation.live.nodes["w1"]["metadata"]["labels"]["kubernetes.io/hostname"] = "w1"
    situation.live.local_volumes = [as_local(volume("local"))]
    assert ("disk, of the claim n/db, has its data on w1" in refusal(job, situation)) != consent


def test_a_local_volume_outlives_its_node():
    situation = running("cp1 w1", nodes="w1")
    del situation.live.nodes["w1"]
    situation.live.local_volumes = [as_local(volume("csi", "topology.topolvm.io/node"))]
    assert "has its data on w1" in refusal("remove_node", situation)


def test_which_volumes_are_local():
    assert as_local(volume("csi", "topology.topolvm.io/node"))
    assert as_local(volume("hostPath"))
    assert not as_local(volume("csi", "topology.ebs.csi.aws.com/zone"))
    assert not as_local(volume("local", phase="Available"))


@pytest.mark.parametrize(
    ("names", "consent", "refused"), [("w1", False, False), ("w1,w2", False, True), ("w1,w2", True, False)]
)
def test_pods_that_fit_nowhere_need_consent(names, consent, refused):
    situation = running("cp1 w1 w2", nodes=names, evict_unschedulable_pods=consent)
    situation.live.nodes["cp1"]["status"]["allocatable"] = {"cpu": "1"}
    situation.live.pods = [pod("w1", cpu="2")]
    assert ("n/app on w1 would stay Pending" in refusal("remove_node", situation)) == refused


def test_etcd_data_that_was_there_before_is_refused_at_every_try():
    situation = empty("cp1", version="1.33.4")
    edit(situation.hosts[0].facts, foreign_etcd_data=True, unfinished="init")
    assert "/var/lib/etcd holds data that is not this cluster's" in refusal("bootstrap", situation)


@pytest.mark.parametrize("keys", ["in use", "edited"])
def test_a_new_api_server_starts_with_the_keys_of_the_others(keys):
    files = [{"path": "/etc/keys.yaml", "content": {"inline": {"data": keys}}}]
    situation = running("cp1", new="cp2", os_configs=[{"spec": {"files": files}}])
    in_use = {"path": "/etc/keys.yaml", "sha256": hashlib.sha256(b"in use").hexdigest()}
    edit(host_of(situation, "cp1").facts, encryption_file=in_use)
    assert ("cp2: would get another /etc/keys.yaml" in refusal("bootstrap", situation)) == (keys == "edited")


def test_a_first_bootstrap_locks_its_control_plane_hosts():
    assert decide("bootstrap", empty("cp1 cp2 cp3 w1", version="1.33.4")).host_locks == ["cp1", "cp2", "cp3"]


def test_bootstrap_ends_only_once_kube_proxy_runs():
    [wait] = (step for step in decide("bootstrap", running("cp1", new="w1")).steps if step.kind == "await_proxies")
    assert wait.names == ["w1"]


def test_bootstrap_drains_for_a_change_that_needs_it_and_checks_the_node():
    plan = decide("bootstrap", drift_checked("cp1 w1", CONTAINERD, ["w1"]))
    kinds = [step.kind for step in plan.steps]
    assert kinds.index("checkpoint") < kinds.index("drain") < kinds.index("configure") < kinds.index("uncordon")
    assert plan.steps[kinds.index("configure")].checks["check_node"]


def test_a_restart_by_bootstrap_heeds_a_pause_but_no_window():
    window = {"schedule": "0 0 1 1 *", "duration": "1m", "time_zone": "UTC"}
    plan = decide("bootstrap", drift_checked("cp1 w1", UNIT, ["w1"], maintenance_windows=[window]))
    assert [step.windows for step in plan.steps if step.kind == "checkpoint"] == [[]]
    assert "drain" not in [step.kind for step in plan.steps]


@pytest.mark.parametrize(
    ("drift", "held"),
    [
        (CONTAINERD, True),
        ({"osc": {"files": ["/etc/mine.conf"], "restarted": ["mine.service"]}}, True),
        ({"osc": {"files": ["/etc/motd"]}}, True),
        ({"osc": {"stopped": ["mine.service"]}}, True),
        ({"osc": {"enabled": ["mine.service"], "restarted": ["mine.service"]}}, True),
        (
            {
                "osc": {
                    "files": ["/etc/slipway/haproxy.cfg", "/etc/slipway/agent.json"],
                    "restarted": ["slipway-haproxy.service"],
                }
            },
            False,
        ),
        (UNIT, False),
    ],
)
def test_bootstrap_brings_no_edit_to_a_cluster_ahead_of_its_wave(drift, held):
    situation = drift_checked("cp1 w1", drift, ["w1"], new="w2")
    situation.follows = True
    plan = decide("bootstrap", situation)
    assert ("Join w2" in titles(plan), "Configure w1" not in titles(plan)) == (True, held)
    assert ["other clusters go first" in each for each in plan.shortfalls] == [True] * held


def test_a_later_wave_keeps_its_pod_network_and_still_learns_of_an_api_server():
    situation = drift_checked("cp1 w1", {"osc": {"files": ["/etc/motd", "/etc/slipway/haproxy.cfg"]}}, ["w1"])
    situation.follows, situation.live.network_digest = True, "earlier"
    plan = decide("bootstrap", situation)
    assert (titles(plan), len(plan.shortfalls)) == (["Tell w1 of the API servers"], 2)


def test_a_drain_that_is_refused_holds_up_no_join():
    situation = drift_checked("cp1 w1", CONTAINERD, ["w1"], new="w2")
    situation.live.pods.append({"metadata": {"namespace": "n", "name": "bare"}, "spec": {"nodeName": "w1"}})
    plan = decide("bootstrap", situation)
    assert (plan.problems, "Join w2" in titles(plan), "Configure w1" in titles(plan)) == ([], True, False)
    assert "n/bare" in plan.shortfalls[0]


def test_a_refused_drain_holds_up_no_other_nodes_change():
    situation = drift_checked("cp1 w1 w2", UNIT)
    host_of(situation, "w1").drift_check = DriftCheck(**CONTAINERD)
    situation.live.pods.append({"metadata": {"namespace": "n", "name": "bare"}, "spec": {"nodeName": "w1"}})
    assert [each for each in titles(decide("bootstrap", situation)) if "Configure" in each] == [
        "Configure w2",
        "Configure cp1",
    ]


def test_a_control_plane_host_that_rejoins_counts_for_the_drift_that_follows():
    situation = drift_checked("cp1 cp2", UNIT, ["cp1", "cp2"], new="cp3")
    for name in ("cp1", "cp2"):
        edit(host_of(situation, name).facts, etcd_members=etcd_members("cp1 cp2 cp3"))
    plan = decide("bootstrap", situation)
    assert (plan.problems, plan.shortfalls) == ([], [])
    assert "Check that cp3 serves, before stopping cp1" in titles(plan)


def test_each_host_without_a_node_is_proved_before_the_next_is_changed():
    situation = drift_checked("cp1 w1 w2", CONTAINERD, ["w1", "w2"])
    for name in ("w1", "w2"):
        del situation.live.nodes[name]
    order = titles(decide("bootstrap", situation))
    assert order.index("Configure w1") < order.index("Wait until w1 has registered") < order.index("Configure w2")


def test_a_whole_reset_strands_no_worker_that_the_inventory_lacks():
    situation = running("cp1 w1 w2", confirm="kubernetes")
    drop(situation, "w2")
    assert "w2: is a Ready Node that the inventory lacks" in refusal("reset", situation)


def test_a_reset_of_the_control_plane_alone_strands_no_worker():
    situation = running("cp1 w1 w2", confirm="kubernetes", nodes="cp1")
    assert "w1, w2: is Ready, and this run leaves it out" in refusal("reset", copy.deepcopy(situation))
    situation.live = None
    assert "leaves out w1, w2, and the API cannot tell" in refusal("reset", situation)


def test_a_reset_strands_no_worker_that_only_ssh_has_lost():
    situation = running("cp1 w1", confirm="kubernetes")
    unreachable(situation, "w1")
    assert "w1: is Ready, and would keep running" in refusal("reset", situation)


def test_an_upgrade_leaves_a_node_that_patch_left_cordoned():
    situation = running("cp1 w1", version="1.33.4")
    cordon(situation, "w1", "patch")
    assert decide("upgrade", situation).steps == []


@pytest.mark.parametrize("at", ["1.33.4", "1.34.3"])
def test_an_upgrade_is_not_done_while_a_node_outside_the_inventory_is_behind(at):
    situation = running("cp1 w1", at=at, version="1.34.3")
    situation.live.nodes["w9"] = node("w9", "1.33.4")
    assert "w9: stays behind 1.34.3" in decide("upgrade", situation).shortfalls[0]


@pytest.mark.parametrize(("kubelet", "refused"), [("1.33.4", False), ("1.30.2", True)])
def test_an_upgrade_counts_a_host_whose_node_was_deleted(kubelet, refused):
    situation = running("cp1 w1", version="1.34.3")
    del situation.live.nodes["w1"]
    host_of(situation, "w1").record["versions"]["kubelet"] = kubelet
    plan = decide("upgrade", situation)
    assert (bool(plan.problems), "w1: stays behind 1.34.3, since it has no Node" in plan.shortfalls[0]) == (
        refused,
        True,
    )


@pytest.mark.parametrize(
    "edit",
    [
        {"os_configs": [{"spec": {"files": [{"path": "/etc/a", "content": {"inline": {"data": "a"}}}]}}]},
        {"registry_mirrors": {"docker.io": ["https://mirror.example"]}},
        {"proxy": "http://proxy.example:3128"},
    ],
)
def test_the_hash_covers_the_configuration_that_an_upgrade_ships(edit):
    before, after = (decide("plan", running("cp1 w1", version="1.34.3", **each)).hash for each in ({}, edit))
    assert before not in (None, after)


@pytest.mark.parametrize("edit", [{"release_url": "https://other.example"}, {"before_node": "/project/hook.yml"}])
def test_the_hash_covers_where_binaries_come_from_and_the_hooks(edit):
    before, after = (decide("plan", running("cp1 w1", version="1.34.3", **each)).hash for each in ({}, edit))
    assert before not in (None, after)


@pytest.mark.parametrize(("job", "given"), [("upgrade", {"version": "1.33.4"}), ("patch", {}), ("replace", {})])
def test_a_resumed_run_takes_the_hook_that_it_missed(job, given):
    situation = drift_checked("cp1 w1", {}, after_batch="hook.yml", **given)
    situation.live.owed_hooks = {"after_batch": ["w1"]}
    assert [step.batch for step in decide(job, situation).steps if step.runner == "batch_hook"] == [["w1"]]


@pytest.mark.parametrize(("cordoned", "hooks"), [(False, ["out.yml", "in.yml"]), (True, [])])
def test_a_node_that_was_rolled_back_gets_the_hook_that_puts_it_back_in_service(cordoned, hooks):
    given = {"before_node": "out.yml", "after_node": "in.yml"}
    kinds = [step.kind for step in decide("configure", drift_checked("cp1 w1", CONTAINERD, ["w1"], **given)).steps]
    assert kinds.index("owe_hook") < kinds.index("node_hook")
    reverted = drift_checked("cp1 w1", {}, **given)
    reverted.live.owed_hooks = {"after_node": ["w1"]}
    reverted.live.nodes["w1"]["spec"]["unschedulable"] = cordoned
    assert [step.path for step in decide("configure", reverted).steps if step.runner == "node_hook"] == hooks


def test_hooks_that_were_missed_heed_a_pause_and_take_one_node_at_a_time():
    situation = drift_checked("cp1 w1 w2", {}, before_node="out.yml", after_node="in.yml")
    situation.live.owed_hooks = {"after_node": ["w1", "w2"]}
    taken = [(step.kind, getattr(step, "host", None)) for step in decide("configure", situation).steps]
    assert [each for each in taken if each[0] in ("checkpoint", "node_hook")] == [
        each for name in ("w1", "w2") for each in (("checkpoint", None), ("node_hook", name), ("node_hook", name))
    ]


def test_a_hook_is_owed_before_the_change_and_not_run_early():
    situation = drift_checked("cp1 w1", REBOOT, ["w1"], after_batch="hook.yml")
    situation.live.owed_hooks = {"after_batch": ["w1"]}
    kinds = [step.kind for step in decide("patch", situation).steps]
    assert kinds.index("owe_hook") < kinds.index("os_start") < kinds.index("batch_hook")


def test_whoever_takes_over_waits_for_every_host():
    situation = running("cp1 w1")
    situation.bystanders = [Host("w2", situation.settings)]
    assert wait_for_leftovers(situation) is None
    situation.live.stale_lock = True
    waiting = wait_for_leftovers(situation)
    assert (waiting.observe, waiting.await_work) == (["w2", "cp1"], True)
    situation.bystanders[0].facts = HostFacts(was_read=True, busy=["slipway-os-update.service"], waited=True)
    assert "w2: an earlier run's slipway-os-update.service still runs" in wait_for_leftovers(situation).problems[0]


def test_whoever_takes_over_tries_once_more_a_host_that_could_not_be_read():
    situation = running("cp1 w1")
    situation.live.stale_lock = True
    host = host_of(situation, "cp1")
    host.facts, host.access, host.error = HostFacts(), Access.UNREADABLE, "reached, but not read."
    assert wait_for_leftovers(situation).observe == ["cp1"]
    host.facts = HostFacts(waited=True)
    assert wait_for_leftovers(situation) is None


def forgetful_plans():
    situation = running("cp1 cp2 cp3 w1")
    server, worker = host_of(situation, "cp1"), host_of(situation, "w1")
    begin, drain = sequence.checkpoint(situation.settings, "", []), steps.drain([worker], "")
    reboot = OsReboot("", {"w1": {}}, 1)
    yield situation, [begin, reboot], "w1 has not been drained"
    yield situation, [drain, reboot], "no checkpoint"
    yield situation, [begin, drain, steps.uncordon([worker]), begin, reboot], "w1 has not been drained"
    yield (
        situation,
        [begin, KubeadmUpgradeApply("", server.name, "1.34.3", [], None, {}, [])],
        "cp2, cp3 have not shown",
    )
    yield situation, [begin, drain, steps.reset(situation, worker)], "nobody has named w1"
    narrowed = copy.deepcopy(situation)
    host_of(narrowed, "w1").selected = False
    yield narrowed, [begin, drain, reboot], "w1 is not among this run's hosts"


@pytest.mark.parametrize(("situation", "taken", "fault"), list(forgetful_plans()))
def test_a_planner_that_forgets_a_rule_is_stopped(situation, taken, fault):
    assert fault in "\n".join(gate.admit(JOBS["patch"], situation, lambda: Plan(steps=taken)).problems)


def test_members_leave_one_at_a_time_past_the_gate():
    situation = running("cp1 cp2 cp3 cp4 cp5", nodes="cp1,cp2")
    for host in situation.hosts:
        edit(host.facts, etcd_members=etcd_members("cp1 cp2 cp3 cp4 cp5"))
    assert erased(decide("remove_node", situation)) == ["cp1", "cp2"]


@pytest.mark.parametrize("names", ["cp1 w1", "cp1 cp2 cp3 w1"])
@pytest.mark.parametrize(
    "job",
    [
        "adopt",
        "upgrade",
        "plan",
        "configure",
        "patch",
        "reboot",
        "reset",
        "backup",
        "renew_certificates",
        "rotate",
        "defragment",
        "bootstrap",
        "status",
    ],
)
def test_a_job_says_why_it_could_not_read_the_control_plane(job, names):
    situation = running(names, version="1.33.4", backup_dir="/backups", rotate="ca")
    situation.drift_checked = True
    for host in situation.control_planes:
        unreachable(situation, host.name)
        host.error = "Missing sudo password"
    plan = decide(job, situation).as_data()
    lines = plan["warnings"] if job in ("bootstrap", "status") else plan["problems"] + plan["shortfalls"]
    assert any("Missing sudo password" in line for line in lines)
    assert {type(line) for line in lines} == {str}
