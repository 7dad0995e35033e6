#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: host_settings
short_description: Read and check a host's variables
version_added: 0.1.0
description:
  - Reads every C(slipway_) variable on the controller, and returns each problem instead of failing.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  job:
    description: The playbook that is running.
    type: str
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
settings:
  description: The variables, without their prefix.
  type: dict
  returned: success
problems:
  description: What is wrong with them.
  type: list
  returned: success
mirror:
  description: What the host should look for on the mirror.
  type: dict
  returned: success
"""
