#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: node_adoption
short_description: Take over a running node
version_added: 0.1.0
description:
  - Has kubeadm rehearse a node's static pods, gives the node our files without restarting anything, or passes on the
    files that a new control-plane host of an adopted cluster needs.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
  - slipway.kube._network
options:
  action:
    description: What to do.
    type: str
    required: true
    choices: [rehearse, take_over, offer_files, accept_files]
  arguments:
    description: The action's arguments, as one JSON text, which hides any secret.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.adopt
"""

RETURN = r"""
found:
  description: The static pods, or the files. They may hold secrets, so use C(no_log).
  type: dict
  returned: for rehearse and offer_files
"""

import json
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.adoption import survey, takeover, users_files
from ..module_utils._node.install import network
from ..module_utils._system.module import conclude

_ACTIONS: dict[str, Callable[..., object]] = {
    "rehearse": survey.rehearse,
    "take_over": takeover.take_over,
    "offer_files": users_files.offer,
    "accept_files": users_files.accept,
}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **network.OPTION,
            "action": {"type": "str", "required": True, "choices": list(_ACTIONS)},
            "arguments": {"type": "str", "required": True, "no_log": True},
        },
        # In check mode, no step is taken, and the hosts only rehearse.
        supports_check_mode=True,
    )

    def work() -> dict[str, Any]:
        value = _ACTIONS[module.params["action"]](**json.loads(module.params["arguments"]))
        return {"changed": value} if isinstance(value, bool) else {"changed": False, "found": value}

    network.use(module.params["network"])
    conclude(module, work)


if __name__ == "__main__":
    main()
