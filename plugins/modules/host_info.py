#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: host_info
short_description: Observe a host for the planners
version_added: 0.1.0
description:
  - Reads the machine, its network, its services, and what it knows of its cluster.
    A control-plane host asks each of its own components for its health and version.
  - A host that cannot be observed does not fail the task. The result holds credentials, so use C(no_log).
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
  - slipway.kube._network
options:
  mirror:
    description: The version and sources to look for on the mirror.
    type: dict
  survey:
    description: For C(adopt), where the host would get kubeadm from. It then also says how its node is put together.
    type: dict
  await_work:
    description: Wait first for a kubeadm or an update of the system that is still running.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.status
"""

RETURN = r"""
facts:
  description: What was observed. Empty if the host could not be.
  type: dict
  returned: success
access:
  description: Why the host could not be observed, as V(silent), V(turned_away) or V(unreadable).
  type: str
  returned: if it could not be
error:
  description: The same, in words.
  type: str
  returned: success
"""

import os
import time
from dataclasses import asdict, replace
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import SlipwayError
from ..module_utils._model.sources import Sources
from ..module_utils._node.adoption.survey import survey
from ..module_utils._node.install import network
from ..module_utils._node.observe.facts import documents, observe
from ..module_utils._system.module import conclude


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **network.OPTION,
            "mirror": {"type": "dict"},
            "survey": {"type": "dict"},
            "await_work": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )

    def work() -> dict[str, Any]:
        if os.geteuid():
            raise SlipwayError("Ansible does not become root there. Check ansible_become and ansible_become_user.")
        started = time.time()
        facts = observe(module.params["mirror"], module.params["await_work"])
        if module.params["survey"] and facts.joined:
            facts = replace(facts, as_found=asdict(survey(Sources(**module.params["survey"]))))
        return {"changed": False, "facts": {**vars(facts), "clock": [started, time.time()]}, "documents": documents()}

    network.use(module.params["network"])
    conclude(module, work)


if __name__ == "__main__":
    main()
