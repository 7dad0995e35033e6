#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_reset
short_description: Return a host to bare
version_added: 0.1.0
description:
  - Stops every pod, and removes the node's data, configuration, binaries and packages.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  proof:
    description: The CA and the Node's name that the plan saw on the host. It erases no other.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.reset
"""

RETURN = r""""""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.observe import identity
from ..module_utils._node.repair.reset import reset
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(argument_spec={"proof": {"type": "dict", "required": True}}, supports_check_mode=True)

    def work() -> dict[str, Any]:
        identity.prove(module.params["proof"])
        for warning in [] if module.check_mode else reset():
            module.warn(warning)
        # The plan sends here only hosts that have something to remove.
        return {"changed": True}

    conclude(module, work)


if __name__ == "__main__":
    main()
