#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_report
short_description: Make the record of one cluster's run
version_added: 0.1.0
description:
  - Says what happened, and reads the cluster again if it was changed.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  run:
    description: The progress, the failed tasks, the steps' outcomes, and why it was held.
    type: dict
    required: true
  started:
    description: When its turn began.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
record:
  description: The cluster's part of the report.
  type: dict
  returned: success
"""
