"""Each kind of rollback on 3+3 hosts under load, from 1.33 to 1.34. Run by `make lab-test-long`."""

import json

import pytest
from lab_checks import everywhere, leftovers, node_states
from lab_client import (
    as_users_see_it,
    assert_refused,
    attempt,
    beside_the_inventory,
    eventually,
    kill_after,
    kubectl,
    play,
)
from lab_trials import (
    GATES,
    HOSTS,
    MANIFESTS,
    SERVERS,
    behaviour,
    cluster_at,
    everyone,
    fixed_state,
    under_load,
    when_watching,
)

pytestmark = pytest.mark.long
OLD, NEW, PATCHED = "1.33.4", "1.34.0", "1.34.3"


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with cluster_at(OLD):
        yield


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
        assert {node_states()[host] for host in SERVERS} == {f"Ready v{OLD}"}
    assert (behaviour(SERVERS), fixed_state(SERVERS), leftovers()) == (everyone(OLD, "33"), before, [])


def test_the_other_jobs_work_during_a_trial_or_say_why_not():
    play("upgrade", version=NEW, trial=True)
    assert play("upgrade", version=NEW, trial=True).changed == 0
    output = play("status", report_dir=str(beside_the_inventory("reports"))).output
    assert all(words in output for words in ("1.34.0 as 1.33", "or rollback to take it back", "No drift")), output
    with as_users_see_it():
        assert len(play("status").output.splitlines()) <= 70
    [report] = json.loads((beside_the_inventory("reports") / "status.json").read_text())["clusters"]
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
    assert "it will take about" in play("plan", version=PATCHED).output
    play("upgrade", version=PATCHED, max_unavailable=2)
    etcd = everywhere(f"cat {MANIFESTS}/etcd.yaml; pgrep -x etcd", SERVERS)
    with under_load("w1"):
        kill_after("Ask each component on cp1", "rollback", seconds=8)
        play("rollback")
    assert (behaviour(SERVERS), node_states()) == (everyone(NEW, "34"), dict.fromkeys(HOSTS, f"Ready v{NEW}"))
    assert everywhere(f"cat {MANIFESTS}/etcd.yaml; pgrep -x etcd", SERVERS) == etcd
    assert (play("rollback").changed, play("configure").changed, leftovers()) == (0, 0, [])
