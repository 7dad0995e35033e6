import errno
import os
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node import node_health
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm import kubeadm, kubelet_edits
from ansible_collections.slipway.kube.plugins.module_utils._node.repair import kubelet_config
from ansible_collections.slipway.kube.plugins.module_utils._system.files import write_record

# No Path: on Python 3.9, one that is made before the fixture would reach the real disk.
CONFIG, CLUSTERS = "/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n"


@pytest.fixture(autouse=True)
def kubelet(host, monkeypatch):
    def await_ready(*_arguments, **_options):
        if "bogus" in Path(CONFIG).read_text() or os.path.exists("/no-pod-network"):
            raise SlipwayError("The Node is not Ready.")

    monkeypatch.setattr(node_health, "await_ready", await_ready)


def erase_and_join(host, finished=True):
    with kubelet_config.saved():
        for path in Path(CONFIG).parent.iterdir():
            path.unlink()
    kubeadm.begin("join", "1.34.3")
    host.write({CONFIG: CLUSTERS})
    if finished:
        kubeadm.accept()


@pytest.mark.parametrize("failed_joins", [0, 2])
def test_an_edit_by_hand_outlasts_it(host, failed_joins):
    host.write({CONFIG: CLUSTERS + "maxPods: 77\n"})
    kubelet_edits.note_given(["kind"])
    for _try in range(failed_joins):
        erase_and_join(host, finished=False)
    erase_and_join(host)
    assert kubelet_config.put_back() == []
    assert ("77" in Path(CONFIG).read_text(), kubelet_edits.given_before()) == (True, ["kind"])
    assert not os.path.exists(kubelet_config.SAVED)


def test_an_edit_that_was_the_fault_is_put_aside(host):
    host.write({CONFIG: "cpuManagerPolicy: bogus\n"})
    erase_and_join(host)
    assert kubelet_config.REJECTED in kubelet_config.put_back()[0]
    assert (Path(CONFIG).read_text(), Path(kubelet_config.REJECTED).read_text()) == (
        CLUSTERS,
        "cpuManagerPolicy: bogus\n",
    )


def test_without_an_edit_the_kubelet_is_not_restarted(host):
    host.write({CONFIG: CLUSTERS})
    erase_and_join(host)
    assert (kubelet_config.put_back(), host.commands("systemctl")) == ([], [])


def test_an_edit_is_not_blamed_for_a_slow_pod_network(host):
    host.write({CONFIG: "maxPods: 77\n", "/no-pod-network": ""})
    erase_and_join(host)
    assert (kubelet_config.put_back(), Path(CONFIG).read_text()) == ([], "maxPods: 77\n")


def test_a_full_disk_and_a_damaged_record_do_not_stop_it(host, monkeypatch):
    host.write({CONFIG: "maxPods: 77\n", kubelet_edits.GIVEN: "{"})

    def write_once_there_is_room(path, record):
        if Path(CONFIG).exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        write_record(path, record)

    monkeypatch.setattr(kubelet_config, "write_record", write_once_there_is_room)
    erase_and_join(host)
    assert (kubelet_config.put_back(), Path(CONFIG).read_text()) == ([], "maxPods: 77\n")


def test_an_edit_outlasts_a_run_that_ends_with_the_join(host):
    host.write({CONFIG: "maxPods: 77\n"})
    erase_and_join(host)
    assert kubelet_config.is_owed()
    erase_and_join(host)
    assert (kubelet_config.put_back(), Path(CONFIG).read_text(), kubelet_config.is_owed()) == (
        [],
        "maxPods: 77\n",
        False,
    )


def test_an_edit_after_an_erasure_that_did_not_begin_is_the_one_that_stays(host):
    host.write({CONFIG: "maxPods: 77\n"})
    with pytest.raises(SlipwayError), kubelet_config.saved():
        raise SlipwayError("The kubelet does not stop.")
    assert not kubelet_config.is_owed()
    host.write({CONFIG: "maxPods: 88\n"})
    erase_and_join(host)
    assert (kubelet_config.put_back(), Path(CONFIG).read_text()) == ([], "maxPods: 88\n")
