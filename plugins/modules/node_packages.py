#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_packages
short_description: Install a node's packages and CNI plugins
version_added: 0.1.0
description:
  - Installs the programs that are missing with apt-get or dnf, and copies the CNI plugins to C(/opt/cni/bin).
  - Records both, so that C(reset) removes nothing else.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
  - slipway.kube._network
options:
  programs:
    description: What must come from the distribution.
    type: list
    elements: str
    required: true
  cni_plugins:
    description: The downloaded release to copy the plugins from.
    type: str
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
lacking:
  description: Whether anything was missing.
  type: bool
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.install import network, packages
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **network.OPTION,
            "programs": {"type": "list", "elements": "str", "required": True},
            "cni_plugins": {"type": "str"},
        },
        supports_check_mode=True,
    )

    def work() -> dict[str, Any]:
        lacking = packages.provide(module.params["programs"], module.params["cni_plugins"], module.check_mode)
        return {"changed": lacking, "lacking": lacking}

    network.use(module.params["network"])
    conclude(module, work)


if __name__ == "__main__":
    main()
