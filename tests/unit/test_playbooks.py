"""What the playbooks refuse before they need a host. A script stands in for ssh, so nothing is ever connected to."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def refusal(tmp_path):
    def run(inventory="hosts.ini", *options, status=2, job="status", **variables):
        (tmp_path / "ssh").write_text("#!/bin/sh\necho No route to host >&2; exit 255\n")
        (tmp_path / "ssh").chmod(0o755)
        (tmp_path / "hosts.ini").write_text(f"[kube_control_plane]\ncp1 ansible_ssh_executable={tmp_path}/ssh\n")
        extra = json.dumps({f"slipway_{name}": value for name, value in variables.items()})
        result = subprocess.run(
            [
                Path(sys.executable).with_name("ansible-playbook"),
                "-i",
                inventory,
                f"slipway.kube.{job}",
                "-e",
                extra,
                *options,
            ],
            cwd=tmp_path,
            env={**os.environ, "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


def test_a_mistyped_inventory_fails(refusal):
    assert "kube_control_plane is empty or missing" in refusal("nosuch.yml")


@pytest.mark.parametrize(
    ("task", "fault"),
    [("ansible.builtin.comand: ls", "ansible.builtin.comand"), ("{ansible.builtin.ping: {}, wen: x}", "wen")],
)
def test_a_broken_task_is_found_in_a_hook_and_what_it_includes(refusal, tmp_path, task, fault):
    (tmp_path / "hook.yml").write_text("- block: [{ansible.builtin.include_tasks: inner.yml}]\n")
    (tmp_path / "inner.yml").write_text(f"- {task}\n")
    (line,) = (line for line in refusal(job="plan", after_node="hook.yml").splitlines() if '"- cp1' in line)
    assert "slipway_after_node: Ansible cannot load a task of" in line
    assert fault in line


def test_with_a_sound_hook_and_no_kubeconfig_the_cause_is_ssh(refusal, tmp_path):
    (tmp_path / "hook.yml").write_text("""
- shell: echo "{{ slipway_node }}" | cat
  when: slipway_node != 'x'
  with_items: "{{ later }}"
  delegate_to: localhost
- include_tasks: {file: "{{ other }}.yml", apply: {become: true}}
- ansible.builtin.include_tasks: hook.yml
- ansible.builtin.import_role: {name: any}
- local_action: command ls {{ slipway_node }}
- meta: noop
""")
    assert "cp1: unreachable" in refusal(job="remediate", after_node="hook.yml", kubeconfig="absent.conf")


def test_tags_skip_the_whole_job(refusal):
    assert "TASK" not in refusal("hosts.ini", "--tags=etcd", status=0)


def test_a_misspelt_group_of_workers_is_named(refusal, tmp_path):
    (tmp_path / "more.ini").write_text("[kube-node]\nw1\n")
    assert "The group kube-node is ignored" in refusal("hosts.ini", "-i", "more.ini")


@pytest.mark.parametrize("job", ["status", "backup"])
def test_a_faulty_document_is_only_a_warning_to_a_job_that_goes_without(refusal, tmp_path, job):
    (tmp_path / "typo.yml").write_text("spec: [\n")
    output = refusal(job=job, os_configs=["typo.yml"], after_node="absent.yml")
    assert f"Warning: {tmp_path}/typo.yml" in output
    assert "Warning: slipway_after_node" in output
    assert "unreachable" in output


def test_a_backup_needs_kubeadms_documents_for_the_patches(refusal, tmp_path):
    (tmp_path / "typo.yml").write_text("kind: [\n")
    assert f"- cp1: {tmp_path}/typo.yml" in refusal(job="backup", kubeadm_config=["typo.yml"])
