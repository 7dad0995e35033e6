from __future__ import annotations

import pytest
import yaml
from ansible_collections.slipway.kube.plugins.modules import health_info
from info_modules import FakeApi, runner


@pytest.fixture
def run(monkeypatch, capsys):
    return runner(health_info, monkeypatch, capsys)


CAPI = "/apis/cluster.x-k8s.io/v1beta2"
CHECK = """
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineHealthCheck
spec:
  clusterName: c
  selector:
    matchLabels: {pool: a}
  unhealthyConditions:
    - {type: Ready, status: False, timeout: 5m}
"""
POLICY = yaml.safe_load(CHECK)


def node(name, ready="True"):
    condition = {"type": "Ready", "status": ready, "lastTransitionTime": "2020-01-31T12:00:00Z"}
    return {"metadata": {"name": name, "labels": {"pool": "a"}}, "status": {"conditions": [condition]}}


def machine(name, node_name):
    labels = {"pool": "a", "cluster.x-k8s.io/cluster-name": "c"}
    return {"metadata": {"name": name, "namespace": "ns", "labels": labels}, "status": {"nodeRef": {"name": node_name}}}


def cluster(paths=None):
    return FakeApi({"/api/v1/nodes": {"items": [node("w1"), node("w2", "False")]}, **(paths or {})})


def cluster_api(machines, paths=None):
    served = {"groupVersion": "cluster.x-k8s.io/v1beta2"}
    ready = [{"type": kind, "status": "True"} for kind in ("InfrastructureReady", "ControlPlaneInitialized")]
    return cluster(
        {
            "/apis/cluster.x-k8s.io": {"versions": [served], "preferredVersion": served},
            f"{CAPI}/machines": {"items": machines},
            f"{CAPI}/namespaces/ns/clusters/c": {"status": {"conditions": ready}},
            **(paths or {}),
        }
    )


def test_data_needs_no_cluster_and_returns_what_is_documented(run):
    result = run(nodes=[node("w1", "Unknown")], now="2020-01-31T12:01:00Z")
    assert result["targets"][0]["seconds_left"] == 240
    documented = yaml.safe_load(health_info.RETURN)
    assert result.keys() - {"changed", "invocation", "warned"} == documented.keys()
    assert result["targets"][0].keys() == documented["targets"]["contains"].keys()


def test_the_default_check_warns_in_a_small_cluster_and_takes_a_floor(run):
    result = run(cluster())
    assert (result["unhealthy"], result["remediation_allowed"]) == (["w2"], False)
    assert "rounds to zero" in result["warned"]
    assert run(cluster(), floor_of_one=True)["to_remediate"] == ["w2"]


def test_a_file_and_hosts_on_a_cluster_without_machines(run, tmp_path):
    (tmp_path / "check.yaml").write_text(CHECK)
    result = run(cluster(), src=str(tmp_path / "check.yaml"), hosts={"w3": {"pool": "a"}})
    assert (result["target_kind"], result["unhealthy"]) == ("Node", ["w2", "w3"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CHECK.replace("5m", "5 min"), "spec.unhealthyConditions[0].timeout"),
        (f"{CHECK}---{CHECK}", "holds 2 documents"),
    ],
    ids=["duration", "two"],
)
def test_a_bad_file_is_refused_before_connecting(run, tmp_path, text, message):
    (tmp_path / "check.yaml").write_text(text)
    assert f"check.yaml: {message}" in run(src=str(tmp_path / "check.yaml"))["msg"]


def test_machines_are_read_in_the_version_that_is_served(run):
    result = run(cluster_api([machine("m1", "w1"), machine("m2", "w2"), machine("m3", "gone")]), policy=POLICY)
    assert (result["target_kind"], result["unhealthy"]) == ("Machine", ["m2", "m3"])


def test_machines_as_data_go_with_live_nodes(run):
    assert run(cluster(), policy=POLICY, machines=[machine("m2", "w2")])["unhealthy"] == ["m2"]


def test_openshift_machines(run):
    policy = {"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineHealthCheck", "spec": {"selector": {}}}
    api = cluster({"/apis/machine.openshift.io/v1beta1/machines": {"items": [machine("m1", "gone")]}})
    assert run(api, policy=policy)["unhealthy"] == ["m1"]
    assert run(cluster(), policy=policy)["target_kind"] == "Node"


@pytest.mark.parametrize(
    ("api", "message"),
    [
        (cluster({"/api/v1/nodes": 0}), "nodes"),
        (cluster_api([], {f"{CAPI}/machines": 403}), "403"),
        (cluster_api([machine("m1", "w1")], {f"{CAPI}/namespaces/ns/clusters/c": 404}), "ns/c does not exist"),
        (cluster_api([machine("m1", "far1"), machine("m2", "far2")]), "management cluster"),
    ],
)
def test_what_cannot_be_read_is_an_error_and_never_unhealthy(run, api, message):
    result = run(api, policy=POLICY, hosts={"w1": {"pool": "a"}})
    assert message in result["msg"]
    assert "unhealthy" not in result
