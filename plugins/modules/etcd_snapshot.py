#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_snapshot
short_description: Snapshot this host's etcd member
version_added: 0.1.0
description:
  - Saves a snapshot that only root can read, verifies its checksum, and drops old ones from that folder.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  path:
    description: Where to save it, on the host.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.upgrade
"""

RETURN = r"""
size:
  description: The snapshot's size in bytes.
  type: int
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import etcd
from ..module_utils._module import conclude


def main() -> None:
    module = AnsibleModule(argument_spec={"path": {"type": "path", "required": True}})
    conclude(module, lambda: {"changed": True, "size": etcd.snapshot(module.params["path"])})


if __name__ == "__main__":
    main()
