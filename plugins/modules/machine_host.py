#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: machine_host
short_description: Add a pool's machine to the inventory
version_added: 0.1.0
description:
  - Like M(ansible.builtin.add_host), but for each cluster's coordinator by itself.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  host:
    description: One of the hosts from M(slipway.kube.cluster_plan).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r""""""
