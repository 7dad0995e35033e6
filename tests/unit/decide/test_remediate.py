import copy
from datetime import timedelta

import pytest
from ansible_collections.slipway.kube.plugins.action.host_info import access_after
from ansible_collections.slipway.kube.plugins.module_utils._health import assessment, ladder, repair_history
from ansible_collections.slipway.kube.plugins.module_utils._health.ladder import Kind
from ansible_collections.slipway.kube.plugins.module_utils._health.repair_history import ANNOTATION, History
from ansible_collections.slipway.kube.plugins.module_utils._jobs.remediate import plan_remediate
from ansible_collections.slipway.kube.plugins.module_utils._kube import quorum
from ansible_collections.slipway.kube.plugins.module_utils._model.cluster import LocalVolume, Watch
from ansible_collections.slipway.kube.plugins.module_utils._model.facts import HostFacts
from ansible_collections.slipway.kube.plugins.module_utils._model.host import Access, MachinePool
from ansible_collections.slipway.kube.plugins.module_utils._settings.pools import as_pools
from hypothesis import given
from hypothesis import strategies as st
from situations import address, edit, etcd_members, host_of, node, running, unreachable

WORKERS = [f"w{number}" for number in range(1, 10)]
HA = "cp1 cp2 cp3 w1 w2"
A_MINUTE_AGO, LONG_AGO = "2025-12-31T23:59:00Z", "2025-12-31T23:30:00Z"


def broken(names, cluster="cp1 w1 w2 w3", checks=None, **given):
    situation = running(cluster, **given)
    situation.live.watches = [Watch(policy) for policy in checks or assessment.policies(situation.settings)]
    for host in situation.control_planes:
        edit(host.facts, etcd_members=etcd_members(" ".join(each.name for each in situation.control_planes)))
    for name in names:
        situation.live.nodes[name] = node(name, "1.33.4", ready="Unknown")
    return situation


def plan(situation):
    return plan_remediate(situation)


def batches(situation):
    return [list(step.hosts) for step in plan(situation).steps if step.runner == "repair"]


def remember(situation, name, **fields):
    situation.live.nodes[name]["metadata"]["annotations"][ANNOTATION] = History(**fields).text()


def move(situation, name="w1", resuming=True):
    found = assessment.assess(situation.live, {name: {}}, situation.settings, situation.now)
    return ladder.next_move(situation, situation.live, found, host_of(situation, name), resuming)


def node_check(name, limit, **labels):
    spec = {"selector": {"matchLabels": labels}, "maxUnhealthy": limit}
    return {
        "apiVersion": "remediation.medik8s.io/v1alpha1",
        "kind": "NodeHealthCheck",
        "metadata": {"name": name},
        "spec": spec,
    }


@given(st.sets(st.sampled_from(WORKERS)), st.integers(0, 9), st.integers(1, 4))
def test_all_or_nothing_by_the_limit_and_never_more_at_once_than_the_cap(names, limit, cap):
    situation = broken(names, " ".join(["cp1", *WORKERS]), max_unhealthy=limit, max_repairs=cap)
    found = batches(situation)
    assert [name for batch in found for name in batch] == (sorted(names) if len(names) <= limit else [])
    assert all(len(batch) <= cap for batch in found)
    events = [step.reason for step in plan(situation).steps if step.runner == "cluster"]
    assert events == ["RemediationRestricted"] * (len(names) > limit)


def test_a_node_under_two_checks_needs_both():
    situation = broken(["w1", "w2"], checks=[node_check("all", 4), node_check("blue", 0, pool="blue")])
    situation.live.nodes["w2"]["metadata"]["labels"]["pool"] = "blue"
    assert batches(situation) == [["w1"]]
    assert "w2 was left alone: Health check blue is over its limit." in plan(situation).warnings


def test_a_node_within_its_timer_is_left():
    result = plan(broken(["w1"], unhealthy_after=86500))
    assert result.steps == []
    assert result.summary[1].startswith("w1 is pending") and result.summary[1].endswith("100 s are left.")


def test_someone_elses_cordon_lock_and_controller_are_respected():
    cordoned, locked, operated = broken(["w1"]), broken(["w1"]), broken(["w1"])
    cordoned.live.nodes["w1"]["spec"]["unschedulable"] = True
    locked.live.lock_holder = "upgrade"
    operated.live.watches[0].operated = True
    for situation in (cordoned, locked, operated):
        result = plan(situation)
        assert (result.steps, result.problems, result.shortfalls) == ([], [], [])


def unobserved(situation):
    for host in situation.hosts:
        host.facts = HostFacts()
    return situation


def test_only_the_hosts_that_matter_are_asked_for():
    assert plan(unobserved(broken([]))).observe == []
    assert plan(unobserved(broken(["w1", "w2", "w3"]))).observe == []
    assert plan(unobserved(broken(["w2"]))).observe == ["cp1", "w2"]


def test_a_vanished_node_is_noticed_but_not_a_host_that_never_joined():
    situation = broken([], new="w4")
    del situation.live.nodes["w2"]
    assert batches(situation) == [["w2"]]


def test_a_cluster_that_cannot_be_read_is_an_error():
    situation = broken([])
    situation.live, situation.api_error = None, "no answer."
    assert plan(situation).problems == ["The API of cluster kubernetes cannot be read: no answer."]


@given(
    st.permutations(list(ladder.REPAIR_STEPS)),
    st.integers(0, 5),
    st.sampled_from(["", *ladder.REPAIR_STEPS]),
    st.data(),
)
def test_a_climb_takes_no_step_twice_and_ends_in_giving_up(steps, length, cured_by, data):
    situation = broken(["w1"], repair_ladder=steps[:length] or "give_up", fence="fence.yml")
    remember(situation, "w1", state="recovered", at=LONG_AGO, attempts=1, cured_by=cured_by)
    host, taken = host_of(situation, "w1"), []
    facts = host.facts
    while True:
        host.facts, host.access, host.error = facts, None, ""
        if not data.draw(st.booleans()):
            unreachable(situation, host.name)
        step = move(situation, resuming=False)
        taken += step.steps
        assert set(step.steps) <= ({"restart", "reboot", "rejoin", "evidence"} if host.facts else {"evidence", "fence"})
        if step.kind is Kind.GIVE_UP:
            break
        if step.kind is Kind.REFUSE:
            assert not (host.facts or taken)
            continue
        assert (step.kind, step.history.attempts) == (Kind.CLIMB, 2)
        done = step.history._replace(tried=(*step.history.tried, step.history.running), running="")
        remember(situation, "w1", **done._asdict())
        situation.now += timedelta(seconds=data.draw(st.integers(0, 9999)))
    assert len(taken) == len(set(taken)) and set(taken) <= set(steps[:length])


def past(state, at, attempts, **more):
    return {"state": state, "at": at, "attempts": attempts, **more}


@pytest.mark.parametrize(
    ("past", "kind", "steps", "attempts"),
    [
        ({}, Kind.CLIMB, ["evidence", "restart"], 1),
        (past("recovered", A_MINUTE_AGO, 1), Kind.LEAVE, [], 1),
        (past("recovered", LONG_AGO, 1, cured_by="restart"), Kind.CLIMB, ["evidence", "reboot"], 2),
        (past("recovered", LONG_AGO, 2, cured_by="reboot"), Kind.CLIMB, ["evidence", "restart"], 3),
        (past("recovered", LONG_AGO, 3), Kind.GIVE_UP, [], 3),
        (past("recovered", "2025-12-31T23:00:00Z", 3), Kind.CLIMB, ["evidence", "restart"], 1),
        (past("repairing", A_MINUTE_AGO, 1, tried=("evidence", "restart")), Kind.CLIMB, [], 1),
        (past("repairing", LONG_AGO, 1, tried=("evidence", "restart")), Kind.CLIMB, ["reboot"], 1),
        (past("repairing", LONG_AGO, 1, tried=("evidence",), running="restart"), Kind.CLIMB, ["restart"], 2),
        (past("repairing", LONG_AGO, 3, running="reboot"), Kind.GIVE_UP, [], 3),
        (past("gave_up", A_MINUTE_AGO, 3), Kind.CLIMB, ["evidence", "restart"], 1),
    ],
)
def test_history_decides_the_next_move(past, kind, steps, attempts):
    situation = broken(["w1"])
    remember(situation, "w1", **past)
    step = move(situation)
    assert (step.kind, list(step.steps), step.history.attempts) == (kind, steps, attempts)


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"format": 2, "state": "repairing", "at": "2025-12-31T23:59:00Z"}', '{"format": 1}']
)
def test_a_history_that_cannot_be_read_stops_only_its_own_node(text):
    situation = broken(["w1", "w2"], max_unhealthy=2)
    situation.live.nodes["w1"]["metadata"]["annotations"][ANNOTATION] = text
    assert batches(situation) == [["w2"]]
    assert ANNOTATION in plan(situation).shortfalls[0]


def test_a_stored_history_opens_whole():
    text = (
        '{"format": 1, "state": "repairing", "at": "2025-12-31T23:59:00Z", "attempts": 2, "tried": ["restart"], '
        '"running": "reboot", "cured_by": "fence", "boot_id": "b", "cordoned": true, "tainted": true, '
        '"vanished": true, "reason": "r"}'
    )
    assert repair_history.parse(text).text() == text


def test_a_repair_in_flight_elsewhere_takes_the_slot():
    situation = broken(["w1", "w2"], max_unhealthy=2)
    remember(situation, "w2", state="repairing", at=LONG_AGO, attempts=1)
    assert batches(situation) == [["w2"], ["w1"]]
    host_of(situation, "w2").selected = False
    assert batches(situation) == []


def test_a_reboot_is_not_over_until_the_boot_has_changed():
    situation = broken([])
    remember(situation, "w1", state="repairing", at=A_MINUTE_AGO, attempts=1, tried=("reboot",), boot_id="old")
    for boot, kind in (("old", Kind.CLIMB), ("new", Kind.CLOSE)):
        situation.live.nodes["w1"]["status"]["nodeInfo"]["bootID"] = boot
        assert move(situation).kind is kind


@pytest.mark.parametrize(
    ("access", "ready", "kind"),
    [
        (access_after("No route to host"), "Unknown", Kind.CLIMB),
        (access_after("No route to host"), "False", Kind.REFUSE),
        (access_after("lab@w1: Permission denied (publickey)."), "Unknown", Kind.REFUSE),
        (access_after("Could not resolve hostname w1"), "Unknown", Kind.REFUSE),
        (Access.UNREADABLE, "Unknown", Kind.REFUSE),
    ],
)
def test_only_a_host_that_gives_no_sign_of_life_is_fenced(access, ready, kind):
    situation = broken([], fence="fence.yml")
    situation.live.nodes["w1"] = node("w1", "1.33.4", ready=ready)
    unreachable(situation, "w1")
    host_of(situation, "w1").access = access
    step = move(situation)
    assert (step.kind, "fence" in step.steps) == (kind, kind is Kind.CLIMB)


def test_a_silent_host_is_given_up_only_once_its_repair_has_begun():
    situation = broken(["w1"])
    host = host_of(situation, "w1")
    facts = host.facts
    unreachable(situation, host.name)
    assert plan(situation).steps == []
    assert plan(situation).shortfalls == [
        "w1 is not repaired: a run will try once it answers. It is unreachable. slipway_fence could cut its power."
    ]
    host.facts, host.access, host.error = facts, None, ""
    assert move(situation).steps == ["evidence", "restart"]
    unreachable(situation, "w1")
    remember(situation, "w1", state="repairing", at=LONG_AGO, attempts=1, tried=("evidence", "restart", "reboot"))
    assert move(situation).kind is Kind.GIVE_UP


def test_a_host_that_may_never_have_joined_is_not_fenced():
    situation = broken([], fence="fence.yml")
    del situation.live.nodes["w1"]
    unreachable(situation, "w1")
    assert move(situation).kind is Kind.REFUSE


def test_erasing_a_node_never_jumps_the_queue():
    situation = broken(["w1"], repair_ladder="restart,reboot,rejoin")
    history = History(cured_by="reboot")
    assert ladder.remaining(situation, host_of(situation, "w1"), history) == ["restart", "reboot", "rejoin"]


def test_the_last_word_stops_a_reboot_that_is_no_longer_safe_or_needed():
    situation = broken(["cp1"], HA, remediate_control_plane=True)

    def last_word():
        remember(situation, "cp1", state="repairing", at=LONG_AGO, attempts=1, running="reboot")
        found = assessment.assess(situation.live, {}, situation.settings, situation.now)
        return ladder.last_word(situation, situation.live, found, situation.hosts[0]).kind

    assert last_word() is Kind.CLIMB
    unreachable(situation, "cp3")
    assert last_word() is Kind.REFUSE
    situation.live.nodes["cp1"] = node("cp1", "1.33.4")
    assert last_word() is Kind.CLOSE


def test_the_taint_goes_once_the_host_is_back_even_if_it_was_given_up():
    situation = broken([])
    remember(situation, "w1", state="gave_up", at=LONG_AGO, tainted=True)
    mine = situation.live.nodes["w1"]
    mine["spec"] = {"unschedulable": True, "taints": [{"key": "other"}, {"key": repair_history.OUT_OF_SERVICE}]}
    patch = repair_history.node_patch(mine, repair_history.history_of(situation.live, "w1"), move(situation).history)
    assert patch["spec"] == {"taints": [{"key": "other"}]}
    assert batches(situation) == [["w1"]]


def test_the_control_plane_needs_its_gate_and_goes_alone():
    assert batches(broken(["cp1"], HA)) == []
    situation = broken(["cp1", "cp2", "w1", "w2"], HA, remediate_control_plane="true", max_unhealthy=5, max_repairs=5)
    assert batches(situation) == [["cp1"], ["cp2"], ["w1", "w2"]]
    remember(situation, "cp2", state="repairing", at=LONG_AGO, attempts=1)
    assert batches(situation) == [["cp2"], ["w1", "w2"]]


@given(st.integers(1, 7), st.sets(st.integers(1, 7)), st.integers(0, 2))
def test_quorum_is_a_majority_of_all_members_without_the_host(size, down, ghosts):
    situation = broken([], " ".join(f"cp{number}" for number in range(1, size + 1)))
    for number, host in enumerate(situation.control_planes, 1):
        host.facts.etcd_members.extend(etcd_members(" ".join(f"cp{20 + ghost}" for ghost in range(ghosts))))
        host.facts.components["etcd"]["error"] = "down." if number in down else None
    working = len(set(range(2, size + 1)) - down)
    assert (quorum.obstacle(situation, situation.hosts[0]) == "") == (working > (size + ghosts) / 2)


def test_members_are_matched_by_their_whole_name_or_address():
    situation = broken([], HA)
    members = situation.hosts[0].facts.etcd_members
    members[2].update(name="renamed")
    assert quorum.obstacle(situation, situation.hosts[0]) == ""
    members[2].update(name="cp31", addresses=["10.0.0.131"])
    assert quorum.obstacle(situation, situation.hosts[0]).endswith("Down: cp31.")


def test_a_request_for_repair_does_not_keep_the_node_ill():
    situation = broken([])
    asked = situation.live.nodes["w1"]
    asked["metadata"]["annotations"]["cluster.x-k8s.io/remediate-machine"] = ""
    assert move(situation).kind is Kind.CLIMB
    assert assessment.complaint(asked, [situation.live.watches[0].policy], situation.now) == ""


def machine(name, owner="MachineSet", age=60, **annotations):
    metadata = {
        "name": name,
        "uid": name,
        "creationTimestamp": f"{running('cp1').now - timedelta(minutes=age):%Y-%m-%dT%H:%M:%SZ}",
        "annotations": annotations,
        "ownerReferences": [{"kind": owner, "controller": True}] if owner else [],
    }
    return {"metadata": metadata, "status": {"nodeRef": {"name": f"gone-{name}"}}}


def with_machines(*machines, **given):
    check = {"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineHealthCheck", "spec": {"selector": {}}}
    situation = broken([], checks=[copy.deepcopy(check)], **given)
    situation.live.watches[0].machines = list(machines)
    return situation


def orders(situation):
    return [(step.action, step.name) for step in plan(situation).steps]


def test_the_newest_machines_of_a_set_go_first_within_the_cap():
    machines = machine("old", age=90), machine("new", age=30), machine("middle"), machine("stray", owner=None, age=1)
    situation = with_machines(*machines, max_repairs=2)
    assert orders(situation) == [("delete", "new"), ("delete", "middle")]
    assert "Machine stray was skipped: it is owned by nothing" in plan(situation).warnings[0]
    machines[1]["metadata"]["deletionTimestamp"] = LONG_AGO
    assert orders(situation) == [("delete", "middle")]


def test_a_machine_is_never_deleted_in_place_of_its_external_repair():
    situation = with_machines(machine("m"))
    watch = situation.live.watches[0]
    watch.policy["metadata"] = {"annotations": {"machine.openshift.io/remediation-strategy": "external-baremetal"}}
    assert orders(situation) == [("annotate", "m")]
    watch.template_fault = "its template does not exist."
    assert (orders(situation), len(plan(situation).shortfalls)) == ([], 1)
    watch.template_fault, watch.operated_targets = "", frozenset({"m"})
    assert orders(situation) == []


@pytest.mark.parametrize("consent", [False, True])
def test_a_machine_with_a_local_volume_is_deleted_only_with_consent(consent):
    holder = machine("m")
    holder["status"]["nodeRef"] = {"name": "w1"}
    situation = with_machines(holder, abandon_local_volumes=consent)
    del situation.live.nodes["w1"]
    situation.hosts = situation.control_planes
    terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["w1"]}]}]
    situation.live.local_volumes = [LocalVolume("disk", "n/db", {"nodeSelectorTerms": terms})]
    assert orders(situation) == [("delete", "m")] * consent
    assert ("disk, of the claim n/db, has its data on w1" in str(plan(situation).shortfalls)) != consent


@pytest.mark.parametrize("consent", [False, True])
def test_a_machine_with_emptydir_data_is_deleted_only_with_consent(consent):
    situation = with_machines(machine("m"), evict_emptydir_pods=consent)
    metadata = {"namespace": "n", "name": "cache", "ownerReferences": [{"kind": "ReplicaSet", "controller": True}]}
    situation.live.pods = [{"metadata": metadata, "spec": {"nodeName": "gone-m", "volumes": [{"emptyDir": {}}]}}]
    assert orders(situation) == [("delete", "m")] * consent
    assert ("n/cache on gone-m would lose its emptyDir data" in str(plan(situation).shortfalls)) != consent


def test_a_run_that_is_limited_to_some_hosts_deletes_no_machine():
    situation = with_machines(machine("m"))
    situation.whole = False
    assert orders(situation) == []
    assert "m was left alone: this run is limited to some hosts." in plan(situation).warnings


def test_a_pools_surplus_is_named_and_left():
    situation = broken([])
    [spec] = as_pools({"name": "web", "size": 1, "provider": "any", "adopt": ["w1", "w2"]}, "")
    situation.pools = [MachinePool(spec, situation.settings, {name: {"name": name} for name in spec["adopt"]})]
    result = plan(situation)
    assert result.steps == []
    assert result.warnings == ["Pool web has 2 machines, and its size is 1. slipway.kube.bootstrap scales it down."]


@pytest.mark.parametrize(
    ("accepted", "expected"),
    [
        ('KUBELET_KUBEADM_ARGS="--node-labels=a=b c --v=2"\n', {"node-labels": "a=b c", "v": "2"}),
        (None, {"node-ip": address("w1"), "v": "4"}),
    ],
)
def test_a_rejoin_gives_the_kubelet_the_flags_that_it_had(accepted, expected):
    pending = {"kind": "JoinConfiguration", "nodeRegistration": {"kubeletExtraArgs": [{"name": "v", "value": "4"}]}}
    situation = broken(["w1"], repair_ladder="rejoin", kubeadm_config=[pending])
    edit(host_of(situation, "w1").facts, accepted_kubelet_flags=accepted)
    [step] = [step for step in plan(situation).steps if step.runner == "repair"]
    [join] = step.hosts["w1"]["join"]["config"]
    assert {flag["name"]: flag["value"] for flag in join["nodeRegistration"]["kubeletExtraArgs"]} == expected
