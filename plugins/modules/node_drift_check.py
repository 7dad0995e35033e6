#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_drift_check
short_description: Compare a running node with its configuration
version_added: 0.1.0
description:
  - Downloads as M(slipway.kube.node_downloads) does. Then it compares the packages, the OperatingSystemConfig and
    kubeadm's files, and changes none of them.
  - It is one module, since starting a module takes longer than all the comparisons.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
  - slipway.kube._network
options:
  downloads:
    description: Those of the work. They come apart, since the controller rewrites the addresses of the ones it sends.
    type: list
    elements: dict
    required: true
  work:
    description: The host's part of the plan. It reaches the host as one JSON text, which hides any secret.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.status
"""

RETURN = r"""
sandbox_config:
  description: As from M(slipway.kube.node_downloads).
  type: dict
  returned: success
packages:
  description: Whether a package or CNI plugin is missing.
  type: bool
  returned: success
osc:
  description: What M(slipway.kube.osc) would do.
  type: dict
  returned: success
settings:
  description: What M(slipway.kube.node_settings) would do. Empty if the work has no settings.
  type: dict
  returned: success
encryption:
  description: The names and digests of the API server's encryption keys, before, between and after the changes.
  type: list
  returned: success
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import setting_changes
from ..module_utils._node.install import downloads, network
from ..module_utils._node.observe import drift_check
from ..module_utils._system.module import conclude


def _check(module: AnsibleModule) -> dict[str, Any]:
    work = json.loads(module.params["work"])
    fetched = downloads.provide(module.params["downloads"], work["images"], [], module.check_mode)
    found = drift_check.compare(work, fetched["sandbox_config"][work["version"]], module.check_mode)
    for warning in (*fetched.pop("missed"), *found["osc"].pop("warnings")):
        module.warn(warning)
    diff = [*found["osc"].pop("diff"), *setting_changes.as_diff(found["settings"].get("values", ()))]
    differs = found["packages"] or any(part.get("changed") for part in (fetched, found["osc"], found["settings"]))
    changed = differs and not work.get("read_only")
    return {**fetched, **found, **({"diff": diff} if module._diff else {}), "changed": changed}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **network.OPTION,
            "downloads": {"type": "list", "elements": "dict", "required": True},
            "work": {"type": "raw", "required": True, "no_log": True},
        },
        supports_check_mode=True,
    )
    network.use(module.params["network"])
    conclude(module, lambda: _check(module))


if __name__ == "__main__":
    main()
