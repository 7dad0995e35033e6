#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_wave
short_description: Say whether a cluster may begin
version_added: 0.1.0
description:
  - Judges the outcomes of the clusters before it, in its own wave too, by the failure budget.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
held:
  description: Why it may not, if it may not.
  type: str
  returned: success
"""
