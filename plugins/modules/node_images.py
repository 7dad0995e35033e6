#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_images
short_description: Pull a node's images ahead of need
version_added: 0.1.0
description:
  - Pulls what kubeadm names for each version, and pins the sandbox image. A worker needs only that and kube-proxy.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
  - slipway.kube._network
options:
  versions:
    description: The versions to pull for.
    type: list
    elements: str
    required: true
  images:
    description: For each version, a ClusterConfiguration that names the images.
    type: dict
    required: true
  control_plane:
    description: Whether the host runs the control plane.
    type: bool
    required: true
  others:
    description: The pod network's images, for a host that is sent its images.
    type: list
    elements: str
    default: []
  mirrors:
    description: For each registry, the URLs that are tried first.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.upgrade
"""

RETURN = r""""""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.install import images, network
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **network.OPTION,
            "versions": {"type": "list", "elements": "str", "required": True},
            "images": {"type": "dict", "required": True},
            "control_plane": {"type": "bool", "required": True},
            "others": {"type": "list", "elements": "str", "default": []},
            "mirrors": {"type": "dict", "required": True},
        }
    )
    params = module.params

    def work() -> dict[str, Any]:
        changed = False
        for version in params["versions"]:
            pulled, warnings = images.pull(
                version, params["images"][version], params["control_plane"], params["mirrors"]
            )
            changed |= pulled
            for warning in warnings:
                module.warn(warning)
        return {"changed": changed}

    network.use(module.params["network"])
    conclude(module, work)


if __name__ == "__main__":
    main()
