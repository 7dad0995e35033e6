"""Hooks on a 1+1 cluster. Two spare hosts stand for load balancers, and one of them is off."""

import json

import pytest
from lab_checks import leftovers, node_states
from lab_client import (
    ROOT,
    assert_refused,
    attempt,
    eventually,
    inventory,
    kubectl,
    lab,
    play,
    quick_to_notice,
    running_lab,
    sh,
)
from lab_fleet import jam_drains

pytestmark = pytest.mark.long
NOTE = "echo {{ inventory_hostname }} {{ ansible_host }} {{ group_names | join }} on $(hostname) >>/var/tmp/hook"
ON_THE_BALANCER = {"ansible.builtin.shell": NOTE, "delegate_to": "spare1"}
LOST = {"name": "Tell the other balancer", "ansible.builtin.ping": {}, "delegate_to": "spare2"}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with running_lab(1, 1, spares=2):
        lab("power", "off", "spare2")
        play("bootstrap", version="1.34.3", kubeadm_config=quick_to_notice())
        yield


@pytest.fixture
def hook(tmp_path):
    def write(*tasks):
        (tmp_path / "hook.yml").write_text(json.dumps(tasks))
        return str(tmp_path / "hook.yml")

    return write


def notes(host):
    """Reads them once."""
    return sh(host, "touch /var/tmp/hook; cat /var/tmp/hook; rm /var/tmp/hook").splitlines()


def note_of_w1(host):
    return f"w1 {inventory()['all']['children']['kube_node']['hosts']['w1']['ansible_host']} kube_node on {host}"


def test_an_unreachable_balancer_stops_the_job_before_the_drain(hook, tmp_path):
    sh("w1", "touch /run/reboot-required")
    run = attempt("patch", before_node=hook(LOST, ON_THE_BALANCER), report_dir=str(tmp_path))
    assert_refused(run, "slipway_before_node failed for w1")
    [record] = json.loads((tmp_path / "patch.json").read_text())["clusters"]
    assert record["outcome"] == "failed"
    assert record["failures"][0].startswith("Tell the other balancer: spare2 is unreachable.")
    assert (notes("spare1"), leftovers()) == ([], [])
    assert sh("w1", "ls /run/reboot-required")


def test_a_hook_is_about_its_node_wherever_it_runs(hook):
    path = hook({"ansible.builtin.shell": NOTE}, ON_THE_BALANCER, {**ON_THE_BALANCER, "delegate_to": "cp1"})
    play("patch", before_node=path, after_node=path)
    for host in ("w1", "spare1", "cp1"):
        assert notes(host) == [note_of_w1(host)] * 2


def test_a_node_whose_drain_failed_gets_its_second_hook_though_nothing_is_left_to_do(hook):
    path = hook(ON_THE_BALANCER)
    given = {"before_node": path, "after_node": path, "evict_bare_pods": True}
    sh("w1", "touch /run/reboot-required")
    jam_drains("w1")
    assert_refused(attempt("patch", drain_timeout=3, **given), "default/stuck")
    jam_drains("w1", jammed=False)
    sh("w1", "rm /run/reboot-required")
    assert len(notes("spare1")) == 1
    play("patch", **given)
    assert notes("spare1") == [note_of_w1("spare1")] * 2
    assert play("patch", **given).changed == 0
    assert "slipway-owed-hooks" not in kubectl("get", "configmaps", "-n", "kube-system")


def test_a_fence_is_about_its_node_and_its_lost_host_is_reported(hook):
    given = {"unhealthy_after": 0, "repair_cooldown": 0}
    lab("power", "off", "w1")
    eventually(lambda: node_states()["w1"].startswith("NotReady"))
    run = attempt("remediate", **given, fence=hook(LOST, ON_THE_BALANCER), repair_timeout=1)
    assert_refused(run, "spare2 is unreachable", "w1 is given up")
    assert notes("spare1") == []
    assert "slipway-lock" not in " ".join(leftovers())
    kubectl("uncordon", "w1")
    fence = {"ansible.builtin.include_tasks": str(ROOT / "tests/lab/fence.yml")}
    play("remediate", **given, fence=hook(ON_THE_BALANCER, fence))
    # The second is for restoring the power, so the confirmation was seen.
    assert notes("spare1") == [note_of_w1("spare1")] * 2
    assert node_states()["w1"].startswith("Ready")
