#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_progress
short_description: Say which steps are due
version_added: 0.1.0
description:
  - Looks at how the hosts' own work went. A cluster in which any host failed has no step due.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  coordinators:
    description: The clusters' coordinators.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
now:
  description: The time.
  type: str
  returned: success
clusters:
  description: For each cluster, its failures, its drifted hosts and the steps that are due.
  type: dict
  returned: success
"""
