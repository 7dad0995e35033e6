from __future__ import annotations

import pytest
import yaml
from ansible_collections.slipway.kube.plugins.modules import skew_info
from info_modules import FakeApi, runner


@pytest.fixture
def run(monkeypatch, capsys):
    return runner(skew_info, monkeypatch, capsys)


PODS = "/api/v1/namespaces/kube-system/pods"
SLICE = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"


def pod(component, node, image="registry.test:5000/image:v1.34.3", **metadata):
    label = "k8s-app" if component == "kube-proxy" else "component"
    return {
        "metadata": {"labels": {label: component}, **metadata},
        "spec": {"nodeName": node, "containers": [{"name": component, "image": image}]},
    }


def apiserver(node):
    annotations = {"kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint": f"{node}.test:6443"}
    return pod("kube-apiserver", node, annotations=annotations)


def cluster(pods=(), paths=None):
    status = {"nodeInfo": {"kubeletVersion": "v1.33.4"}, "addresses": [{"address": "2001:db8::1"}]}
    nodes = {"items": [{"metadata": {"name": "cp1"}, "status": status}]}
    return FakeApi(
        {"/version": {"gitVersion": "v1.34.3"}, "/api/v1/nodes": nodes, PODS: {"items": pods}, **(paths or {})}
    )


def test_data_needs_no_cluster_and_returns_what_is_documented(run):
    result = run(apiservers={"cp1": "1.32.3"}, kubelets={"w1": "1.30.11"}, policy="openshift", openshift_version="4.19")
    assert result["cluster_operator_reason"] == "KubeletMinorVersion_KubeletMinorVersionUnsupported"
    documented = yaml.safe_load(skew_info.RETURN)
    assert result.keys() - {"changed", "invocation", "warned"} == documented.keys()
    assert result["violations"][0].keys() == documented["violations"]["contains"].keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kubelets": {}}, "apiservers"),
        ({"apiservers": {"cp1": "1.32.3"}}, "kubelets"),
        ({"apiservers": {"cp1": "1.32.3"}, "kubelets": {}, "policy": "openshift", "openshift_version": 4.2}, "quotes"),
    ],
)
def test_bad_input(run, arguments, message):
    assert message in run(**arguments)["msg"]


def test_each_api_server_is_asked_itself(run):
    answers = {"https://cp1.test:6443": {"gitVersion": "v1.34.3"}, "https://cp2.test:6443": {"gitVersion": "v1.33.4"}}
    result = run(cluster([apiserver("cp1"), apiserver("cp2"), apiserver("cp3")], answers))
    assert result["versions"]["apiservers"] == {"cp1": "v1.34.3", "cp2": "v1.33.4"}
    assert list(result["silent"]) == ["cp3"]
    assert "cp3 is not judged" in result["warned"]


def test_without_static_pods_the_service_gives_the_addresses(run):
    endpoints = {"ports": [{"port": 6443}], "endpoints": [{"addresses": ["2001:db8::1"]}]}
    result = run(cluster(paths={SLICE: endpoints, "https://[2001:db8::1]:6443": {"gitVersion": "v1.33.4+k3s1"}}))
    assert (result["versions"]["apiservers"], result["warned"]) == ({"cp1": "v1.33.4+k3s1"}, "")


@pytest.mark.parametrize("endpoints", [403, {"endpoints": [{"addresses": ["192.0.2.1"]}]}])
def test_a_managed_cluster_falls_back_to_its_endpoint(run, endpoints):
    result = run(cluster(paths={SLICE: endpoints}))
    assert result["versions"]["apiservers"] == {"https://balancer.test": "v1.34.3"}
    assert "No API server could be asked directly" in result["warned"]


def test_other_versions_come_from_image_tags(run):
    pods = [
        pod("kube-proxy", "w1", "kube-proxy:v1.34.0_vendor.1@sha256:abc"),
        pod("kube-proxy", "w1", "kube-proxy:v1.33.0", deletionTimestamp="2026-01-31T12:00:00Z"),
        pod("kube-proxy", "w2", "kube-proxy@sha256:abc"),
        pod("kube-proxy", None),
        pod("kube-scheduler", "cp1"),
    ]
    result = run(cluster(pods))
    assert result["versions"]["kube_proxies"] == {"w1": "v1.34.0+vendor.1", "w2": "kube-proxy@sha256:abc"}
    assert result["versions"]["schedulers"] == {"cp1": "v1.34.3"}
    assert [violation["reason"] for violation in result["violations"]] == ["KubeProxyVersionUnknown"]


def test_openshifts_release_is_read_from_its_operator(run):
    operator = {"status": {"versions": [{"name": "operator", "version": "4.20.1"}]}}
    result = run(
        cluster(paths={"/apis/config.openshift.io/v1/clusteroperators/kube-apiserver": operator}), policy="openshift"
    )
    assert result["condition"]["reason"] == "KubeletMinorVersionUnsupportedNextUpgrade"
    assert "Set openshift_version" in run(cluster(), policy="openshift")["msg"]


@pytest.mark.parametrize("path", ["/api/v1/nodes", PODS, "/version"])
def test_a_cluster_that_cannot_be_read_is_an_error(run, path):
    assert run(cluster(paths={path: 503}))["failed"]
