import errno
import os
import subprocess
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node import node_health
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm import kubelet_edits
from ansible_collections.slipway.kube.plugins.module_utils._node.repair import kubelet_config
from ansible_collections.slipway.kube.plugins.module_utils._system.files import write_atomically

# No Path: on Python 3.9, one that is made before the fixture would reach the real disk.
CONFIG, CLUSTERS = "/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n"


@pytest.fixture
def host(host, monkeypatch):
    def await_ready(*_arguments, **_options):
        if "bogus" in Path(CONFIG).read_text() or os.path.exists("/no-pod-network"):
            raise SlipwayError("The Node is not Ready.")

    monkeypatch.setattr(node_health, "await_ready", await_ready)
    return host


def erase_and_join(host, finished=True):
    with kubelet_config.saved():
        for path in Path(CONFIG).parent.iterdir():
            path.unlink()
    assert kubelet_config.prepare_join()
    host.write({CONFIG: CLUSTERS})
    if finished:
        os.replace(CONFIG, kubelet_config.CLUSTERS)
        os.replace(kubelet_config.OWN, CONFIG)


def test_the_kubelets_unit_swaps_the_file_in_once_the_node_has_its_identity(tmp_path):
    kubelet, ours = tmp_path / "kubelet", tmp_path / "slipway"
    (kubelet / "pki").mkdir(parents=True)
    ours.mkdir()

    def start():
        subprocess.run(["sh", "-c", kubelet_config.SWAP.replace("/var/lib", str(tmp_path))], check=True)
        return {path.name: path.read_text() for path in tmp_path.glob("*/*") if path.is_file()}

    (ours / "kubelet-config-own.yaml").write_text("own")
    for name in ("config.yaml", "cpu_manager_state"):
        (kubelet / name).write_text("cluster's")
    assert start()["config.yaml"] == "cluster's"
    (kubelet / "pki/kubelet-client-current.pem").touch()
    assert start() == {"config.yaml": "own", "kubelet-config-cluster.yaml": "cluster's"}
    (kubelet / "config.yaml").write_text("later")
    assert start()["config.yaml"] == "later"


@pytest.mark.parametrize("failed_joins", [0, 2])
def test_an_edit_by_hand_outlasts_it(host, failed_joins):
    host.write({CONFIG: CLUSTERS + "maxPods: 77\n"})
    kubelet_edits.note_given(["kind"])
    for _try in range(failed_joins):
        erase_and_join(host, finished=False)
    erase_and_join(host)
    assert (kubelet_config.prove(), "77" in Path(CONFIG).read_text()) == ([], True)
    assert not any(map(os.path.exists, (kubelet_config.OWN, kubelet_config.CLUSTERS, kubelet_config.DROP_IN)))
    assert kubelet_edits.given_before() == ["kind"]


def test_an_edit_that_was_the_fault_is_put_aside(host):
    host.write({CONFIG: "cpuManagerPolicy: bogus\n"})
    erase_and_join(host)
    assert kubelet_config.COPY in kubelet_config.prove()[0]
    assert (Path(CONFIG).read_text(), Path(kubelet_config.COPY).read_text()) == (CLUSTERS, "cpuManagerPolicy: bogus\n")


def test_an_edit_is_not_blamed_for_a_slow_pod_network(host):
    host.write({CONFIG: "maxPods: 77\n", "/no-pod-network": ""})
    erase_and_join(host)
    assert (kubelet_config.prove(), Path(CONFIG).read_text()) == ([], "maxPods: 77\n")


def test_a_full_disk_and_a_damaged_record_do_not_stop_it(host, monkeypatch):
    host.write({CONFIG: "maxPods: 77\n", kubelet_edits.GIVEN: "{"})

    def write_once_there_is_room(path, *content):
        if Path(CONFIG).exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        write_atomically(path, *content)

    monkeypatch.setattr(kubelet_config, "write_atomically", write_once_there_is_room)
    erase_and_join(host)
    assert (kubelet_config.prove(), Path(CONFIG).read_text()) == ([], "maxPods: 77\n")


@pytest.mark.parametrize("cut_short", ["before the erasure", "after the join"])
def test_what_is_edited_after_a_run_was_cut_short_is_what_stays(host, cut_short):
    host.write({CONFIG: "maxPods: 77\n"})
    if cut_short == "after the join":
        erase_and_join(host)
    else:
        with pytest.raises(SlipwayError), kubelet_config.saved():
            raise SlipwayError("The kubelet does not stop.")
    host.write({CONFIG: "maxPods: 88\n"})
    assert not kubelet_config.prepare_join()
    erase_and_join(host)
    assert (kubelet_config.prove(), Path(CONFIG).read_text()) == ([], "maxPods: 88\n")
