#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm
short_description: Run one kubeadm command
version_added: 0.1.0
description:
  - Runs the downloaded kubeadm. Long commands run in a transient unit, which outlives a lost connection.
  - A repeated C(init) or C(join) goes on from what the first left.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  command:
    description: What to do. V(wait) collects a command that was started without waiting.
    type: str
    required: true
    choices: [init, join, wait, accept, upload_certs, upload_config, upgrade_apply, upgrade_node]
  version:
    description: The version of kubeadm to run.
    type: str
    required: true
  config:
    description: kubeadm's documents, as one JSON text, which hides any secret without blanking each of their words.
    type: str
  endpoint:
    description: The API endpoint to join.
    type: str
  secrets:
    description: The join token, the key of the shared certificates, and the CA.
    type: dict
  ignore_preflight_errors:
    description: kubeadm's checks to skip.
    type: list
    elements: str
    default: []
  patches:
    description: The folder of kubeadm's patches, for upgrades.
    type: str
  kept:
    description: By kubeadm's target, a patch that keeps what was made by hand. As one JSON text, like O(config).
    type: str
  skip_phases:
    description: The phases that an upgrade leaves out.
    type: list
    elements: str
    default: []
  keeps_etcd:
    description: Have an upgrade leave etcd as it is.
    type: bool
    default: false
  wait:
    description: Wait for the command to end.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
note:
  description: Why a node that has joined again did not keep its kubelet's configuration. Otherwise empty.
  type: str
  returned: success
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.kubeadm import first_settings, kubeadm, patches
from ..module_utils._node.repair import kubelet_config
from ..module_utils._system.module import conclude

_COMMANDS = ["init", "join", "wait", "accept", "upload_certs", "upload_config", "upgrade_apply", "upgrade_node"]


def _run(params: dict[str, Any]) -> bool:
    command, version, config = params["command"], params["version"], json.loads(params["config"] or "[]")
    if command == "accept":
        return kubeadm.accept()
    if command == "upload_certs":
        kubeadm.upload_certificates(version, config, params["secrets"]["certificate_key"])
        return True
    if command == "upload_config":
        kubeadm.ask(version, ["init", "phase", "upload-config", "all"], config, timeout=300)
        return True
    if command != "wait":
        files = {}
        if command == "init":
            first_settings.for_init(config)
            files = kubeadm.init_files(config)
        elif command == "join":
            # An earlier run's kubeadm may still be reading the patches.
            if kubeadm.wait_until_idle() and not kubeadm.unfinished() and kubeadm.finished()["version"] == version:
                return True
            files = kubeadm.join_files(first_settings.for_join(config), params["endpoint"], params["secrets"])
        folder = params["patches"]
        if command.startswith("upgrade"):
            # An earlier run's kubeadm may still be reading the folder.
            if kubeadm.wait_until_idle() and not kubeadm.unfinished() and kubeadm.finished()["version"] == version:
                return True
            folder = patches.stage(folder, json.loads(params["kept"] or "{}"))
        flags = {"patches": folder, "skip-phases": ",".join(params["skip_phases"])}
        flags["etcd-upgrade"] = "false" if params["keeps_etcd"] else None
        rejoining = command == "join" and kubelet_config.prepare_join()
        kubeadm.start(command, version, params["ignore_preflight_errors"], flags, files, rejoining)
    if params["wait"]:
        kubeadm.finish()
    return command != "wait"


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "command": {"type": "str", "required": True, "choices": _COMMANDS},
            "version": {"type": "str", "required": True},
            "config": {"type": "str", "no_log": True},
            "endpoint": {"type": "str"},
            "secrets": {"type": "dict", "no_log": True},
            "ignore_preflight_errors": {"type": "list", "elements": "str", "default": []},
            "patches": {"type": "str"},
            "kept": {"type": "str", "no_log": True},
            "skip_phases": {"type": "list", "elements": "str", "default": []},
            "keeps_etcd": {"type": "bool", "default": False},
            "wait": {"type": "bool", "default": True},
        }
    )

    def work() -> dict[str, Any]:
        changed = _run(module.params)
        joined = module.params["command"] in ("join", "wait") and module.params["wait"]
        for warning in (warnings := kubelet_config.prove() if joined else []):
            module.warn(warning)
        return {"changed": changed, "note": " ".join(warnings)}

    conclude(module, work)


if __name__ == "__main__":
    main()
