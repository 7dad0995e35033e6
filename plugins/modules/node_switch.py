#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_switch
short_description: Give a drained node its new versions
version_added: 0.1.0
description:
  - Runs M(slipway.kube.kubelet_state), and then on a node that the collection built, M(slipway.kube.node_packages) and
    M(slipway.kube.osc).
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  switch:
    description: As for M(slipway.kube.kubelet_state).
    type: dict
    required: true
  kept:
    description: By kubeadm's target, the patches that keep hand edits.
    type: dict
    required: true
  work:
    description: The node's new configuration. Empty if the collection did not build the node.
    type: dict
    required: true
  sandbox:
    description: By version, the documents that name the sandbox image.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.upgrade
"""

RETURN = r""""""
