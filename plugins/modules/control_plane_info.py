#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: control_plane_info
short_description: Wait for a host's own control-plane components
version_added: 0.1.0
description:
  - Asks etcd, the API server, the controller manager and the scheduler on this host, until all are healthy.
  - Fails with the end of each unhealthy component's log.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  version:
    description: The Kubernetes version that they must also report.
    type: str
  new_kubelet:
    description: Also wait until the kubelet reports each of them Ready.
    type: bool
    default: false
  probes_suffice:
    description: With O(new_kubelet), one that this kubelet has started need only pass its pod's probes.
    type: bool
    default: false
  timeout:
    description: Seconds to wait.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.upgrade
"""

RETURN = r""""""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.control_plane.control_plane import await_healthy
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "version": {"type": "str"},
            "new_kubelet": {"type": "bool", "default": False},
            "probes_suffice": {"type": "bool", "default": False},
            "timeout": {"type": "int", "required": True},
        },
        supports_check_mode=True,
    )

    def work() -> dict[str, Any]:
        await_healthy(**module.params)
        return {}

    conclude(module, work)


if __name__ == "__main__":
    main()
