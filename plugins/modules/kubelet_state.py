#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_state
short_description: Save or restore the files of a kubelet's version
version_added: 0.1.0
description:
  - Keeps the kubelet's flags, configuration and checkpoints, so that a failed switch can be undone as a whole.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  state:
    description: V(saved) comes before a switch. V(restored) stops the kubelet, and puts the old files back.
    type: str
    required: true
    choices: [saved, restored]
  version:
    description: The version that the kubelet is switched to.
    type: str
    required: true
  old_version:
    description: The version that it is switched from.
    type: str
    required: true
  patches:
    description: The folder of kubeadm's patches.
    type: str
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.upgrade
"""

RETURN = r""""""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import kubeadm, kubelet_state
from ..module_utils._module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "required": True, "choices": ["saved", "restored"]},
            "version": {"type": "str", "required": True},
            "old_version": {"type": "str", "required": True},
            "patches": {"type": "str"},
        }
    )
    params = module.params

    def work() -> dict[str, Any]:
        if params["state"] == "restored":
            kubelet_state.restore()
        elif kubelet_state.before_switch(params["old_version"], params["version"]):
            # The cluster's kubelet configuration may be what failed last time, and have been corrected since.
            kubeadm.refresh_kubelet_config(params["version"], params["patches"])
        return {"changed": True}

    conclude(module, work)


if __name__ == "__main__":
    main()
