#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_settings
short_description: Bring kubeadm's files on a running node to new settings
version_added: 0.1.0
description:
  - Has kubeadm write the kubelet's configuration, the control plane's static pods and the certificates aside, and
    puts those that differ in place. If the node does not recover, the old files go back.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  wanted:
    description: As one JSON text, kubeadm's C(version) and C(documents), whether the host has C(components), and the
      C(names) of its certificates.
    type: str
    required: true
  timeout:
    description: Seconds that each part may take to be healthy.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.configure
"""

RETURN = r"""
files:
  description: The paths that differ.
  type: list
  returned: success
values:
  description: Each setting that differs, with its old and its new value. One that may be a secret is hidden.
  type: list
  returned: success
kept:
  description: The names of the kubelet's settings that are the node's own, and stay.
  type: list
  returned: success
edited:
  description: Those of them that were edited by hand.
  type: list
  returned: success
"""

import contextlib
import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.kubeadm import settings_change
from ..module_utils._system import files
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "wanted": {"type": "str", "required": True, "no_log": True},
            "timeout": {"type": "int", "default": 300},
        },
        supports_check_mode=True,
    )

    def work() -> dict[str, Any]:
        with contextlib.nullcontext() if module.check_mode else files.locked("/run/slipway/settings.lock"):
            return settings_change.converge(
                json.loads(module.params["wanted"]), module.check_mode, module.params["timeout"]
            )

    conclude(module, work)


if __name__ == "__main__":
    main()
