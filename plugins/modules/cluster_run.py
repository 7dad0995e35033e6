#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_run
short_description: Connect a run to its cluster, or end it
version_added: 0.1.0
description:
  - Does what lies around a plan's steps. V(soak) waits until the cluster has proved itself for later waves.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  action:
    description: What to do.
    type: str
    required: true
    choices: [connect, stop_if_lost, release, soak]
  context:
    description: From M(slipway.kube.cluster_plan).
    type: dict
  arguments:
    description: How long to soak, and what must hold meanwhile.
    type: dict
  facts:
    description: The observation of the host on which the cluster was just created.
    type: dict
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r""""""
