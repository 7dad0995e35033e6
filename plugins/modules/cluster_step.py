#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_step
short_description: Carry out a step through the cluster's API
version_added: 0.1.0
description:
  - Proves that this run holds the cluster's lock, and then drains, uncordons, waits, or makes a token.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  step:
    description: One of a plan's steps, with its C(kind) and its fields.
    type: dict
    required: true
  context:
    description: From M(slipway.kube.cluster_plan).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r""""""
