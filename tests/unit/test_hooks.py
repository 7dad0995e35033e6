"""Hooks, run by the role's own task files for two clusters side by side. A script stands in for ssh."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.playbook

# It answers with the user and the address that it was given.
SSH = """#!/bin/sh
for word; do case $word in User=*) user=${word#User=};; *.invalid) address=$word;; esac; done
[ "$address" != dead.invalid ] || { echo No route to host >&2; exit 255; }
printf '%s@%s' "$user" "$address" | tr -d '"'
"""
HOSTS = """
[coordinators]
cp1 ansible_host=cp1.invalid ansible_user=cp only_cp1=true
cp2
[workers]
w1.example ansible_host=w1.invalid ansible_user=worker rack=7
w2.invalid
w3 ansible_host="{{ inventory_hostname }}.invalid"
[workers:vars]
backend="{{ inventory_hostname_short }}:80"
[others]
lb1 ansible_host=lb1.invalid ansible_user=balancer
lb2.invalid
lb3 ansible_host="{{ inventory_hostname }}.invalid"
dead ansible_host=dead.invalid
"""
PLAYS = """
- hosts: coordinators
  gather_facts: false
  tasks:
    - {slipway.kube.cluster_coordinators: {job: status}, when: false}
    - set_fact: {__decide_cluster: "{{ inventory_hostname }}", __run_failures: [], __run_step: {failure: It failed.}}
- hosts: coordinators
  gather_facts: false
  strategy: host_pinned
  tasks:
    - block:
        - include_role: {name: slipway.kube.run, tasks_from: "{{ __run_next.runner }}", rolespec_validate: false}
          loop: "{{ steps[inventory_hostname] }}"
          loop_control: {loop_var: __run_next}
      rescue:
        - import_role: {name: slipway.kube.run, tasks_from: _record_failure, rolespec_validate: false}
    - copy: {content: "{{ __run_failures | to_json }}", dest: "{{ playbook_dir }}/{{ inventory_hostname }}.json"}
      delegate_to: localhost
"""
NOTE = "- {shell: 'echo {{ inventory_hostname }} >>{{ playbook_dir }}/ran', delegate_to: localhost}\n"


@pytest.fixture
def hooks(tmp_path):
    def run(**clusters):
        """Takes each coordinating host's hooks as (node or None, tasks), and returns the failures that it recorded."""
        (tmp_path / "ssh").write_text(SSH)
        (tmp_path / "ssh").chmod(0o755)
        (tmp_path / "hosts.ini").write_text(HOSTS)
        (tmp_path / "play.yml").write_text(PLAYS)
        steps = {"cp1": [], "cp2": []}
        for name, own in clusters.items():
            for index, (node, tasks) in enumerate(own):
                (path := tmp_path / f"{name}-{index}.yml").write_text(tasks)
                kind = {"runner": "node_hook", "host": node} if node else {"runner": "batch_hook", "batch": ["w3"]}
                steps[name].append({**kind, "title": "Hook", "path": str(path)})
        program = Path(sys.executable).with_name("ansible-playbook")
        result = subprocess.run(
            [program, "-i", "hosts.ini", "play.yml", "-u", "nobody", "-e", json.dumps({"steps": steps})],
            cwd=tmp_path,
            env={**os.environ, "ANSIBLE_SSH_EXECUTABLE": str(tmp_path / "ssh")},
            input="",
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return {name: json.loads((tmp_path / f"{name}.json").read_text()) for name in steps}

    return run


def test_a_node_hook_has_the_nodes_variables_and_facts(hooks, tmp_path):
    (tmp_path / "roles/mine/tasks").mkdir(parents=True)
    (tmp_path / "roles/mine/tasks/main.yml").write_text("- include_tasks: '{{ group_names[0] }}.yml'\n")
    (tmp_path / "roles/mine/tasks/workers.yml").write_text("- set_fact: {kept: '{{ backend }}'}\n")
    before = """
- {raw: id, register: reached}
- include_role: {name: mine}
- assert:
    that:
      - inventory_hostname == slipway_node
      - ansible_host == inventory_hostname_short ~ '.invalid'
      - group_names == ['workers']
      - only_cp1 is undefined
      - rack | default(0) == hostvars[slipway_node].rack | default(0)
  delegate_to: lb1
"""
    after = "- assert: {that: [kept == 'w1:80', reached.stdout == 'worker@w1.invalid', rack == 7]}"
    batch = "- assert: {that: [kept is undefined, hostvars.w3.reached.stdout == 'nobody@w3.invalid']}"
    steps = [*((node, before) for node in ("w1.example", "w2.invalid", "w3")), ("w1.example", after), (None, batch)]
    assert hooks(cp1=steps) == {"cp1": [], "cp2": []}


def test_a_delegated_task_connects_to_its_delegate(hooks):
    hook = """
- {raw: id, delegate_to: "{{ item }}", loop: [lb1, lb2.invalid, lb3, cp1], register: reached}
- {command: "echo {{ ansible_host }}", delegate_to: localhost, register: here}
- assert:
    that:
      - here.stdout == 'w1.invalid'
      - reached.results | map(attribute='stdout') | list == wanted
  vars: {wanted: [balancer@lb1.invalid, nobody@lb2.invalid, nobody@lb3.invalid, cp@cp1.invalid]}
"""
    assert hooks(cp1=[("w1.example", hook)]) == {"cp1": [], "cp2": []}


@pytest.mark.parametrize(
    ("node", "task", "cause"),
    [
        ("dead", "- raw: id", "dead is unreachable."),
        ("w3", "- {raw: id, delegate_to: dead, ignore_errors: true, register: result}", "No route to host"),
        (None, "- {raw: id, delegate_to: dead, run_once: true}", "dead is unreachable."),
        (None, "- {raw: id, delegate_to: '{{ item }}', loop: [lb1, dead], failed_when: false}", "unreachable. dead: "),
        ("dead", "- {raw: id, no_log: true}", "dead is unreachable. The task has no_log."),
        ("dead", f"- block: [raw: id]\n  rescue:\n  {NOTE}  always:\n  {NOTE}", "No route to host"),
    ],
    ids=["node", "ignore_errors", "run_once", "loop", "no_log", "rescue"],
)
def test_an_unreachable_host_ends_its_own_clusters_steps(hooks, tmp_path, node, task, cause):
    slow = "- {wait_for: {path: '{{ playbook_dir }}/cp1.json', timeout: 60}, delegate_to: localhost}\n"
    failures = hooks(cp1=[(node, f"{task}\n{NOTE}"), ("w3", NOTE)], cp2=[("w2.invalid", slow + NOTE)])
    assert cause in failures["cp1"][0]["msg"]
    assert failures["cp2"] == []
    assert (tmp_path / "ran").read_text() == "w2.invalid\n"


def test_a_hook_may_ignore_an_unreachable_host_and_rescue_a_failure(hooks, tmp_path):
    hook = """
- {raw: id, ignore_unreachable: true, register: result}
- {raw: id, ignore_unreachable: true, loop: [1]}
- block: [fail: {msg: mine}]
  rescue: [assert: {that: [result.unreachable, ansible_failed_result.msg == 'mine']}]
"""
    assert hooks(cp1=[("dead", hook + NOTE)]) == {"cp1": [], "cp2": []}
    assert (tmp_path / "ran").read_text() == "dead\n"


@pytest.mark.parametrize("node", ["w3", None])
def test_no_hook_starts_once_the_lock_is_lost(hooks, tmp_path, monkeypatch, node):
    monkeypatch.setenv("ANSIBLE_LOCAL_TEMP", str(tmp_path / "local"))
    as_the_keeper = f"for own in {tmp_path}/local/*/; do printf Lost. >$own/slipway-lock-lost-cp1; done"
    failures = hooks(cp1=[(None, f"- shell: '{as_the_keeper}'"), (node, NOTE)], cp2=[("w2.invalid", NOTE)])
    assert ("Lost." in str(failures["cp1"]), failures["cp2"]) == (True, [])
    assert (tmp_path / "ran").read_text() == "w2.invalid\n"
