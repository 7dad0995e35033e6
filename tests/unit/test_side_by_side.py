"""A batch, configured by the role's own task file. A connection plugin stands in for the hosts."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from ansible_collections.slipway.kube.plugins.plugin_utils._execute import side_by_side

pytestmark = pytest.mark.playbook

# No host's apply ends before that of every other has begun. A host's name says how it ends.
CONNECTION = '''
import json, os, pathlib, time
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: stub
short_description: Stub
description: Stub
extends_documentation_fragment: connection_pipelining
"""
ENDS = {"good": {"changed": True}, "undone": {"failed": True, "code": "rolled_back"}, "broken": {"failed": True}}

class Connection(ConnectionBase):
    transport = "stub"
    has_pipelining = always_pipeline_modules = True
    _connect = put_file = fetch_file = close = lambda self, *paths: self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        if b"modules.osc" not in (in_data or b""):
            return 0, b"{}", b""
        host, begun = self._play_context.remote_addr, pathlib.Path(os.environ["BEGUN"])
        (begun / host).touch(exist_ok=False)
        while len(list(begun.iterdir())) < int(os.environ["HOSTS"]):
            time.sleep(0.05)
        if host == "lost":
            raise AnsibleConnectionFailure("No route")
        if host == "killed":
            os._exit(1)
        return 0, json.dumps({**ENDS[host.rstrip("12")], "msg": f"It is {host}."}).encode(), b""
'''
PLAY = """
- hosts: all
  gather_facts: false
  tasks:
    - set_fact:
        __decide_work: {version: v, programs: [], cni_plugins: "", config: [{spec: {}}]}
        __prepare_drift: {sandbox_config: {v: []}}
        __run_failures: []
      run_once: true
- hosts: all[0]
  gather_facts: false
  vars:
    __run_next: {title: Configure}
    __run_step:
      {hosts: "{{ groups.all }}", configuration: true, settings: "{{ settings }}", checks: {}, verify_undone: {}}
  tasks:
    - include_role: {name: slipway.kube.run, tasks_from: change, rolespec_validate: false}
"""
RETURN = "Wait until the nodes are Ready again] ***"


@pytest.fixture
def configure(tmp_path):
    def run(*hosts, settings=False):
        (tmp_path / "stub.py").write_text(CONNECTION)
        (tmp_path / "play.yml").write_text(PLAY)
        (tmp_path / "begun").mkdir()
        given = {"ansible_connection": "stub", "ansible_become": False, "ansible_python_interpreter": "python3"}
        own = {"ANSIBLE_CONNECTION_PLUGINS": ".", "BEGUN": str(tmp_path / "begun"), "HOSTS": str(len(hosts))}
        program = Path(sys.executable).with_name("ansible-playbook")
        argv = [
            program,
            "-i",
            ",".join(hosts) + ",",
            "play.yml",
            "-f",
            "1",
            "-e",
            json.dumps({**given, "settings": settings}),
        ]
        options = {"input": "", "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(argv, cwd=tmp_path, env={**os.environ, **own}, check=False, **options)

    return run


def test_all_hosts_work_at_once(configure):
    result = configure("good", "good1", "good2")
    assert (result.returncode, result.stdout.count("\nchanged: ")) == (0, 3), result.stdout + result.stderr
    assert result.stdout.count(" has begun)") == 6


def test_the_batch_returns_to_service_if_all_that_failed_have_rolled_back(configure):
    output = configure("undone1", "good", "undone2").stdout
    assert all(words in output for words in ("It is undone1.", "It is undone2.", "(item=good)")), output
    assert "skipping" not in output.partition(RETURN)[2].splitlines()[1]


@pytest.mark.parametrize(("host", "cause"), [("broken", "It is broken."), ("lost", "No route"), ("killed", "died")])
def test_the_batch_stays_cordoned_if_one_may_be_half_changed(configure, host, cause):
    output = configure("undone", host).stdout
    assert cause in output
    assert "No further node was changed." in output
    assert "skipping" in output.partition(RETURN)[2].splitlines()[1]


def test_the_batch_stays_cordoned_if_one_lacks_the_settings_that_go_with_its_configuration(configure):
    output = configure("good", "undone", settings=True).stdout
    assert "skipping" in output.partition(RETURN)[2].splitlines()[1], output


def test_a_task_that_times_out_ends_the_hosts_process():
    def time_out(*_arguments):
        raise TimeoutError

    work, before = side_by_side._HostWork(signal.pause), signal.signal(signal.SIGALRM, time_out)
    try:
        with pytest.raises(TimeoutError):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            work.result()
    finally:
        signal.signal(signal.SIGALRM, before)
    assert multiprocessing.active_children() == []


def test_ctrl_c_ends_a_hosts_process_without_a_result():
    work = side_by_side._HostWork(lambda: signal.raise_signal(signal.SIGINT) or {"changed": True})
    assert work.result()["failed"]


def test_a_host_whose_process_could_not_start_has_failed(monkeypatch):
    monkeypatch.setattr(os, "fork", Mock(side_effect=BlockingIOError))
    action, variables = Mock(), {"ansible_play_batch": ["c"], "ansible_forks": 5}
    action._templar.template.return_value = ["w1", "w2"]
    run = side_by_side.side_by_side(lambda *_arguments: {"changed": True})
    with pytest.raises(BlockingIOError):
        run(action, None, {**variables, "__run_turn": 0})
    assert run(action, None, {**variables, "__run_turn": 2}) == {"failed": True, "msg": "Its work did not start."}
