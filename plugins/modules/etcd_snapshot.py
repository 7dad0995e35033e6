#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_snapshot
short_description: Keep a backup of the cluster on this host
version_added: 0.1.0
description:
  - Saves etcd's snapshot and the cluster's keys in an archive that C(restore) takes, and that only root can read.
  - Verifies it, and drops old ones from that folder.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  path:
    description: Where to save it, on the host.
    type: path
    required: true
  about:
    description: What the archive's manifest says of the cluster, as JSON.
    type: str
    required: true
  patches:
    description: The folder of kubeadm's patches, which goes into the archive.
    type: path
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.upgrade
"""

RETURN = r"""
size:
  description: The archive's size in bytes.
  type: int
  returned: success
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.backup import backup
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "about": {"type": "str", "required": True, "no_log": True},
            "patches": {"type": "path"},
        }
    )
    path, about, patches = (module.params[name] for name in ("path", "about", "patches"))
    conclude(module, lambda: {"changed": True, "size": backup.keep(path, json.loads(about), patches)})


if __name__ == "__main__":
    main()
