#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_plan
short_description: Decide what a job does to one cluster
version_added: 0.1.0
description:
  - Reads the cluster, runs the job's planner, and takes the lock if there is work.
  - The result holds credentials, so use C(no_log).
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  job:
    description: The playbook that is running.
    type: str
    required: true
  cluster:
    description: One of the clusters from M(slipway.kube.cluster_coordinators).
    type: dict
    required: true
  seen:
    description: The observations of hosts that the play has not observed itself.
    type: list
    elements: dict
    required: true
  listed:
    description: For each machine pool, what its provider has listed.
    type: dict
    required: true
  drift_checked:
    description: The hosts have compared themselves with their work.
    type: bool
    required: true
  turn:
    description: The cluster has waited for its wave, which has now come.
    type: bool
    required: true
  round:
    description: Plans this round of a machine pool's work, and not the job.
    type: dict
  fetched:
    description: For C(restore), the result of asking the backup host for the archive.
    type: dict
  context:
    description: The first plan's, when planning again with the hosts' drift checks.
    type: dict
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
plan:
  description: The problems, each host's work, and the steps.
  type: dict
  returned: success
facts:
  description: What the report and the wave's gate need.
  type: dict
  returned: success
hosts:
  description: The machines to add to the inventory before observing them.
  type: list
  returned: success
due:
  description: For a pool's round, its steps without their arguments.
  type: list
  returned: success
context:
  description: What M(slipway.kube.cluster_step) needs.
  type: dict
  returned: success
"""
