#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_report
short_description: Put a run's outcome into words
version_added: 0.1.0
description:
  - Returns the lines to print for one cluster, and the message to fail with.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  job:
    description: The playbook that is running.
    type: str
    required: true
  cluster:
    description: The cluster's name.
    type: str
    required: true
  summary:
    description: What the plan does.
    type: list
    elements: str
    required: true
  warnings:
    description: The plan's warnings.
    type: list
    elements: str
    required: true
  problems:
    description: Why the job was refused.
    type: list
    elements: str
    required: true
  shortfalls:
    description: What the plan had to leave undone.
    type: list
    elements: str
    required: true
  progress:
    description: From M(slipway.kube.cluster_progress).
    type: dict
    required: true
  failed_tasks:
    description: Each with its name, its message, and the results of its loop.
    type: list
    elements: dict
    required: true
  outcomes:
    description: From M(slipway.kube.cluster_repair).
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
lines:
  description: What to print.
  type: list
  returned: success
failure:
  description: Empty if the run succeeded.
  type: str
  returned: success
"""
