"""The action plugin and the module together, through ansible-playbook."""

from __future__ import annotations

import json
import os
import subprocess
import sys

import pytest

DOCUMENTS = """\
kind: OperatingSystemConfig
spec:
  files:
  - {path: /etc/text, permissions: 0644, content: {inline: {data: "{{ 6 * 7 }}"}}}
  - {path: /etc/token, content: {secretRef: {name: s, dataKey: k}}}
  units:
  - {name: a.service, content: "[Service]"}
---
{kind: Secret, metadata: {name: s}, stringData: {k: hunter2}}
"""


@pytest.mark.playbook
def test_a_playbook_applies_a_file_and_shows_no_secret(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/osc.yaml").write_text(DOCUMENTS)
    root = tmp_path / "root"
    from_file = {"src": "osc.yaml", "root": str(root)}
    tasks = [
        {"slipway.kube.osc": from_file, "register": "first"},
        {"slipway.kube.osc": from_file, "register": "second"},
        {"slipway.kube.osc": {"config": [], "root": str(root)}, "check_mode": True, "register": "undo"},
        {"assert": {"that": ["'/etc/token' in first.files", "second is not changed", "undo.files == first.files"]}},
    ]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    result = subprocess.run(
        [sys.executable, "-m", "ansible", "playbook", "--diff", "-vvv", str(tmp_path / "play.yml")],
        env={**os.environ, "ANSIBLE_HOME": str(tmp_path), "ANSIBLE_NO_TARGET_SYSLOG": "true"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    output = result.stdout + result.stderr
    assert result.returncode == 0, output
    assert (root / "etc/text").read_text() == "{{ 6 * 7 }}"
    assert (root / "etc/token").read_text() == "hunter2"
    assert "hunter2" not in output
    assert "aHVudGVyMg" not in output
