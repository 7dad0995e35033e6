import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.pod_network import range_problems


def flannel(network):
    data = {"net-conf.json": json.dumps({"Network": network, "Backend": {"Type": "vxlan"}})}
    return {"kind": "ConfigMap", "metadata": {"name": "kube-flannel-cfg"}, "data": data}


def operator(cidr):
    spec = {"calicoNetwork": {"ipPools": [{"cidr": cidr}]}}
    return {"kind": "Installation", "metadata": {"name": "default"}, "spec": spec}


def calico(cidr):
    pod = {
        "containers": [{"env": [{"name": "IP", "value": "10.0.0.1"}, {"name": "CALICO_IPV4POOL_CIDR", "value": cidr}]}]
    }
    return {"kind": "DaemonSet", "metadata": {"name": "calico-node"}, "spec": {"template": {"spec": pod}}}


@pytest.mark.parametrize(
    ("manifest", "fitting"),
    [
        (flannel, ["10.244.0.0/16", "10.0.0.0/8"]),
        (operator, ["10.244.0.0/16", "10.244.8.0/22"]),
        (calico, ["10.244.0.0/16", "10.244.8.0/22"]),
    ],
)
def test_only_a_range_that_works_with_the_clusters_passes(manifest, fitting):
    ranges = ["192.168.0.0/16", "10.244.0.0/16", "10.0.0.0/8", "10.244.8.0/22"]
    assert [each for each in ranges if not list(range_problems([manifest(each)], ["10.244.0.0/16"]))] == fitting


def test_a_range_that_is_taken_from_elsewhere_is_not_judged():
    assert list(range_problems([calico(None), calico("$(POOL)"), operator(None)], ["10.244.0.0/16"])) == []


def test_nor_is_one_that_gives_pods_nothing():
    balancers, malformed = operator("192.0.2.0/24"), operator("")
    balancers["spec"]["calicoNetwork"]["ipPools"][0]["allowedUses"] = ["LoadBalancer"]
    malformed["spec"] = {"calicoNetwork": {"ipPools": 5}, "template": {"spec": {"containers": [{"env": 5}, 1]}}}
    assert list(range_problems([balancers, malformed, calico("fd00::/64")], ["10.244.0.0/16"])) == []
