#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_repair
short_description: Choose, record and verify the steps of a repair
version_added: 0.1.0
description:
  - Under the cluster's lock, reads health again, and keeps each node's repair history.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  phase:
    description: What to do.
    type: str
    required: true
  context:
    description: From M(slipway.kube.cluster_plan).
    type: dict
    required: true
  shared:
    description: What the plan's repairs share.
    type: dict
    required: true
  step:
    description: The plan's step.
    type: dict
    required: true
  arguments:
    description: The phase's arguments.
    type: dict
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.remediate
"""

RETURN = r"""
outcome:
  description: Lines for the report.
  type: dict
  returned: success
due:
  description: The steps to take now.
  type: list
  returned: when choosing
round:
  description: The hosts that are still ill, and those to observe before their next steps.
  type: dict
  returned: when verifying
"""
