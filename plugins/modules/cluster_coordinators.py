#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_coordinators
short_description: Sort the hosts into clusters
version_added: 0.1.0
description:
  - Picks one host of each cluster to lend its name to that cluster's steps. It may be dead.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  job:
    description: The playbook that is running.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
clusters:
  description: Each with its name, coordinator and hosts, and the control-plane hosts outside the limit.
  type: list
  returned: success
batch_sizes:
  description: How many of them go together, wave after wave.
  type: list
  returned: success
started:
  description: The time.
  type: str
  returned: success
"""
