"""The osc_render module and filter, through ansible-playbook."""

from __future__ import annotations

import json
import os
import subprocess
import sys

import pytest

DOCUMENTS = """\
spec:
  files:
  - {path: /etc/text, content: {inline: {data: "{{ 6 * 7 }}"}}}
  - {path: /etc/token, content: {secretRef: {name: s, dataKey: k}}}
---
{kind: Secret, metadata: {name: s}, stringData: {k: hunter2}}
"""
PUBLIC = {"spec": {"files": [{"path": "/etc/public", "content": {"inline": {"data": "text"}}}]}}
FILTERED = "lookup('file', 'osc.yaml') | slipway.kube.osc_render('cloud-init', max_bytes='9999')"


def rendering(name, **options):
    return {"slipway.kube.osc_render": options, "register": name, "ignore_errors": True}


@pytest.mark.playbook
def test_a_playbook_renders_without_a_host_and_shows_no_secret(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/osc.yaml").write_text(DOCUMENTS)
    checks = [
        "secret is not changed and secret.hash is match('[0-9a-f]{64}$') and secret.hash != public.hash",
        "('hunter' ~ 2) in secret.content and '6 * 7' in secret.content",
        f"secret.content == {FILTERED}",
        "looped.results | map(attribute='hash') | unique == [secret.hash]",
        "'max_bytes is 9' in too_large.msg",
        "'format' in misspelt.msg and 'max_size' in misspelt.msg",
        "'spec.files[0].path' in invalid.msg",
    ]
    tasks = [
        rendering("secret", src="osc.yaml", format="cloud-init"),
        {**rendering("looped", src="osc.yaml", format="{{ item }}"), "loop": ["bash", "ignition"]},
        rendering("public", config=PUBLIC, format="bash"),
        rendering("too_large", src="osc.yaml", format="bash", max_bytes="9"),
        rendering("misspelt", src="osc.yaml", format="sh", max_size=1),
        rendering("invalid", config={"spec": {"files": [{"path": "relative"}]}}, format="bash"),
        {"assert": {"that": checks}},
        {"debug": {"msg": "{{ [] | slipway.kube.osc_render('ignitoin') }}"}, "ignore_errors": True},
    ]
    # Any attempt to reach the host would fail, since there is no such program.
    play = {"hosts": "all", "gather_facts": False, "vars": {"ansible_ssh_executable": "/nonexistent"}, "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    result = subprocess.run(
        [sys.executable, "-m", "ansible", "playbook", "-i", "unborn,", "--check", "-vvv", str(tmp_path / "play.yml")],
        env={**os.environ, "ANSIBLE_HOME": str(tmp_path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    output = result.stdout + result.stderr
    assert result.returncode == 0, output
    assert "hunter2" not in output
    assert "put /etc/public" in output
    assert "max_bytes is 9." in output
    assert "Did you mean ignition?" in output
