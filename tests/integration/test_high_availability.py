"""Three control-plane hosts with containerd 2, beside a second cluster. Run by `make lab-test-long`."""

import json

import pytest
from lab_checks import check_network, etcd_members, footprint, leftovers, node_states
from lab_client import attempt, eventually, kill_after, lab, objects, play, running_lab, sh

pytestmark = pytest.mark.long
VERSION = "1.34.0"


@pytest.fixture(scope="module", autouse=True)
def containerd():
    with running_lab(control_planes=3, workers=1, spares=3):
        yield json.loads(lab("offers"))["containerd"][-1]


def moved(group, *names):
    return lambda groups: groups[group].update({name: groups["spares"][name] for name in names})


def test_a_misspelt_kubelet_setting_is_refused():
    run = attempt(
        "bootstrap", "--limit=cp1", version=VERSION, kubeadm_config=[{"kind": "KubeletConfiguration", "maxPod": 5}]
    )
    assert run.status != 0 and "slipway_kubeadm_config" in run.output and "maxPod" in run.output, run
    assert sh("cp1", "ls /usr/local/bin") == ""


def test_a_power_cut_in_a_control_plane_join_is_survived(containerd):
    kill_after("Start joining cp3", "bootstrap", seconds=5, version=VERSION, containerd_version=containerd)
    lab("power", "cycle", "cp3")
    play("bootstrap", version=VERSION, containerd_version=containerd)
    assert node_states() == dict.fromkeys(["cp1", "cp2", "cp3", "w1"], f"Ready v{VERSION}")
    assert etcd_members("cp2") == ["cp1", "cp2", "cp3"]
    assert leftovers() == []
    assert containerd in objects("nodes")["w1"]["status"]["nodeInfo"]["containerRuntimeVersion"]
    assert "pinned=pinned" in sh("w1", "ctr -n k8s.io images list name~=pause")
    check_network()


def test_a_worker_joins_under_a_limit_with_the_first_host_off(edited_inventory):
    # Its runtime is already there, and stays as found.
    sh(
        "spare1",
        "apt-get update; apt-get install -y containerd containernetworking-plugins;"
        "mkdir /opt/cni; cp -r /usr/lib/cni /opt/cni/bin",
    )
    lab("power", "off", "cp1")
    play("bootstrap", *edited_inventory(moved("kube_node", "spare1")), "--limit=spare1", runtime_source="existing")
    lab("power", "on", "cp1")
    assert sh("spare1", "command -v containerd") == "/usr/bin/containerd"
    eventually(lambda: set(node_states().values()) == {f"Ready v{VERSION}"})
    check_network()


def test_a_host_of_another_cluster_is_refused(edited_inventory):
    def alone(groups):
        groups["kube_node"].clear()
        groups["kube_control_plane"].clear()
        moved("kube_control_plane", "spare2")(groups)

    play("bootstrap", *edited_inventory(alone), version=VERSION)
    before = footprint("spare2")
    for job in ("bootstrap", "upgrade", "reset"):
        run = attempt(job, *edited_inventory(moved("kube_node", "spare2")), version=VERSION, confirm="kubernetes")
        assert run.status != 0
        assert "spare2: belongs to another cluster" in run.output, run
    assert footprint("spare2") == before
    play("reset", *edited_inventory(alone), confirm="kubernetes")


def test_the_control_plane_grows_to_five(edited_inventory):
    play("bootstrap", *edited_inventory(moved("kube_control_plane", "spare2", "spare3")))
    assert etcd_members("cp2") == ["cp1", "cp2", "cp3", "spare2", "spare3"]
    assert sh("w1", "grep -c '^  server ' /etc/slipway/haproxy.cfg") == "5"


def test_a_node_comes_back_from_a_reboot():
    boot = objects("nodes")["w1"]["status"]["nodeInfo"]["bootID"]
    sh("w1", "reboot", check=False)
    eventually(lambda: objects("nodes")["w1"]["status"]["nodeInfo"]["bootID"] != boot)
    check_network()
