#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: awx_workflow
short_description: Write AWX workflows that roll the inventory's clusters in waves
version_added: 0.1.0
description:
  - Runs on the controller, and writes files for C(awx import) into C(slipway_report_dir).
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.awx_workflow
"""

RETURN = r"""
lines:
  description: Each file, and the workflow to launch once it is imported.
  type: list
  returned: success
"""
