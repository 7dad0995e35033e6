from dataclasses import replace

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.backup_files import surplus_snapshots
from ansible_collections.slipway.kube.plugins.module_utils._model.rotation import SHARED_KEYS, Stage
from situations import ROTATABLE, bare, decide, edit, host_of, kinds, node, running, unreachable

SERVERS = ["cp1", "cp2", "cp3"]
OWN_FILE = {"path": ROTATABLE["encryption_file"]["path"], "content": {"inline": {"data": "keys"}}}


def cluster(rotate="ca", stages=(), **given):
    situation = running("cp1 cp2 cp3 w1 w2", rotate=rotate, **given)
    situation.drift_checked = True
    for host, stage in zip(situation.control_planes, [*stages, None, None, None]):
        record = {"id": 7, "kinds": ["ca"], "stage": stage, "begun": stage}
        edit(host.facts, **ROTATABLE, rotation=None if stage is None else record)
    return situation


def advances(plan):
    assert plan.problems == []
    return [(step.stage, step.host) for step in plan.steps if step.kind == "advance_rotation"]


def test_a_backup_comes_first_and_every_host_reaches_a_stage_before_any_the_next():
    plan = decide("rotate", cluster())
    assert (kinds(plan)[0], advances(plan)) == (
        "snapshot",
        [(stage, host) for stage in (1, 2, 3, 4) for host in SERVERS],
    )


def test_the_encryption_key_drains_nothing():
    plan = decide("rotate", cluster("encryption_key"))
    assert ("drain" in kinds(plan), "rewrite_stored" in kinds(plan), {stage for stage, _host in advances(plan)}) == (
        False,
        True,
        {1, 2, 4},
    )


def test_a_stopped_run_goes_on_with_its_own_keys_at_the_host_where_it_stopped():
    situation = cluster(stages=[1, 1, 1])
    host_of(situation, "cp3").facts.rotation["begun"] = Stage.SIGNING
    host_of(situation, "cp3").components["etcd"]["error"] = "refused."
    plan = decide("rotate", situation)
    assert ("make_keys" in kinds(plan), advances(plan)[:3]) == (False, [(2, "cp3"), (2, "cp1"), (2, "cp2")])


def test_keys_that_were_only_staged_are_made_anew():
    assert "make_keys" in kinds(decide("rotate", cluster("service_account_key", stages=[0])))


@pytest.mark.parametrize(("ready", "last"), [("Unknown", Stage.REISSUED), ("True", Stage.SIGNING)])
def test_a_node_out_of_reach_keeps_the_old_ca_and_one_that_serves_is_not_cut_off(ready, last):
    situation = cluster()
    unreachable(situation, "w2")
    situation.live.nodes["w2"] = node("w2", "1.33.4", ready)
    plan = decide("rotate", situation)
    assert (advances(plan)[-1][0], plan.shortfalls[0].startswith("w2: is down or out of reach")) == (last, True)


@pytest.mark.parametrize(
    ("situation", "facts", "problem"),
    [
        (cluster(None), {}, "slipway_rotate is not set"),
        (cluster("encryption_key", [1, 1, 1]), {}, "-e slipway_rotate=ca"),
        (cluster(stages=[None, 2, 2]), {}, "cp1 has lost this rotation's keys"),
        (cluster("encryption_key", os_configs=[{"spec": {"files": [OWN_FILE]}}]), {}, "add the new key second"),
        (cluster("encryption_key"), {"encryption_file": None}, "encrypts nothing"),
        (cluster(), {"intermediate_cas": ["ca"]}, "another authority"),
        (cluster(), {"external_etcd": True}, "its etcd is external"),
        (cluster("service_account_key"), {"component_flags": {}}, "[ExternalIssuer]"),
    ],
)
def test_a_rotation_is_refused(situation, facts, problem):
    edit(situation.hosts[0].facts, **facts)
    assert problem in " ".join(decide("rotate", situation).problems)


def test_a_node_that_nothing_reaches_refuses_only_the_ca():
    situations = cluster(), cluster("service_account_key")
    for situation in situations:
        situation.live.nodes["w9"] = node("w9", "1.33.4")
    refused, taken = (decide("rotate", each) for each in situations)
    assert "w9 cannot be given the new CA" in refused.problems[0]
    assert ["w9"] in [step.names for step in taken.steps if step.kind == "renew_pods"]


@pytest.mark.parametrize("job", ["configure", "upgrade", "renew_certificates"])
def test_no_job_has_kubeadm_write_beside_two_cas(job):
    assert "a rotation is unfinished" in decide(job, cluster(stages=[1, 0, 0])).problems[0]


def test_no_control_plane_host_joins_meanwhile():
    situation = cluster(stages=[2, 2, 2])
    situation.hosts.append(bare("cp4", rotate="ca"))
    assert "a rotation is unfinished" in decide("bootstrap", situation).shortfalls[0]


def restoring(later):
    situation = cluster(None, confirm="kubernetes", backup_dir="/backups")
    situation.live.configuration.update(kind="ClusterConfiguration")
    situation.live.kubelet_configuration.update(apiVersion="kubelet.config.k8s.io/v1beta1")
    for host in situation.control_planes:
        edit(
            host.facts,
            etcd_states=[{"error": ""}],
            shared_keys=dict.fromkeys(SHARED_KEYS, "new" if host.name in later else "old"),
        )
    members = {f"files/pki/{name}": {"sha256": "old"} for name in SHARED_KEYS}
    about = decide("backup", situation).steps[0].about
    situation.backup, situation.live = (
        {**about, "name": "it", "revision": 1, "members": members, "certificates": "/pki"},
        None,
    )
    return situation


@pytest.mark.parametrize("later", [[], SERVERS])
def test_a_restore_keeps_the_keys_of_a_later_rotation(later):
    plan = decide("restore", restoring(later))
    kept = [step.host for step in plan.steps if step.kind == "start_restored" and step.recipe["keeps_keys"]]
    assert (plan.problems, kept, "publish_bundle" in kinds(plan)) == ([], later, bool(later))


@pytest.mark.parametrize(("trusted", "replaced"), [([0], False), ([7], True), ([7, 0], True)], ids=str)
def test_a_restore_replaces_the_backups_pods_only_under_a_later_ca(trusted, replaced):
    situation = restoring(SERVERS)
    for host in situation.hosts:
        edit(host.facts, trusted_cas=trusted)
    plan = decide("restore", situation)
    wanted = ["publish_bundle", *["replace_restored_pods"] * replaced, "confirm_nodes"]
    assert (plan.problems, [kind for kind in kinds(plan) if kind in {*wanted, "replace_restored_pods"}]) == ([], wanted)


@pytest.mark.parametrize(("in_backup", "tainted"), [(True, True), (False, False), (False, True)])
def test_only_a_worker_that_lacks_its_taints_is_awaited_before_the_backups_pods_are_replaced(in_backup, tainted):
    situation = restoring(SERVERS)
    situation.backup["nodes"].pop("w1", None)
    situation.backup["nodes"].update({"w1": {"control_plane": False}} if in_backup else {})
    host = host_of(situation, "w1")
    host.settings = replace(host.settings, taints=[{"key": "gpu", "value": "", "effect": "NoSchedule"}] * tainted)
    for host in situation.hosts:
        edit(host.facts, trusted_cas=[7])
    plan = decide("restore", situation)
    waits = [index for index, step in enumerate(plan.steps) if step.kind == "await_nodes" and "w1" in step.names]
    labels = [index for index, step in enumerate(plan.steps) if step.kind == "label" and "w1" in step.changes]
    early = [index < kinds(plan).index("replace_restored_pods") for index in (*waits, *labels)]
    assert early == ([False] if in_backup else [tainted, tainted])


def test_a_restore_leaves_no_host_with_other_keys_than_the_rest():
    assert "not all control-plane hosts have those" in decide("restore", restoring(["cp1"])).problems[0]
    edit(host_of(situation := restoring([]), "w1").facts, trusted_cas=[7])
    assert "w1 trusts only a later CA" in decide("restore", situation).problems[0]


def test_a_rotations_snapshot_pushes_out_only_the_last_rotations():
    names = [
        f"etcd-2026010{day}T000000Z-before-{what}.tar.gz" for day, what in enumerate(["1.33.4", *["rotation"] * 3])
    ]
    assert surplus_snapshots(names) == names[1:3]
