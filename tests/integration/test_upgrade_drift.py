"""Drift that goes with an upgrade, here of containerd alone. Run by `make lab-test-long`."""

import json
import re

import pytest
from lab_checks import everywhere, leftovers, node_states
from lab_client import assert_refused, attempt, kubectl, lab, objects, play, running_lab, sh
from lab_configs import file, os_configs, service

pytestmark = pytest.mark.long
VERSION = "1.34.3"


@pytest.fixture(scope="module")
def wanted():
    with running_lab(control_planes=1, workers=1):
        play("bootstrap", version=VERSION)
        yield {"version": VERSION, "containerd_version": json.loads(lab("offers"))["containerd"][-1]}


def kubelet_flag(flag):
    drop_in = {"name": "mine.conf", "content": f"[Service]\nEnvironment=KUBELET_EXTRA_ARGS={flag}\n"}
    return {"name": "kubelet.service", "dropIns": [drop_in]}


def runtime():
    return re.search(r"[\d.]+", objects("nodes")["w1"]["status"]["nodeInfo"]["containerRuntimeVersion"])[0]


@pytest.mark.parametrize(
    "unit",
    [service("mine", "/bin/false"), kubelet_flag("--no-such-flag"), kubelet_flag("--hostname-override=another")],
    ids=["a unit fails", "the kubelet fails", "the kubelet runs but does not report"],
)
def test_harmful_drift_is_taken_back_with_the_versions(wanted, unit):
    before, configs = runtime(), os_configs(file("/etc/mine", "new"), unit)
    stopped = attempt("upgrade", "--limit=w1", **wanted, os_configs=configs, node_timeout=40)
    assert_refused(stopped, "will also change /etc/mine", "w1 went back to the old kubelet")
    assert (node_states()["w1"], runtime(), leftovers()) == (f"Ready v{VERSION}", before, [])
    assert everywhere("ls /etc/mine", ["w1"]) == [""]
    assert "No drift on 2 nodes" in play("status").output


def test_drift_whose_harm_shows_only_in_a_pod_is_taken_back(wanted):
    probe = {"exec": {"command": ["sh", "-c", "test ! -e /host/mine"]}, "periodSeconds": 1, "failureThreshold": 1}
    web = {"name": "web", "image": "lab.test/web", "readinessProbe": probe}
    pod = {
        "containers": [{**web, "volumeMounts": [{"name": "etc", "mountPath": "/host"}]}],
        "volumes": [{"name": "etc", "hostPath": {"path": "/etc"}}],
    }
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": pod}}
    daemons = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "picky"}, "spec": spec}
    kubectl("apply", "-f", "-", stdin=json.dumps(daemons))
    kubectl("rollout", "status", "daemonset/picky", "--timeout=1m")
    before = runtime()
    stopped = attempt("upgrade", "--limit=w1", **wanted, os_configs=os_configs(file("/etc/mine", "")), node_timeout=30)
    assert_refused(stopped, "picky", "w1 went back to the old kubelet")
    assert (node_states()["w1"], runtime(), everywhere("ls /etc/mine", ["w1"])) == (f"Ready v{VERSION}", before, [""])
    kubectl("delete", "daemonset/picky")


def test_sound_drift_is_announced_and_applied_and_its_reboot_is_left(wanted):
    assert "has drifted" not in play("plan", **wanted).output
    rules = [{"path": "/etc/mine", "action": "reboot"}]
    given = {**wanted, "os_configs": os_configs(file("/etc/mine", "new")), "disruption_rules": rules}
    assert "cp1, w1: has drifted, so the upgrade will also change /etc/mine." in play("plan", **given).output
    assert "its drift needs a reboot" in play("upgrade", **given).output
    assert (sh("w1", "cat /etc/mine"), runtime()) == ("new", wanted["containerd_version"])
    assert "configure would reboot for an earlier change" in play("status", **given).output


def test_a_typo_in_a_document_costs_neither_the_table_nor_a_backup(wanted, tmp_path):
    (typo := tmp_path / "typo.yml").write_text("spec: [\n")
    output = play("status", os_configs=[str(typo)]).output
    assert "2 of 2 nodes are Ready" in output and "Drift is unknown" in output and str(typo) in output
    play("backup", os_configs=[str(typo)], backup_dir=str(tmp_path / "backups"))
    assert len(list(tmp_path.glob("backups/*.tar.gz"))) == 1
    assert_refused(attempt("configure", os_configs=[str(typo)]), str(typo))
