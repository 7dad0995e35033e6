import hashlib

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._kube.serving_names import Asked, Judge
from ansible_collections.slipway.kube.plugins.module_utils._model.cluster import ServingRequest
from ansible_collections.slipway.kube.plugins.module_utils._model.drift_check import DriftCheck
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import hardening, kubeadm_config
from situations import ROTATABLE, decide, edit, empty, host_of, kinds, node, running

CLUSTER = {"networking": {"serviceSubnet": "10.96.0.0/12"}, "controlPlaneEndpoint": "api.example:6443"}
OWN = Asked("system:node:w1", ["system:node:w1"], ["system:nodes"], ["server auth"], ["W1", "10.0.0.101"], False)


def fault(claims=(), **changes):
    nodes = {name: node(name, "1.33.4") for name in ("w1", "w2")}
    nodes["w1"]["status"]["addresses"] += [{"address": each} for each in claims]
    return Judge(nodes, CLUSTER).fault(OWN._replace(**changes))


def test_a_nodes_own_names_pass():
    assert fault() == fault(["w1.example.com"], names=["w1.example.com"]) == ""


@pytest.mark.parametrize(
    "name",
    [
        "w2",
        "10.0.0.102",
        "10.96.0.1",
        "127.0.0.1",
        "api.example",
        "kubernetes",
        "w1.db.prod.svc",
        "login.example.com",
        "*.example",
    ],
)
def test_a_kubelet_gains_nothing_by_claiming_an_address_in_its_node(name):
    assert "not that node's alone" in fault([name], names=[name])


@pytest.mark.parametrize(
    "changes",
    [
        {"user": "w1"},
        {"common_names": ["system:node:w2"]},
        {"organizations": ["system:masters"]},
        {"usages": ["client auth"]},
        {"others": True},
        {"names": ["10.0.0.9"]},
    ],
)
def test_any_other_request_waits(changes):
    assert fault(**changes)


def to_harden(**given):
    situation = running("cp1 cp2 cp3 w1 w2", hardening=True, **given)
    situation.drift_checked = True
    for host in situation.hosts:
        host.drift_check = DriftCheck(settings={"files": ["/var/lib/kubelet/config.yaml"], "will_ask": True})
    return situation


def verifies(plan):
    return hardening.VERIFYING_FLAG in str(
        next(step.config for step in plan.steps if step.kind == "kubeadm_upload_config")
    )


def test_workers_get_their_certificates_first_and_the_first_key_comes_last():
    plan = decide("configure", to_harden())
    assert [step.awaited for step in plan.steps if step.kind == "approve_serving"] == [
        ["w1"],
        ["w2"],
        ["cp1"],
        ["cp2"],
        ["cp3"],
        [],
    ]
    assert (verifies(plan), kinds(plan).index("kubeadm_upload_config") < kinds(plan).index("make_keys")) == (True, True)


def test_no_kubelet_is_verified_while_one_can_get_no_certificate():
    situation = to_harden()
    situation.live.nodes["w9"] = node("w9", "1.33.4")
    plan = decide("configure", situation)
    assert (verifies(plan), "w9 has no signed certificate" in plan.shortfalls[0]) == (False, True)


@pytest.mark.parametrize(("content", "rotates"), [(hardening.KEYLESS, True), ("rotated", False)])
def test_configure_never_replaces_a_key(content, rotates):
    situation = to_harden()
    for host in situation.control_planes:
        edit(
            host.facts,
            encryption_file={**ROTATABLE["encryption_file"], "sha256": hashlib.sha256(content.encode()).hexdigest()},
        )
    assert ("make_keys" in kinds(decide("configure", situation))) == rotates


def test_the_users_own_settings_win_and_their_volumes_add_up():
    server = {
        "extraArgs": [{"name": "encryption-provider-config", "value": "/own"}],
        "extraVolumes": [{"name": "own", "mountPath": "/own"}],
    }
    situation = to_harden(kubeadm_config=[{"kind": "ClusterConfiguration", "apiServer": server}])
    merged = kubeadm_config.users(host_of(situation, "cp1"), "ClusterConfiguration")["apiServer"]
    assert [each["name"] for each in merged["extraVolumes"]] == ["hardening", "hardening-audit", "own"]
    assert "make_keys" not in kinds(decide("configure", situation))


def test_a_joining_control_plane_host_gets_the_key_first():
    plan = decide("bootstrap", empty("cp1 cp2 cp3", version="1.34.3", hardening=True))
    assert kinds(plan).index("share_files") < kinds(plan).index("kubeadm_join")


@pytest.mark.parametrize(("why", "approved"), [("", True), ("it is greedy", False)])
def test_remediate_approves_only_what_is_rightful(why, approved):
    situation = running("cp1 w1", hardening=True)
    situation.live.serving_requests = [ServingRequest("csr-a", "w1", why)]
    assert ("approve_serving" in kinds(decide("remediate", situation))) == approved
