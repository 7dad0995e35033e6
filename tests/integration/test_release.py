"""The last release builds a cluster with a pool and an agent, and takes a backup. This checkout takes it from there."""

import json
import subprocess

import pytest
from lab_checks import leftovers, node_states, started
from lab_client import (
    ROOT,
    assert_refused,
    attempt,
    deploy_web,
    eventually,
    kubectl,
    lab,
    objects,
    play,
    quick_to_notice,
    running_lab,
    sh,
)
from lab_configs import file, os_configs
from lab_pools import machines, pool

pytestmark = pytest.mark.long
RELEASE = "289e763"
OLD, NEW = "1.33.4", "1.34.3"


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """The inventory's variables, once the release has done its part."""
    folder = tmp_path_factory.mktemp("release")
    (collection := folder / "ansible_collections/slipway/kube").mkdir(parents=True)
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", collection], input=archive, check=True)
    with running_lab(control_planes=1, workers=1):
        variables = {
            "version": OLD,
            "agent": True,
            "kubeadm_config": quick_to_notice(),
            "os_configs": os_configs(file("/etc/mine", "first")),
            "machine_pools": [pool("web", 1)],
            "backup_dir": str(folder / "backups"),
            "backup_passphrase": "correct horse",
            "report_dir": str(folder / "reports"),
        }

        def released(job):
            extra = json.dumps({f"slipway_{name}": value for name, value in variables.items()})
            playbook = ("ansible-playbook", f"slipway.kube.{job}", "-e", extra)
            lab("run", "--", "env", f"ANSIBLE_COLLECTIONS_PATH={folder}", *playbook)

        released("bootstrap")
        deploy_web()
        released("backup")
        assert kubectl("get", "secret", "-n", "slipway-system", "osc.token", "-o", "name"), "the release's own token"
        yield variables


def test_a_new_release_drains_no_node_and_rolls_no_pool(given):
    def state():
        services = [started(host, "kubelet", "containerd") for host in ("cp1", "w1")]
        return services, machines("web"), sorted(objects("pods"))

    before = state()
    for job in ("bootstrap", "configure", "replace", "upgrade"):
        play(job, **given)
    assert state() == before
    assert "DrainStarted" not in kubectl("get", "events")
    assert play("bootstrap", **given).changed == 0


def test_its_nodes_are_repaired_to_what_they_ran(given):
    sh("w1", "systemctl stop slipway-agent kubelet; rm /etc/mine")
    eventually(lambda: node_states()["w1"].startswith("NotReady"))
    play("remediate", **{**given, "os_configs": os_configs(file("/etc/mine", "edited"))}, unhealthy_after=0)
    assert (sh("w1", "cat /etc/mine"), node_states()["w1"]) == ("first", f"Ready v{OLD}")


def test_its_backup_is_restored(given):
    kubectl("create", "configmap", "after-the-backup")
    play("restore", **given, confirm="kubernetes")
    assert "after-the-backup" not in objects("configmaps")
    eventually(lambda: set(node_states().values()) == {f"Ready v{OLD}"})


def test_its_cluster_is_upgraded(given):
    [before] = machines("web")
    play("upgrade", **{**given, "version": NEW})
    [after] = machines("web")
    assert (node_states(), leftovers()) == (dict.fromkeys(["cp1", "w1", after], f"Ready v{NEW}"), [])
    assert after != before


def test_a_machine_that_lost_its_node_is_kept_until_it_has_a_successor(given):
    ready, [lost] = node_states()["cp1"], machines("web")
    given = {**given, "version": ready.removeprefix("Ready v")}
    kubectl("delete", "node", lost)
    assert_refused(attempt("bootstrap", **given), f"{lost} has no Node")
    assert "2 of 3 healthy" in play("remediate", **given, max_unhealthy=0).output
    assert machines("web") == [lost]
    assert f"repaired {lost}" in play("remediate", **given).output
    [successor] = machines("web")
    assert (successor != lost, node_states()[successor]) == (True, ready)
    assert "slipway-repairs" not in objects("configmaps", "-n", "kube-system")


def test_reset_strands_no_machine(given):
    assert_refused(
        attempt("reset", **{**given, "machine_pools": []}, confirm="kubernetes"), "slipway_machine_pools lacks"
    )
    play("reset", **given, confirm="kubernetes")
    assert machines("web") == []
