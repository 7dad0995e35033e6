#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: osc
short_description: Apply an OperatingSystemConfig to a host
description:
  - Writes the files, systemd units and containerd settings of a Gardener OperatingSystemConfig, in one module run.
  - Restarts only the affected units, containerd first and the kubelet last, and starts those that are stopped.
    If one does not stay up, every change is rolled back and the error shows the unit's journal.
  - On a node, it waits until the pod of a changed file in C(/etc/kubernetes/manifests) is Ready, or rolls back.
  - Restarts the kubelet or a control-plane component that names a changed file, and refuses to remove such a file.
    It also refuses encryption keys with which the API server could not read what is stored.
  - Removes what the last apply of the same O(name) owned and this one drops, and puts back the files it had replaced.
author: The slipway.kube authors (!UNKNOWN)
options:
  config:
    description:
      - One document, a list of them, or YAML text. Later documents win. An empty list undoes the last apply.
      - Secrets in the list supply the content for C(secretRef), which is kept out of diffs, logs and results.
      - Give either this or O(src).
    type: raw
  src:
    description:
      - A YAML or JSON file of one or more documents on the controller. It is found, and decrypted if it is vaulted,
        as by M(ansible.builtin.copy).
    type: path
  name:
    description:
      - Whose configuration this is. Each name has its own state, and no two names may own the same path.
      - The collection's playbooks use V(node). Add to that one through the variable C(slipway_os_configs).
    type: str
    default: default
  root:
    description:
      - With another root than V(/), everything is written below that folder, state included, and systemd is left alone.
    type: path
    default: /
  settle:
    description: Seconds for which a restarted service must stay up.
    type: float
    default: 3
  check_node:
    description:
      - On a node that was Ready, also roll back unless it then reaches the API, has a runtime and is Ready.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for a changed static pod or a restarted component, and for the node with O(check_node).
    type: int
    default: 300
attributes:
  action:
    description: Has an action plugin, which reads and validates the documents on the controller.
    support: full
  check_mode:
    description: Compares with the disk and with systemd, and writes nothing.
    support: full
  diff_mode:
    description: Shows each changed file, except for sensitive content.
    support: full
  idempotent:
    description: A second run with the same documents changes nothing.
    support: full
"""

EXAMPLES = r"""
- name: Run a service, and restart it when its settings change
  become: true
  slipway.kube.osc:
    name: exporter
    config:
      apiVersion: extensions.gardener.cloud/v1alpha1
      kind: OperatingSystemConfig
      spec:
        files:
          - path: /etc/exporter.env
            permissions: "0644"
            content:
              inline:
                data: PORT=9100
        units:
          - name: exporter.service
            filePaths: [/etc/exporter.env]
            content: |
              [Service]
              EnvironmentFile=/etc/exporter.env
              ExecStart=/usr/local/bin/exporter
              [Install]
              WantedBy=multi-user.target

- name: Write a document into an image
  slipway.kube.osc:
    src: worker.yaml
    root: /mnt/image
"""

RETURN = r"""
code:
  description: V(rolled_back), if the apply failed and the host is as it was.
  returned: after such a failure
  type: str
hash:
  description: The SHA-256 of what the merged documents ask for, whatever their names, order of entries and encodings.
  returned: success
  type: str
since_boot:
  description: The C(files) and C(units) that the configuration named V(node) has changed since the host booted.
  returned: for the name V(node)
  type: dict
files:
  description: The paths that were written or removed, sorted. Unit files and containerd's files are among them.
  returned: success
  type: list
  elements: str
  sample: [/etc/exporter.env]
removed:
  description: Those of RV(files) that were removed.
  returned: success
  type: list
  elements: str
restarted:
  description:
    - The units that were started or restarted, in order. One that a failed condition held back is left out.
    - After them come the control-plane components that were restarted, such as V(kube-apiserver).
  returned: success
  type: list
  elements: str
  sample: [exporter.service]
stopped:
  description: The units that were stopped.
  returned: success
  type: list
  elements: str
enabled:
  description: The units that were enabled.
  returned: success
  type: list
  elements: str
disabled:
  description: The units that were disabled.
  returned: success
  type: list
  elements: str
"""

import json
from dataclasses import asdict
from functools import partial
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import SlipwayError
from ..module_utils._node.os import boot
from ..module_utils._node.osc.apply import apply
from ..module_utils._node.osc.disk import Disk
from ..module_utils._node.osc.guard import guard
from ..module_utils._osc.document import content_hash, merge, validate_all
from ..module_utils._system.module import conclude


def _apply(module: AnsibleModule) -> dict[str, Any]:
    params = module.params
    if params["config"] is None:
        raise SlipwayError("`src` is read by the action plugin. Another plugin that calls this must give `config`.")
    if not params["root"]:
        raise SlipwayError("`root` is empty. Leave it out to change the host itself.")
    config = json.loads(params["config"]) if isinstance(params["config"], str) else params["config"]
    documents, disk = config if isinstance(config, list) else [config], Disk(params["root"])
    validate_all(documents, params["src"] or "config", disk.escape)
    merged = merge(documents)
    checks = partial(guard, timeout=params["timeout"], check_node=params["check_node"])
    result = asdict(
        apply(merged, params["root"], module.check_mode, params["name"], params["settle"], checks, params["timeout"])
    )
    for warning in result.pop("warnings"):
        module.warn(warning)
    if not module._diff:
        del result["diff"]
    if disk.live and params["name"] == "node":
        result["since_boot"] = boot.changed_since()
    return {**result, "hash": content_hash(merged)}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "config": {"type": "raw", "no_log": True},
            "src": {"type": "path"},
            "name": {"type": "str", "default": "default"},
            "root": {"type": "path", "default": "/"},
            "settle": {"type": "float", "default": 3},
            "check_node": {"type": "bool", "default": False},
            "timeout": {"type": "int", "default": 300},
        },
        supports_check_mode=True,
    )
    conclude(module, lambda: _apply(module))


if __name__ == "__main__":
    main()
