#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: osc_render
short_description: Render an OperatingSystemConfig to first-boot user-data
version_added: 0.1.0
description:
  - Gives a bash script, a cloud-config or an Ignition config that leaves a new host with the same files, modes and
    unit states as M(slipway.kube.osc) would.
  - Runs on the controller, and needs no host and no cluster. The same documents always give the same text.
  - What user-data cannot express, such as C(imageRef), is refused.
  - If the documents hold a Secret's or other sensitive content, the result is hidden as by C(no_log). It can still be
    registered.
author: The slipway.kube authors (!UNKNOWN)
options:
  config:
    description:
      - One document, a list of them, or YAML text. Later documents win.
      - Secrets in the list supply the content for C(secretRef).
      - Give either this or O(src).
    type: raw
  src:
    description:
      - A YAML or JSON file of one or more documents on the controller. It is found, and decrypted if it is vaulted,
        as by M(ansible.builtin.copy).
    type: path
  format:
    description: What will read the user-data.
    type: str
    required: true
    choices:
      bash: A script to run as root.
      cloud-init: A cloud-config document.
      ignition: An Ignition config of version 3.3.0.
  host_name:
    description: The host that the user-data is for. Required if a file has a C(hostName).
    type: str
  max_bytes:
    description: Fail if RV(content) is larger, and name the largest files. Without it there is no limit.
    type: int
extends_documentation_fragment:
  - slipway.kube._read_only
attributes:
  action:
    description: Is an action plugin, which does all of its work on the controller.
    support: full
seealso:
  - module: slipway.kube.osc
  - plugin: slipway.kube.osc_render
    plugin_type: filter
"""

EXAMPLES = r"""
- name: Render a worker's user-data
  slipway.kube.osc_render:
    src: worker.yaml
    format: cloud-init
    max_bytes: 16384
  register: user_data

- name: Save it, with the placeholder of a transmitUnencoded file filled in
  ansible.builtin.copy:
    content: "{{ user_data.content | replace('<<MACHINE_NAME>>', 'w1') }}"
    dest: w1.user-data
    mode: "0600"
  no_log: true
"""

RETURN = r"""
content:
  description: The user-data, in ASCII.
  returned: success
  type: str
hash:
  description: The SHA-256 content hash of the merged documents. It is the same for every format and host.
  returned: success
  type: str
"""
