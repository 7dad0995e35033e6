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
  description: The paths that differ. Their content may hold secrets, so there is no diff.
  type: list
  returned: success
edited:
  description: Those of them that were edited by hand.
  type: list
  returned: success
"""

import contextlib
import json
import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._decide.errors import SlipwayError
from ..module_utils._decide.kubeadm_config import PKI
from ..module_utils._host import files, kubeadm, settings_change, settings_files
from ..module_utils._module import conclude


def _converge(wanted: dict[str, Any], timeout: int, check_mode: bool) -> dict[str, Any]:
    version, documents = wanted["version"], wanted["documents"]
    if not os.path.exists(kubeadm.program(version)):
        raise SlipwayError(f"{kubeadm.program(version)} is missing. Run slipway.kube.configure without --check.")
    changed = settings_files.changed_files(version, documents, wanted["components"])
    outdated, unfinished = settings_files.outdated_certificates(wanted["names"]), settings_change.unfinished()
    paths = sorted({*changed, *unfinished, *(f"{PKI}/{name}.crt" for name in outdated)})
    edited = [path for path in kubeadm.edited_manifests() if path in changed and path not in unfinished]
    if paths and not check_mode:
        for name in outdated:
            changed.update(settings_files.issue(version, documents, name))
        settings_change.change(changed, timeout)
    return {"changed": bool(paths), "files": paths, "edited": edited}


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
            return _converge(json.loads(module.params["wanted"]), module.params["timeout"], module.check_mode)

    conclude(module, work)


if __name__ == "__main__":
    main()
