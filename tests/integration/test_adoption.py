"""Three control-plane nodes that were made by hand join a pool, and are replaced by its machines."""

import json

import pytest
from lab_checks import etcd_members, leftovers, node_states, started
from lab_client import ROOT, assert_refused, attempt, eventually, inventory, kill_after, kubectl, lab, play, running_lab
from lab_pools import ENDPOINT, machines, nodes_of, pool

pytestmark = pytest.mark.long
VERSION, HOSTS = "1.34.3", ("cp1", "cp2", "cp3")
# In place of a pod network's DaemonSet.
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.250.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}
    ],
}


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(3, 0):
        yield


def settings(adopt=HOSTS, **more):
    file = {"path": "/etc/cni/net.d/10-pods.conflist", "content": {"inline": {"data": json.dumps(NETWORK)}}}
    own = {
        "slipway_os_configs": [*inventory()["all"]["vars"]["slipway_os_configs"], {"spec": {"files": [file]}}],
        **more,
    }
    return {"api_endpoint": ENDPOINT, "machine_pools": [pool("cp", 3, role="control_plane", adopt=adopt, vars=own)]}


def assert_members(*kept):
    members = sorted([*kept, *machines("cp")])
    assert len(members) == 3
    assert etcd_members(members[-1]) == sorted(node_states()) == sorted(nodes_of("cp")) == members
    assert leftovers() == []


def test_a_node_that_is_not_adopted_is_never_deleted():
    layout = ROOT / "tests/integration/layouts/balanced.sh"
    lab("run", "--", "env", f"LAYOUT={layout}", str(ROOT / "tests/benchmarks/baseline.sh"), "bootstrap", VERSION)
    assert_refused(attempt("replace", nodes="cp1", **settings(adopt=["cp2", "cp3"])), "never deleted")
    kubectl("delete", "secrets", "--all", "-n", "kube-system")


def test_nodes_are_adopted_without_a_restart():
    before = [started(host, "kubelet", "containerd") for host in HOSTS]
    play("bootstrap", **settings())
    assert [started(host, "kubelet", "containerd") for host in HOSTS] == before
    assert_members(*HOSTS)
    assert play("replace", **settings()).changed == 0


def test_a_control_plane_machine_that_fails_to_join_is_deleted():
    run = attempt("replace", nodes="cp1", **settings(slipway_runc_version="9.9.9"))
    assert_refused(run, "the mirror lacks", "Deleted kubernetes-cp-")
    assert_members(*HOSTS)


def test_an_adopted_node_is_replaced_though_the_run_is_killed():
    kill_after("Start joining", "replace", nodes="cp1", **settings())
    kill_after("Remove etcd's member cp1", "replace", nodes="cp1", **settings())
    play("replace", nodes="cp1", **settings())
    assert_members("cp2", "cp3")
    assert json.loads(lab("machine", "list", "none", "cp1")) == []
    again = play("replace", **settings())
    assert again.changed == 0
    assert "take it out of adopt" in again.output


def test_remediate_replaces_a_dead_one_once_it_may():
    lab("power", "off", "cp2")
    eventually(lambda: node_states()["cp2"].startswith("NotReady"))
    assert "slipway_remediate_control_plane" in play("remediate", unhealthy_after=1, **settings()).output
    play("remediate", unhealthy_after=1, remediate_control_plane=True, **settings())
    assert_members("cp3")
