#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_downloads
short_description: Download and verify a node's binaries
version_added: 0.1.0
description:
  - Puts each release in its own folder under C(/opt/slipway), off the live path, and drops unused ones.
  - Then asks the downloaded kubeadm for the sandbox image, and has it check the configuration.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
  - slipway.kube._network
options:
  downloads:
    description: Each with a name, version, url and checksum_url.
    type: list
    elements: dict
    required: true
  images:
    description: For each version of kubeadm to ask, a ClusterConfiguration that names the images.
    type: dict
    required: true
  validate:
    description: Documents for kubeadm to check, as one JSON text.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
sandbox_config:
  description: For each version, a list with the OperatingSystemConfig that sets its sandbox image. In check mode, it is
    empty where kubeadm is not there yet.
  type: dict
  returned: success
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.install import downloads, network
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **network.OPTION,
            "downloads": {"type": "list", "elements": "dict", "required": True},
            "images": {"type": "dict", "required": True},
            "validate": {"type": "str", "required": True, "no_log": True},
        },
        supports_check_mode=True,
    )
    params = module.params

    def work() -> dict[str, Any]:
        fetched = downloads.provide(
            params["downloads"], params["images"], json.loads(params["validate"]), module.check_mode
        )
        for warning in fetched.pop("missed"):
            module.warn(warning)
        return fetched

    network.use(module.params["network"])
    conclude(module, work)


if __name__ == "__main__":
    main()
