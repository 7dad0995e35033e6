#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_report
short_description: Report on all of a run's clusters
version_added: 0.1.0
description:
  - Puts their records into words, and writes the report's files.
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
lines:
  description: For each cluster, what to print.
  type: dict
  returned: success
failures:
  description: For each cluster, the message to fail with, if any.
  type: dict
  returned: success
table:
  description: A row for each cluster.
  type: list
  returned: success
stats:
  description: For later jobs of an AWX workflow.
  type: dict
  returned: success
"""
