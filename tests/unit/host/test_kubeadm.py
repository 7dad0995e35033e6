import os

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node import host_lock
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm import kubeadm, settings_files

TOKEN, LOG = "abcdef.0123456789abcdef", "/run/slipway/kubeadm-log"


def join():
    secrets = {"token": TOKEN, "authority": "CA"}
    kubeadm.start("join", "1.34.3", [], {}, kubeadm.join_files([{"kind": "JoinConfiguration"}], "cp:6443", secrets))


def test_a_token_reaches_no_command_line_and_no_message(host):
    host.answer("systemd-run", lambda: host.write({LOG: f"token {TOKEN} is invalid"}))
    join()
    with pytest.raises(SlipwayError, match=r"Its output ends:\ntoken <token> is invalid"):
        kubeadm.finish()
    assert (host.commands(TOKEN), os.stat("/run/slipway/kubeadm-config").st_mode & 0o777) == ([], 0o600)


def test_only_a_second_try_overlooks_what_is_in_the_way(host):
    join()
    join()
    assert ["Port-10250" in line for line in host.commands("systemd-run")] == [False, True]


def test_a_kubeadm_that_never_ends_is_not_run_beside(host):
    host.units[kubeadm.UNIT]["ActiveState"] = "activating"
    host.answer("systemctl show", lambda: setattr(host, "now", host.now + 600) or "ActiveState=activating")
    with pytest.raises(SlipwayError, match="still running"):
        join()
    assert host.commands("systemd-run") == []


def test_a_host_is_locked_by_one_run_at_a_time(host):
    first, second = {"name": "first"}, {"name": "second"}
    host_lock.take(first, "", None)
    with pytest.raises(SlipwayError, match="just locked by first"):
        host_lock.take(second, "", None)
    host_lock.take(second, "", host_lock.read())
    with pytest.raises(SlipwayError, match="holder is now second"):
        host_lock.check(first)
    host_lock.release(first)
    host_lock.check(second)
    host_lock.release(second)
    assert not os.path.exists("/var/lib/slipway")


@pytest.mark.parametrize(("edit", "drifted"), [("# maxPods: 5\n\n", False), ("maxPods: 5\n", True)])
def test_a_comment_is_no_drift(host, edit, drifted):
    host.write({"/var/lib/kubelet/config.yaml": f"a: 1\n{edit}b: 2\n"})
    assert bool(settings_files.changed_files("1.34.3", [], False, "a: 1\nb: 2\n")) is drifted


@pytest.mark.parametrize(
    ("version", "cgroup", "ignored"), [("1.35.0", 1, True), ("1.35.0", 2, False), ("1.34.3", 1, False)]
)
def test_kubeadm_lets_an_allowed_cgroup_v1_pass(host, version, cgroup, ignored):
    host.write({"/sys/fs/cgroup/cgroup.controllers": ""} if cgroup == 2 else {})
    kubeadm.start("join", version, [], {}, {})
    assert bool(host.commands("--ignore-preflight-errors=SystemVerification")) == ignored
