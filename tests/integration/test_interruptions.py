"""A newcomer's interrupted runs, with a kubeconfig and Ansible's default output. Run by `make lab-test-long`."""

import re
import time

import pytest
from lab_checks import leftovers, node_states
from lab_client import as_users_see_it, assert_refused, attempt, kill, kubectl, lab, play, running_lab, start

pytestmark = pytest.mark.long
OLD, NEW = "1.33.4", "1.34.3"
COREFILE = ".:53 {\n  errors\n  health\n  ready\n  kubernetes cluster.local in-addr.arpa\n  cache 7\n}\n"


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    with running_lab(control_planes=1, workers=1), as_users_see_it():
        yield {"kubeconfig": str(tmp_path_factory.mktemp("desk") / "admin.conf"), "corefile": COREFILE}


def start_until(words, job, **variables):
    process, seen = start(job, **variables), ""
    while words not in (line := process.stdout.readline()):
        assert line, seen
        seen += line
    return process


def test_bare_hosts_are_no_cluster_and_must_give_root(given):
    assert_refused(attempt("plan", version=OLD, **given), "NoCluster")
    assert "bootstrap creates it" in play("status", **given).output
    assert_refused(attempt("bootstrap", "--check", "-eansible_become_user=lab", version=OLD), "does not become root")


def test_a_resumed_creation_leaves_nothing_out(given):
    for step, seconds in (("Create the cluster on cp1", 4), (": Join w1", 0)):
        process = start_until(step, "bootstrap", version=OLD, **given)
        time.sleep(seconds)
        kill(process)
        process.wait()
    output = play("bootstrap", "--limit=cp1,w1", version=OLD, **given).output
    assert output.count("The plan for the bootstrap:") == 1, output
    assert "cache 7" in kubectl("get", "-n", "kube-system", "configmap/coredns", "configmap/slipway-settings", "-oyaml")
    assert play("bootstrap", version=OLD, **given).changed == 0
    assert play("configure", version=OLD, **given).changed == 0
    later = play("bootstrap", version=OLD, **{**given, "corefile": COREFILE.replace("7", "8")})
    assert (later.changed, "differs from slipway_corefile" in later.output) == (0, True)


def test_an_upgrade_that_cannot_read_the_control_plane_is_refused(given):
    assert_refused(attempt("upgrade", "-eansible_become_user=lab", version=NEW, **given), "HostUnreachable: cp1")


def test_a_resumed_upgrade_says_what_it_waits_for_and_what_a_lost_host_leaves(given):
    process = start_until("upgrade apply on cp1", "upgrade", version=NEW, **given)
    time.sleep(8)
    kill(process)
    process.wait()
    for _attempt in range(5):
        process, output = start("upgrade", version=NEW, **given), ""
        for line in process.stdout:
            output += line
            if re.search(r"step \d+ of \d+: Switch w1", line):
                lab("power", "off", "w1")
        print(output)
        assert process.wait() == 2
        # kubeadm has the only API server down for some of its time.
        if "ApiUnreadable" not in output:
            break
    assert "Wait for any kubeadm or OS update that an earlier run left running" in output
    assert "This run leaves w1 cordoned." in output
    assert not re.search(r"Origin:|=> \{|\{\{", output)


def test_the_upgrade_is_finished_once_the_host_is_back(given):
    assert_refused(attempt("upgrade", version=NEW, **given), "BatchUnfinished", "--limit '!w1'")
    lab("power", "on", "w1")
    play("upgrade", version=NEW, **given)
    assert (node_states(), leftovers()) == (dict.fromkeys(["cp1", "w1"], f"Ready v{NEW}"), [])
