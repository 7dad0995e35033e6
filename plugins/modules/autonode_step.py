#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: autonode_step
short_description: Take one step of the playbook autonode
version_added: 0.1.0
description:
  - Runs on the controller, and reads C(slipway_autonode) and the kubeconfig variables of the host.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
options:
  step:
    description:
      - V(require) fails unless some cluster of the play has C(slipway_autonode).
      - V(enable) checks the manifests, and then does what M(slipway.kube.rosa_autonode) does.
      - V(pools) waits for Karpenter's API, applies the manifests, and waits until they are Ready.
    type: str
    required: true
    choices: [require, enable, pools]
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.autonode
"""

RETURN = r"""
only_trust_policy:
  description: The role's IAM trust policy. Nothing was changed.
  type: dict
  returned: if C(print_trust_policy) is set
objects:
  description: The kind and name of each object that was created or changed.
  type: list
  returned: from the step V(pools)
"""
