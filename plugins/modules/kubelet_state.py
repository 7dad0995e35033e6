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
  switch:
    description: The binaries' C(new) and C(old) versions, and kubeadm's C(patches). With C(in_place), for a node that
      has no OperatingSystemConfig of ours, the binaries are switched here too.
    type: dict
    required: true
  kept:
    description: As for M(slipway.kube.kubeadm).
    type: str
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.upgrade
"""

RETURN = r"""
back:
  description: The node was restored and has its old versions, so its kubelet was started again.
  type: bool
  returned: success
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.install import store
from ..module_utils._node.kubeadm import kubeadm, kubelet_state, patches, switch_back
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "required": True, "choices": ["saved", "restored"]},
            "switch": {"type": "dict", "required": True},
            "kept": {"type": "str", "no_log": True},
        }
    )
    switch, restoring = module.params["switch"], module.params["state"] == "restored"

    def work() -> dict[str, Any]:
        if restoring:
            kubelet_state.restore()
        elif kubelet_state.before_switch(switch["old"]["kubelet"], switch["new"]["kubelet"]):
            # The cluster's kubelet configuration may be what failed last time, and have been corrected since.
            folder = patches.stage(switch["patches"], json.loads(module.params["kept"] or "{}"))
            kubeadm.refresh_kubelet_config(switch["new"]["kubeadm"], folder)
        if not restoring and not switch["in_place"]:
            switch_back.save(switch["old"])
        if switch["in_place"]:
            store.put_in_place(switch["old" if restoring else "new"])
        back = (
            restoring
            and not switch["in_place"]
            and (switch_back.put_back(switch["old"]) or kubelet_state.start_if_back(switch["old"]))
        )
        return {"changed": True, "back": back}

    conclude(module, work)


if __name__ == "__main__":
    main()
