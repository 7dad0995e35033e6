#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: node_step
short_description: Carry out one step of a plan on a host
version_added: 0.1.0
description:
  - Changes etcd's members, renews certificates and keys, takes and restores backups, and keeps the host's own lock.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  action:
    description: What to do.
    type: str
    required: true
  arguments:
    description: The action's arguments. They reach the host as one JSON text, which hides any secret.
    type: raw
    required: true
  context:
    description: From M(slipway.kube.cluster_plan). It stays on the controller.
    type: dict
  secrets:
    description: A join token or new keys, for the actions that need them.
    type: dict
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.backup
"""

RETURN = r"""
value:
  description: What the action has found, or whether it has changed something.
  type: raw
  returned: success
"""

import json
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node import host_lock, transfer
from ..module_utils._node.adoption import endpoint, etcd_move
from ..module_utils._node.backup import backup, backup_folder, handover, restore
from ..module_utils._node.control_plane import control_plane, etcd_care, renewal, trial
from ..module_utils._node.install import host, images, store
from ..module_utils._node.os import firewalls
from ..module_utils._node.repair import balancer
from ..module_utils._node.rotation import rewrite, stages, trust
from ..module_utils._system.module import conclude

_ACTIONS: dict[str, Callable[..., Any]] = {
    "take_lock": host_lock.take,
    "release_lock": host_lock.release,
    "open_transfer": transfer.prepare,
    "close_transfer": transfer.clear,
    "lacking_downloads": store.lacking,
    "lacking_images": images.lacking,
    "load_images": images.load,
    "install": host.install,
    "balance": balancer.point_at,
    "admit": firewalls.admit,
    "fetch_etcd": etcd_move.fetch,
    "move_etcd": etcd_move.move,
    "leave_endpoint": endpoint.leave,
    "retire": control_plane.retire,
    "remove_member": etcd_care.remove,
    "compact": etcd_care.compact,
    "defragment": etcd_care.defragment,
    "clear_alarms": etcd_care.clear_alarms,
    "sign_certificates": renewal.sign_again,
    "load_certificates": renewal.restart,
    "confirm_certificates": renewal.confirm,
    "enrol_kubelet": renewal.enrol_kubelet,
    "begin_trial": trial.begin,
    "end_trial": trial.end,
    "announce_commit": trial.announce_commit,
    "stage_keys": stages.stage_keys,
    "advance_rotation": stages.advance,
    "rewrite_stored": rewrite.rewrite,
    "trust_bundle": trust.take,
    "forget_rotation": stages.forget,
    "take_backup": backup.take,
    "clear_leftovers": backup.clear_leftovers,
    **backup_folder.ACTIONS,
    "offer_snapshot": handover.offer,
    "release_handover": handover.release,
    "refuse_foreign_data": restore.refuse_foreign_data,
    "expect_backup": restore.expect,
    "unpack_backup": restore.rehearse,
    "stop_control_plane": restore.stop,
    "start_restored": restore.start,
    "confirm_restored": restore.confirm,
}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "action": {"type": "str", "required": True},
            "arguments": {"type": "raw", "required": True, "no_log": True},
            "context": {"type": "dict"},
            "secrets": {"type": "dict", "no_log": True},
        },
        # In check mode, only a restore's backup is fetched and its fresh hosts are looked at.
        supports_check_mode=True,
    )

    def work() -> dict[str, Any]:
        request = json.loads(module.params["arguments"])
        if request["holder"]:
            host_lock.check(request["holder"])
        return {"value": _ACTIONS[module.params["action"]](**request["arguments"])}

    conclude(module, work)


if __name__ == "__main__":
    main()
