#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: mirror
short_description: Fetch the files and images that the play's hosts would download
version_added: 0.1.0
description:
  - Runs on the controller, and fills C(slipway_mirror_dir). In check mode it only lists them.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._internal
"""

EXAMPLES = r"""
- name: Run a playbook that uses this module
  ansible.builtin.import_playbook: slipway.kube.mirror
"""

RETURN = r"""
lines:
  description: Each file and image, and whether it was there.
  type: list
  returned: success
"""
