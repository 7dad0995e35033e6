#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_os
short_description: Take a step of an update of the operating system, or of a reboot
version_added: 0.1.0
description:
  - Each step returns at once. Its action plugin asks again while there is something to wait for, across a reboot.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
  - slipway.kube._network
options:
  phase:
    description:
      - V(check) also downloads, unless in check mode.
      - V(reboot) acts if the update needs it, and V(reboot_configured) if the configuration has changed since the boot.
      - V(reboot_once) acts if the host is still on the given C(boot).
      - V(await_boot) ends when the Node is Ready on this boot. V(confirm) also checks what the update has left.
      - V(update_runtime) updates the runtime's packages, and returns once the node starts pods with them.
    type: str
    required: true
    choices: [check, start, await_end, reboot, reboot_configured, reboot_once, await_boot, confirm, update_runtime]
  update:
    description: As one JSON text, the OperatingSystemConfig's C(command) and C(version), or the C(packages).
    type: str
    default: "{}"
  timeout:
    description: Seconds for which to ask again.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.patch
"""

RETURN = r"""
awaited:
  description: What has yet to happen.
  type: str
  returned: for the phases that wait
updates:
  description: The host's version, the packages that are due and held, and whether it needs a reboot.
  type: dict
  returned: for check
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.install import network
from ..module_utils._node.os import boot, next_boot, os_update, runtime_packages
from ..module_utils._system.module import conclude

_PHASES = [
    "check",
    "start",
    "await_end",
    "reboot",
    "reboot_configured",
    "reboot_once",
    "await_boot",
    "confirm",
    "update_runtime",
]


def _needs_reboot(phase: str, update: dict[str, Any]) -> bool:
    if phase == "reboot_once":
        return bool(update["boot"] == boot.identity())
    return os_update.needs_reboot() if phase == "reboot" else any(boot.changed_since().values())


def _take(phase: str, update: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    command = update.get("command", [])
    if phase == "check":
        return {"updates": os_update.check(command, download=not check_mode)}
    if phase == "start":
        return {"changed": os_update.start(command, update["version"], update["packages"])}
    if phase == "update_runtime":
        runtime_packages.update(update["packages"], update["timeout"])
        return {"changed": True}
    if phase == "await_end":
        return {"awaited": os_update.await_end(command)}
    if phase.startswith("reboot"):
        if needed := _needs_reboot(phase, update):
            next_boot.reboot()
        return {"changed": needed}
    if not (awaited := os_update.await_boot()) and phase == "confirm":
        os_update.confirm()
    return {"awaited": awaited}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **network.OPTION,
            "phase": {"type": "str", "required": True, "choices": _PHASES},
            "update": {"type": "str", "default": "{}", "no_log": True},
            "timeout": {"type": "int", "default": 0},
        },
        supports_check_mode=True,
    )
    network.use(module.params["network"])
    conclude(module, lambda: _take(module.params["phase"], json.loads(module.params["update"]), module.check_mode))


if __name__ == "__main__":
    main()
