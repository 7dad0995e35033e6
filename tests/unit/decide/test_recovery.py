from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api import reconnection
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._jobs.backup import before_change, plan_backup
from ansible_collections.slipway.kube.plugins.module_utils._jobs.defragment import plan_defragment
from ansible_collections.slipway.kube.plugins.module_utils._jobs.renew_certificates import plan_renewal
from ansible_collections.slipway.kube.plugins.module_utils._jobs.restore import plan_restore
from hypothesis import given
from hypothesis import strategies as st
from situations import NOW, bare, edit, etcd_members, host_of, node, running, titles, unreachable

SERVERS = ["cp1", "cp2", "cp3"]


def cluster(**given):
    situation = running("cp1 cp2 cp3 w1", backup_dir="/backups", **given)
    for host in situation.hosts:
        host.facts.certificates["expiries"] = dict.fromkeys(
            ["kubelet", *["apiserver", "admin.conf"] * host.control_plane], NOW.timestamp() + 10**7
        )
    for host in situation.control_planes:
        state = {"id": f"id-{host.name}", "error": "", "size": 9 * 2**20, "in_use": 9 * 2**20, "alarms": []}
        edit(
            host.facts, etcd_members=etcd_members("cp1 cp2 cp3"), etcd_states=[{**state, "leader": host.name == "cp1"}]
        )
    return situation


def acts(plan, *actions):
    return [(step.kind, step.host) for step in plan.steps if step.kind in actions]


def restorable(**given):
    situation = cluster(confirm="kubernetes", **given)
    situation.live.configuration.update(kind="ClusterConfiguration")
    situation.live.kubelet_configuration.update(apiVersion="kubelet.config.k8s.io/v1beta1")
    situation.backup = {**plan_backup(situation).steps[0].about, "name": "the archive", "revision": 1}
    situation.live = None
    return situation


def test_a_backup_comes_from_a_healthy_host_and_never_holds_its_passphrase():
    situation = cluster(backup_passphrase="hunter2")
    unreachable(situation, "cp1")
    plan = plan_backup(situation)
    assert plan.host_locks == ["cp2"]
    assert plan.steps[1].name == "kubernetes-20260101T000000Z-ca-ours.tar.gz.age"
    assert acts(plan, "clear_leftovers") == [("clear_leftovers", "cp3")]
    assert "hunter2" not in repr(plan)
    assert "slipway_backup_host" in plan_backup(replace(situation, ephemeral=True)).problems[0]


def test_nothing_stops_before_all_have_unpacked_and_none_starts_before_all_have_stopped():
    phases = ("unpack_backup", "stop_control_plane", "start_restored")
    assert acts(plan_restore(restorable()), *phases) == [(phase, host) for phase in phases for host in SERVERS]


def test_a_later_restore_of_one_archive_has_a_higher_revision():
    def bump(situation):
        options = plan_restore(situation).steps[0].recipe["options"]
        return next(int(each.partition("=")[2]) for each in options if each.startswith("--bump-revision"))

    assert 10**9 <= bump(restorable()) < bump(replace(restorable(), now=NOW + timedelta(minutes=1)))


@pytest.mark.parametrize(("then", "now"), [(None, "/etc/keys"), ("/etc/keys", None), ("/etc/keys", "/etc/moved")])
def test_the_api_server_gets_the_encryption_that_the_backup_had(then, now):
    situation = restorable()
    situation.backup["encryption"] = then
    for host in situation.control_planes:
        edit(host.facts, encryption_flag=then if host.name == "cp1" else now)
    starts = [step for step in plan_restore(situation).steps if step.kind == "start_restored"]
    assert [step.host for step in starts if step.documents] == ["cp2", "cp3"]
    server = starts[1].documents[1]["apiServer"]
    assert [each["value"] for each in server.get("extraArgs", ())] == [then] * bool(then)
    assert [each["mountPath"] for each in server.get("extraVolumes", ())] == [then] * bool(then)


def test_only_a_fresh_host_or_another_version_is_rebuilt():
    situation = restorable()
    situation.hosts[0] = bare("cp7", confirm="kubernetes")
    edit(host_of(situation, "cp2").facts, api_image_tag="v1.34.3")
    plan = plan_restore(situation)
    starts = {step.host: step.arguments for step in plan.steps if step.kind == "start_restored"}
    assert {name: (each["fresh"], bool(each["documents"])) for name, each in starts.items()} == {
        "cp7": (True, True),
        "cp2": (False, True),
        "cp3": (False, False),
    }
    assert plan.work["w1"] == {"mode": "balance", "api_addresses": ["10.0.0.17", "10.0.0.12", "10.0.0.13"]}
    assert [step.names for step in plan.steps if step.kind == "delete_nodes"] == [["cp1"]]
    assert list(plan.steps[-2].changes["cp7"]) == ["labels", "annotations", "tainted"]


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda each: each.backup.update(authority="other"), "another cluster's backup"),
        (lambda each: each.backup.update(version="1.32.3"), "Choose another backup"),
        (lambda each: each.backup.update(external_etcd=True), "etcd is external"),
        (lambda each: edit(each.settings, confirm="prod"), "is kubernetes, not prod"),
        (lambda each: each.backup.update(host_faults={"cp2": "holds data"}), "cp2: holds data"),
        (lambda each: unreachable(each, "cp2"), "could come back with the old data"),
        (lambda each: setattr(each.hosts[1], "selected", False), "restored together"),
    ],
)
def test_a_restore_is_refused(spoil, problem):
    spoil(situation := restorable())
    assert problem in plan_restore(situation).problems[0]


@pytest.mark.parametrize(("kubelet", "refused"), [("1.30.9", False), ("1.29.9", True)])
def test_a_restore_takes_any_kubelet_that_the_backup_supports(kubelet, refused):
    situation = restorable()
    host_of(situation, "w1").record["versions"]["kubelet"] = kubelet
    assert bool(plan_restore(situation).problems) == refused


def test_a_backup_comes_from_a_host_that_has_room():
    situation = cluster()
    host_of(situation, "cp1").facts.free_mib["/var/lib"] = 100
    assert plan_backup(situation).host_locks == ["cp2"]


def test_a_failed_upgrade_is_taken_back_with_its_snapshot():
    situation = restorable()
    live = cluster()
    step, advice = before_change(live, live.hosts[0], "1.34.3")
    assert advice.splitlines()[-1] == (
        "ansible-playbook slipway.kube.restore --limit cp1,cp2,cp3 -e slipway_backup_host=cp1 "
        f"-e slipway_backup={step.path} -e slipway_confirm=kubernetes"
    )
    assert (step.runner, step.about) == (
        "snapshot",
        plan_backup(live).steps[0].about,
    )
    situation.backup["ours"] = False
    for name, refused in (("cp1", False), ("cp2", True)):
        edit(host_of(situation, name).facts, unfinished="upgrade", record=None, installation={"binaries": {}})
        assert bool(plan_restore(situation).problems) == refused


def test_each_destructive_step_knows_whom_to_expect():
    situation = restorable()
    situation.hosts[0] = bare("cp7", confirm="kubernetes")
    steps = [step for step in plan_restore(situation).steps if "identity" in vars(step)]
    assert {step.kind for step in steps} == {"unpack_backup", "stop_control_plane", "start_restored"}
    assert {(step.host, *map(step.identity.get, ("ca", "node_name"))) for step in steps} == {
        ("cp7", None, None),
        ("cp2", "ours", "cp2"),
        ("cp3", "ours", "cp3"),
    }


@pytest.mark.parametrize(("name", "refused"), [("w7", True), ("w1", False)])
def test_a_newer_kubelet_without_a_host_is_refused_but_not_the_stale_node_of_a_reset_host(name, refused):
    situation = replace(restorable(), live=cluster().live)
    situation.hosts[-1] = bare("w1", confirm="kubernetes")
    situation.live.nodes[name] = node(name, "1.34.3")
    assert [name in problem for problem in plan_restore(situation).problems] == [True] * refused


def test_a_restore_is_not_done_while_a_worker_of_the_backup_is_reset_or_unreachable():
    situation = restorable()
    assert plan_restore(situation).shortfalls == []
    situation.hosts[-1] = bare("w1", confirm="kubernetes")
    assert "w1: is in the backup, but has been reset" in plan_restore(situation).shortfalls[0]
    unreachable(situation, "w1")
    assert "w1: was not reached" in plan_restore(situation).shortfalls[0]


class Restored:
    """An API whose Nodes have the backup's status, until their kubelets or the controller manager correct it."""

    def __init__(self, kubelets):
        self.kubelets, self.now = kubelets, 0

    def sleep(self, seconds):
        self.now += seconds

    def items(self, path):
        if path.endswith("leases"):
            beats = {name: str(self.now // 10 if version else 0) for name, version in self.kubelets.items()}
            return [{"metadata": {"name": name}, "spec": {"renewTime": beat}} for name, beat in beats.items()]
        return [
            node(name, version if version and self.now > 30 else "1.33.4", str(bool(version) or self.now < 70))
            for name, version in self.kubelets.items()
        ]


@pytest.mark.parametrize(
    ("kubelets", "given", "fault", "seconds"),
    [
        ({}, {}, None, 0),
        ({"w7": "1.33.4"}, {"versions_known": True}, None, 10),
        ({"w7": None}, {}, "w7: is in the backup, but its kubelet has not reconnected", 70),
        ({"w7": None}, {"reported": ["w7"]}, None, 70),
        ({"w7": "1.34.3"}, {}, "w7: runs kubelet 1.34.3", 60),
        ({}, {"expected": ["w7"]}, "w7: is younger than the backup", 60),
    ],
)
def test_a_restore_ends_only_when_each_nodes_status_is_true(monkeypatch, kubelets, given, fault, seconds):
    api = Restored({**dict.fromkeys([*SERVERS, "w1"], "1.33.4"), **kubelets})
    monkeypatch.setattr(reconnection, "time", SimpleNamespace(monotonic=lambda: api.now, sleep=api.sleep))
    arguments = {**plan_restore(restorable()).steps[-1].arguments, **given}
    if fault:
        with pytest.raises(SlipwayError, match=fault):
            reconnection.confirm_nodes(api, **arguments)
    else:
        reconnection.confirm_nodes(api, **arguments)
    assert api.now == seconds


@given(
    st.dictionaries(
        st.sampled_from(SERVERS), st.sampled_from(["apiserver", "front-proxy-client", "admin.conf", "kubelet"])
    )
)
def test_a_host_that_still_serves_restarts_only_while_the_others_do(ended):
    situation = cluster()
    for name, certificate in ended.items():
        host_of(situation, name).facts.certificates["expiries"][certificate] = 0
    signed, proven, confirmed = set(), set(), []
    for step in plan_renewal(situation).steps:
        if step.runner == "control_plane":
            assert signed >= ended.keys()
            proven.add(step.host)
        elif step.kind == "sign_certificates":
            signed.add(step.host)
        elif step.kind == "load_certificates":
            assert step.host in signed
            assert ended.get(step.host) == "apiserver" or proven == set(SERVERS) - {step.host}
            proven.clear()
        elif step.kind == "confirm_certificates":
            confirmed.append(step.host)
    assert sorted(confirmed) == SERVERS


def test_a_renewed_host_is_ready_again_before_the_next_restarts():
    wanted = [(kind, name) for name in SERVERS for kind in ("load_certificates", "await_nodes")]
    steps = plan_renewal(cluster()).steps
    assert [(step.kind, *step.targets) for step in steps if step.kind in ("load_certificates", "await_nodes")] == wanted


@pytest.mark.parametrize(
    ("record", "age", "awaited"),
    [({}, 5, True), ({}, 1800, False), ({"urgent": False}, None, True), ({"urgent": True}, None, True)],
    ids=["just renewed", "long not Ready", "killed in its restart", "had expired"],
)
def test_a_resumed_renewal_waits_for_the_host_that_it_took_down(record, age, awaited):
    situation = cluster()
    done = {"done": situation.now.timestamp() - age} if age else {}
    host_of(situation, "cp1").facts.certificates["renewal"] = {**record, **done}
    situation.live.nodes["cp1"]["status"]["conditions"] = []
    order = [(step.kind, *step.targets) for step in plan_renewal(situation).steps]
    assert (("await_nodes", "cp1") in order[: order.index(("load_certificates", "cp2"))]) == awaited


def test_a_renewal_that_was_killed_with_the_api_down_goes_on():
    situation = replace(cluster(), live=None, api_error="down.")
    assert "has another cause" in plan_renewal(situation).problems[0]
    for host in situation.control_planes:
        host.facts.certificates["renewal"] = {"urgent": True}
    host_of(situation, "w1").facts.certificates["expiries"]["kubelet"] = 0
    wanted = [*(("load_certificates", name) for name in SERVERS), ("enrol_kubelet", "w1")]
    assert acts(plan_renewal(situation), "load_certificates", "enrol_kubelet") == wanted


def test_the_leader_is_defragmented_last_and_the_alarm_cleared_after_that():
    situation = cluster()
    assert plan_defragment(situation).steps == []
    host_of(situation, "cp2").facts.etcd_states[0]["alarms"] = ["NOSPACE"]
    middle = [f"Defragment {name}" for name in ("cp2", "cp3", "cp1")]
    assert titles(plan_defragment(situation)) == ["Drop etcd's history", *middle, "Clear the alarm NOSPACE"]
    unreachable(situation, "cp3")
    assert "while cp3 does not answer" in plan_defragment(situation).problems[0]
