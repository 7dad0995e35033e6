"""Trials and rollbacks on 3+3 hosts under load, from 1.32 to 1.34. Run by `make lab-test-long`."""

import json
import threading

import pytest
from lab_checks import everywhere, leftovers, node_states
from lab_client import (
    assert_refused,
    attempt,
    beside_the_inventory,
    deploy_web,
    eventually,
    kill_after,
    kubectl,
    lab,
    play,
    running_lab,
)
from lab_trials import MANIFESTS, behaviour, fixed_state, under_load

pytestmark = pytest.mark.long
OLDEST, OLD, NEW, PATCHED = "1.32.3", "1.33.4", "1.34.0", "1.34.3"
SERVERS = ["cp1", "cp2", "cp3"]
HOSTS = [*SERVERS, "w1", "w2", "w3"]
GATE = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": "gate"}
GATES = [{**GATE, "expression": "data.open == 'yes'"}]


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with running_lab(control_planes=3, workers=3):
        play("bootstrap", version=OLDEST)
        deploy_web()
        kubectl("create", "configmap", "gate", "--from-literal=open=yes")
        yield


def everyone(version, minor):
    return [(version, minor)] * len(SERVERS)


def test_a_trial_and_its_rollback_are_each_finished_after_a_kill_and_keep_every_write():
    before, pods = fixed_state(SERVERS), everywhere(f"cat {MANIFESTS}/*", SERVERS)
    with under_load("w1") as writes:
        kill_after("Check the lock. Next: the trial of 1.33.4 on cp2", "upgrade", seconds=4, version=OLD, trial=True)
        assert "on trial" in play("upgrade", version=OLD, trial="true").output
        assert (behaviour(SERVERS), fixed_state(SERVERS)) == (everyone(OLD, "32"), before)
        writes.of_many_kinds("first")
        kill_after("Check that cp3 serves, before stopping cp2", "rollback", seconds=4)
        play("rollback")
    assert (behaviour(SERVERS), everywhere(f"cat {MANIFESTS}/*", SERVERS)) == (everyone(OLDEST, "32"), pods)
    assert (fixed_state(SERVERS), play("rollback").changed, leftovers()) == (before, 0, [])


def when_watching(act):
    def wait():
        eventually(lambda: "watching the trial" in kubectl("get", "events", "-A", check=False), 600)
        act()

    kubectl("delete", "events", "-A", "--all")
    (thread := threading.Thread(target=wait)).start()
    return thread


def test_a_soak_goes_back_without_a_host_that_it_has_lost():
    cutting = when_watching(lambda: lab("power", "off", "cp3"))
    run = attempt("upgrade", version=OLD, trial_soak=300, node_timeout=90)
    cutting.join()
    assert_refused(run, "was rolled back", "cp3 could not be reached")
    assert behaviour(SERVERS[:2]) == everyone(OLDEST, "32")[:2]
    assert_refused(attempt("rollback"), "cp3 may still be on trial")
    lab("power", "on", "cp3")
    eventually(lambda: node_states()["cp3"].startswith("Ready"), 180)
    play("rollback")
    assert (behaviour(SERVERS), leftovers()) == (everyone(OLDEST, "32"), [])


def test_a_soak_that_passes_commits():
    with under_load("w1"):
        play("upgrade", version=OLD, trial_soak=20, gates=GATES)
    assert (behaviour(SERVERS), node_states()) == (everyone(OLD, "33"), dict.fromkeys(HOSTS, f"Ready v{OLD}"))
    assert_refused(attempt("rollback"), "committed to 1.33", f"before-{OLD}.tar.gz on cp1")


def test_a_gate_that_shuts_during_the_soak_causes_the_rollback():
    shutting = when_watching(lambda: kubectl("patch", "configmap/gate", "-p", json.dumps({"data": {"open": "no"}})))
    with under_load("w1"):
        run = attempt("upgrade", version=NEW, trial_soak=300, gates=GATES)
    shutting.join()
    assert_refused(run, "the gate on ConfigMap gate is shut", "was rolled back")
    assert (behaviour(SERVERS), leftovers()) == (everyone(OLD, "33"), [])


def test_rollback_works_with_every_api_server_down():
    before = fixed_state(SERVERS)
    with under_load("w1") as writes:
        play("upgrade", version=NEW, trial=True)
        assert (behaviour(SERVERS), fixed_state(SERVERS)) == (everyone(NEW, "33"), before)
        writes.of_many_kinds("second")
        # As if the new binary could not stay up.
        everywhere(f"sed -i 's/emulated-version=1.33/emulated-version=1.20/' {MANIFESTS}/kube-apiserver.yaml", SERVERS)
        eventually(lambda: not any(everywhere("pgrep -x kube-apiserver", SERVERS)))
        play("rollback")
    assert (behaviour(SERVERS), fixed_state(SERVERS), leftovers()) == (everyone(OLD, "33"), before, [])


def test_the_other_jobs_work_during_a_trial_or_say_why_not():
    play("upgrade", version=NEW, trial=True)
    assert play("upgrade", version=NEW, trial=True).changed == 0
    output = play("status", report_dir=str(beside_the_inventory("reports"))).output
    assert all(words in output for words in ("1.34.0 as 1.33", "or rollback to take it back", "No drift")), output
    [report] = json.loads(beside_the_inventory("reports/status.json").read_text())["clusters"]
    assert report["trial"] == {"version": NEW, "emulates": "1.33"}
    assert_refused(attempt("rotate", rotate="ca"), "1.34.0 is on trial")
    assert play("configure").changed == 0
    play("remove_node", nodes="w3")
    play("bootstrap", version=NEW)
    assert node_states()["w3"] == f"Ready v{OLD}"
    play("backup", backup_dir=str(beside_the_inventory("backups")))


def test_a_commit_is_finished_after_a_kill():
    with under_load("w1"):
        kill_after("Ask each component on cp1", "upgrade", version=NEW)
        assert f"kube-proxy:v{OLD}" in kubectl("get", "daemonset/kube-proxy", "-n", "kube-system", "-o=wide")
        assert_refused(attempt("rollback"), "committed to 1.34")
        play("upgrade", version=NEW)
    assert (behaviour(SERVERS), node_states()) == (everyone(NEW, "34"), dict.fromkeys(HOSTS, f"Ready v{NEW}"))
    assert everywhere(f"grep -l emulated {MANIFESTS}/*", SERVERS) == [""] * 3


def test_a_named_workers_kubelet_goes_back_a_minor():
    with under_load("w1"):
        assert f"before-{NEW}.tar.gz" in play("rollback", nodes="w2").output
    assert node_states() == {**dict.fromkeys(HOSTS, f"Ready v{NEW}"), "w2": f"Ready v{OLD}"}
    play("upgrade", version=NEW)


def test_a_patch_upgrade_goes_back_after_a_kill_and_etcd_stays():
    play("upgrade", version=PATCHED, max_unavailable=2)
    etcd = everywhere(f"cat {MANIFESTS}/etcd.yaml; pgrep -x etcd", SERVERS)
    with under_load("w1"):
        kill_after("Ask each component on cp1", "rollback", seconds=8)
        play("rollback")
    assert (behaviour(SERVERS), node_states()) == (everyone(NEW, "34"), dict.fromkeys(HOSTS, f"Ready v{NEW}"))
    assert everywhere(f"cat {MANIFESTS}/etcd.yaml; pgrep -x etcd", SERVERS) == etcd
    assert (play("rollback").changed, play("configure").changed, leftovers()) == (0, 0, [])
