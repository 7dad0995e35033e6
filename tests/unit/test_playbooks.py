"""What the playbooks refuse before they need a host. A script stands in for ssh, so nothing is ever connected to."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ansible.release import __version__ as ansible_version

pytestmark = pytest.mark.playbook

ROOT = Path(__file__).parents[2]
# The exit status for an error in a play's keyword.
REFUSED = 1 if ansible_version.startswith("2.18.") else 4


@pytest.fixture
def refusal(tmp_path):
    def run(inventory="hosts.ini", *options, status=2, job="status", **variables):
        """`job` may be the file name of a playbook."""
        (tmp_path / "ssh").write_text("#!/bin/sh\necho No route to host >&2; exit 255\n")
        (tmp_path / "ssh").chmod(0o755)
        (tmp_path / "hosts.ini").write_text(
            f"lb1 ansible_connection=local ansible_python_interpreter={sys.executable}\n[kube_control_plane]\ncp1\n"
        )
        extra = json.dumps({f"slipway_{name}": value for name, value in variables.items()})
        result = subprocess.run(
            [
                Path(sys.executable).with_name("ansible-playbook"),
                "-i",
                inventory,
                job if job.endswith(".yml") else f"slipway.kube.{job}",
                "-e",
                extra,
                *options,
            ],
            cwd=tmp_path,
            env={**os.environ, "ANSIBLE_NOCOLOR": "1", "ANSIBLE_SSH_EXECUTABLE": str(tmp_path / "ssh")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


def test_kubesprays_older_groups_count(refusal, tmp_path):
    (tmp_path / "old.ini").write_text("[kube-master]\nm1\n[kube-node]\nn1\n")
    output = refusal("old.ini")
    assert ("m1" in output, "No route to host" in output, "is ignored" in output) == (True, True, False)


@pytest.mark.parametrize("job", ["restore", "backup", "upgrade"])
def test_a_host_that_was_not_read_for_its_faulty_variable_is_named(refusal, tmp_path, job):
    (tmp_path / "bad.ini").write_text("[kube_control_plane]\ncp1\n[kube_node]\nw1 slipway_drain_timeout=soon\n")
    assert "InvalidVariable: w1" in refusal("bad.ini", job=job, backup_dir=str(tmp_path))


@pytest.mark.parametrize("signal", ["KILL", "TERM"])
def test_a_host_that_kills_the_module_is_said_to(refusal, tmp_path, signal):
    (tmp_path / "python").write_text(f"#!/bin/sh\nkill -{signal} $$\n")
    (tmp_path / "python").chmod(0o755)
    host = f"cp1 ansible_connection=local ansible_become=false ansible_python_interpreter={tmp_path}/python"
    (tmp_path / "dying.ini").write_text(f"[kube_control_plane]\n{host}\n")
    output = refusal("dying.ini")
    assert ("Python was killed on the host" in output, "deserialization" in output) == (True, False)


def test_a_mistyped_inventory_fails(refusal):
    assert "kube_control_plane is empty or missing" in refusal("nosuch.yml")


@pytest.mark.parametrize(
    ("task", "fault"),
    [("ansible.builtin.comand: ls", "ansible.builtin.comand"), ("{ansible.builtin.ping: {}, wen: x}", "wen")],
)
def test_a_broken_task_is_found_in_a_hook_and_what_it_includes(refusal, tmp_path, task, fault):
    (tmp_path / "hook.yml").write_text("- block: [{ansible.builtin.include_tasks: inner.yml}]\n")
    (tmp_path / "inner.yml").write_text(f"- {task}\n")
    lines = refusal(job="plan", after_node="hook.yml").splitlines()
    (line,) = (line for line in lines if line.startswith("- InvalidVariable: cp1"))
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


def test_a_hook_cannot_end_the_job_half_way(refusal, tmp_path):
    (tmp_path / "hook.yml").write_text("- ansible.builtin.meta: end_host\n")
    assert "uses meta: end_host" in refusal(job="plan", before_node="hook.yml")


@pytest.mark.parametrize(
    ("job", "options"),
    [
        *((job, "--tags=etcd") for job in ("upgrade", "autonode", "mirror", "awx_workflow")),
        (str(ROOT / "playbooks/reset.yml"), "--tags=etcd --skip-tags=always"),
        ("upgrade", "--skip-tags=drain"),
        ("upgrade", "--start-at-task=Drain"),
        ("upgrade", "--limit=lb1"),
        ("mirror", "--limit=lb1"),
    ],
)
def test_what_cannot_narrow_a_job_is_refused(refusal, job, options):
    output = refusal("hosts.ini", *options.split(), job=job, status=REFUSED)
    assert f"The run is refused. {options.partition('=')[0]} " in output


@pytest.mark.parametrize(
    ("job", "options"), [("upgrade", ["--limit=shop"]), ("autonode", ["-l", "shop"]), ("mirror", [])]
)
def test_a_mistyped_inventory_fails_where_no_play_has_a_host(refusal, job, options):
    assert "Check the inventory's path" in refusal("nosuch.yml", *options, job=job, status=REFUSED)


def test_every_playbook_checks_the_command_line():
    texts = [path.read_text() for path in ROOT.glob("playbooks/*.yml")]
    assert texts
    assert all("slipway.kube.play_hosts" in text or "import_playbook: _job.yml" in text for text in texts)


@pytest.mark.parametrize(
    ("option", "status", "seen"),
    [
        ("--tags=mine", 0, "mine ran"),
        ("--skip-tags=kube", 0, "mine ran"),
        ("--limit=lb1", 0, "mine ran"),
        ("--start-at-task=Mine", 0, "mine ran"),
        ("--tags=kube", 2, "cp1: unreachable"),
        ("--start-at-task=Start afresh", REFUSED, "only a task of your own playbook"),
    ],
)
def test_a_playbook_that_imports_ours_may_skip_or_select_it_whole(refusal, tmp_path, option, status, seen):
    (tmp_path / "site.yml").write_text("""
- {import_playbook: slipway.kube.status, tags: kube}
- {hosts: lb1, gather_facts: false, tasks: [{name: Mine, debug: {msg: mine ran}, tags: mine}]}
""")
    assert seen in refusal("hosts.ini", option, job="site.yml", status=status)


def test_a_tag_on_the_import_also_selects_the_users_tasks_within_the_job(refusal, tmp_path):
    (tmp_path / "site.yml").write_text("- {import_playbook: slipway.kube.status, tags: kube}\n")
    (tasks := tmp_path / "provider/tasks").mkdir(parents=True)
    for name in ("list", "create", "delete"):
        (tasks / f"{name}.yml").write_text("- {ansible.builtin.ping: , delegate_to: hypervisor}\n")
    pools = [{"name": "pool", "size": 1, "provider": str(tasks.parent)}]
    output = refusal("hosts.ini", "--tags=kube", job="site.yml", machine_pools=pools)
    assert "hypervisor is unreachable" in output.partition("PLAY [Report]")[2]


def test_a_limit_without_a_clusters_host_is_refused_where_no_other_play_could_be_meant(refusal, tmp_path):
    (tmp_path / "awx.yml").write_text("- import_playbook: slipway.kube.status\n")
    assert "selects no host of any cluster" in refusal("hosts.ini", "--limit=lb1", job="awx.yml", status=REFUSED)


def test_a_step_reaches_its_own_host_when_the_address_is_made_from_the_name(refusal, tmp_path):
    (tmp_path / "echo").write_text(
        '#!/bin/sh\nfor word; do case $word in *.invalid) echo "No $word";; esac; done >&2\nexit 255\n'
    )
    (tmp_path / "echo").chmod(0o755)
    (tmp_path / "more.ini").write_text(f"""
[kube_control_plane]
cp[1:2] ansible_ssh_executable={tmp_path}/echo ansible_host="{{{{ inventory_hostname }}}}.invalid"
""")
    assert "No cp2.invalid" in refusal("more.ini", "--limit=cp1")


def test_a_misspelt_group_of_workers_is_named(refusal, tmp_path):
    (tmp_path / "more.ini").write_text("[workers]\nw1\n")
    assert "The group workers is ignored" in refusal("hosts.ini", "-i", "more.ini")


@pytest.mark.parametrize("job", ["status", "backup"])
def test_a_faulty_document_is_only_a_warning_to_a_job_that_goes_without(refusal, tmp_path, job):
    (tmp_path / "typo.yml").write_text("spec: [\n")
    output = refusal(job=job, os_configs=["typo.yml"], after_node="absent.yml")
    assert f"Warning: {tmp_path}/typo.yml" in output
    assert "Warning: slipway_after_node" in output
    assert "unreachable" in output


def test_a_backup_needs_kubeadms_documents_for_the_patches(refusal, tmp_path):
    (tmp_path / "typo.yml").write_text("kind: [\n")
    assert f"- InvalidVariable: cp1: {tmp_path}/typo.yml" in refusal(job="backup", kubeadm_config=["typo.yml"])


def test_the_role_report_alone_says_what_to_run(refusal, tmp_path):
    (tmp_path / "mine.yml").write_text("- {hosts: lb1, gather_facts: false, roles: [slipway.kube.report]}\n")
    assert "No job has run. For a report, import" in refusal(job="mine.yml")


@pytest.mark.parametrize("task", ["node_reset: {}", "osc: {config: {kind: OperatingSystemConfig, spec: {}}}"])
def test_a_module_that_dies_has_the_cause_in_its_message(refusal, tmp_path, task):
    (tmp_path / "python").write_text("#!/bin/sh\necho no such library >&2; exit 1\n")
    (tmp_path / "python").chmod(0o755)
    (tmp_path / "dying.ini").write_text(f"cp1 ansible_connection=local ansible_python_interpreter={tmp_path}/python")
    tasks = f"[{{slipway.kube.{task}, register: died, failed_when: false}}, {{fail: {{msg: 'is {{{{ died.msg }}}}'}}}}]"
    (tmp_path / "own.yml").write_text(f"[{{hosts: all, gather_facts: false, tasks: {tasks}}}]")
    assert re.search(r'"msg": "is [^"]*no such library', refusal("dying.ini", job="own.yml"))
