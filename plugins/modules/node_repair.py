#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_repair
short_description: Take a step of the repair ladder on a host
version_added: 0.1.0
description:
  - Saves evidence, restarts the services that are dead or hung, puts back the accepted configuration, reboots,
    or erases the node's data for a new join.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  action:
    description: What to do.
    type: str
    required: true
    choices: [evidence, restart, reapply, reboot, rejoin]
  proof:
    description: For V(rejoin), the CA and the Node's name that the plan saw on the host. It erases no other.
    type: dict
  preface:
    description: What the API knows of the node, for the top of the evidence.
    type: str
    default: ""
  register_node:
    description: Restart the kubelet even if it is well, because its Node is gone.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.remediate
"""

RETURN = r"""
evidence:
  description: The text. Journals may hold secrets, so use C(no_log).
  type: str
  returned: for evidence
path:
  description: Where the host keeps it, unless its disk is full.
  type: str
  returned: for evidence
restarted:
  description: The services.
  type: list
  returned: for restart
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node import running_reset
from ..module_utils._node.adoption import users_files
from ..module_utils._node.observe import identity
from ..module_utils._node.os import next_boot
from ..module_utils._node.repair import accepted, first_aid, kubelet_config, reset
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "action": {
                "type": "str",
                "required": True,
                "choices": ["evidence", "restart", "reapply", "reboot", "rejoin"],
            },
            "proof": {"type": "dict"},
            "preface": {"type": "str", "default": ""},
            "register_node": {"type": "bool", "default": False},
        }
    )
    action = module.params["action"]

    def work() -> dict[str, Any]:
        if action == "evidence":
            text = first_aid.gather_evidence(module.params["preface"])
            return {"changed": True, "evidence": text, "path": first_aid.save_evidence(text)}
        if action == "restart":
            restarted = first_aid.revive(module.params["register_node"])
            return {"changed": bool(restarted), "restarted": restarted}
        if action == "reapply":
            return {"changed": accepted.put_back()}
        if action == "reboot":
            next_boot.reboot(keep_pods=True)
        else:
            identity.prove(module.params["proof"])
            with running_reset.announce(), kubelet_config.saved(), users_files.kept_through_rejoin():
                reset.erase_node()
        return {"changed": True}

    conclude(module, work)


if __name__ == "__main__":
    main()
