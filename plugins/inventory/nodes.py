# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: nodes
short_description: The nodes of a running cluster
version_added: 0.1.0
description:
  - Lists a cluster's Nodes in the groups C(kube_control_plane) and C(kube_node), as the playbooks expect them, and in
    C(pool_NAME) and C(zone_NAME). A control-plane node is in C(kube_node) too unless it has the control plane's taint.
  - Each host has C(ansible_host), C(slipway_node_name), and any C(slipway_pool) and C(slipway_zone).
    For O(compose) and O(keyed_groups) it has C(kube_labels), C(kube_annotations), C(kube_taints), C(kube_addresses),
    C(kube_info) and C(kube_ready).
  - The file's name must end in C(slipway.yml), C(slipway.yaml) or C(slipway.json).
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - ansible.builtin.constructed
requirements:
  - urllib3
options:
  plugin:
    description: This plugin's name.
    type: str
    required: true
    choices: [slipway.kube.nodes]
  kubeconfig:
    description: Its path, absolute or from this file's folder. The default is E(KUBECONFIG), or C(~/.kube/config).
    type: str
  context:
    description: The kubeconfig's context to use, instead of its current one.
    type: str
  cluster:
    description: Becomes each host's C(slipway_cluster).
    type: str
  prefix:
    description: Put before each Node's name to name its host, where several clusters have the same names.
    type: str
    default: ""
  address_types:
    description: The first of these that a Node has becomes C(ansible_host).
    type: list
    elements: str
    default: [InternalIP, ExternalIP, Hostname]
"""

EXAMPLES = r"""
# prod.slipway.yml
plugin: slipway.kube.nodes
kubeconfig: ~/.kube/prod
cluster: prod
compose:
  ansible_user: "'admin'"
keyed_groups:
  - key: kube_info.architecture
    prefix: arch
"""

import os
import re
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Constructable
from ansible.release import __version__

from ..module_utils._api.client.connection import Connection
from ..module_utils._api.nodes import NODES
from ..module_utils._base.errors import SlipwayError
from ..module_utils._base.json_data import Json
from ..module_utils._model.node_objects import CONTROL_PLANE_LABEL, POOL_LABEL, ZONE_LABEL, is_control_plane, is_ready
from ..plugin_utils._action import CONTROL_PLANE, WORKERS


def _as_text(value: Any) -> Any:
    """A node writes its own labels. From ansible-core 2.19 on, no text is a template unless it is trusted."""
    if not __version__.startswith("2.18."):
        return value
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(value)


class InventoryModule(BaseInventoryPlugin, Constructable):
    NAME = "slipway.kube.nodes"

    def verify_file(self, path: str) -> bool:
        return super().verify_file(path) and path.endswith(("slipway.yml", "slipway.yaml", "slipway.json"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._read_config_data(path)
        given = self.get_option("kubeconfig")
        kubeconfig = given and os.path.join(os.path.dirname(path), os.path.expanduser(given))
        try:
            nodes = Connection.from_params({"kubeconfig": kubeconfig, "context": self.get_option("context")}).items(
                NODES
            )
        except SlipwayError as error:
            raise AnsibleParserError(f"{path}: {error}") from None
        for group in (CONTROL_PLANE, WORKERS):
            inventory.add_group(group)
        for node in nodes:
            self._add(node)

    def _add(self, node: Json) -> None:
        metadata, status, taints = node["metadata"], node.get("status", {}), node.get("spec", {}).get("taints") or []
        name, labels = self.get_option("prefix") + metadata["name"], metadata.get("labels") or {}
        addresses = {entry["type"]: entry["address"] for entry in reversed(status.get("addresses") or [])}
        variables = {
            "ansible_host": next(filter(None, map(addresses.get, self.get_option("address_types"))), metadata["name"]),
            "slipway_node_name": metadata["name"],
            "slipway_cluster": self.get_option("cluster"),
            "slipway_pool": labels.get(POOL_LABEL) or None,
            "slipway_zone": labels.get(ZONE_LABEL) or None,
            "kube_labels": labels,
            "kube_annotations": metadata.get("annotations") or {},
            "kube_taints": taints,
            "kube_addresses": addresses,
            "kube_info": status.get("nodeInfo") or {},
            "kube_ready": is_ready(node),
        }
        variables = {key: _as_text(value) for key, value in variables.items() if value is not None}
        reserved = is_control_plane(node) and any(taint["key"] == CONTROL_PLANE_LABEL for taint in taints)
        groups = [CONTROL_PLANE] * is_control_plane(node) + [WORKERS] * (not reserved)
        groups += [
            f"{kind}_{variables[f'slipway_{kind}']}" for kind in ("pool", "zone") if f"slipway_{kind}" in variables
        ]
        for group in groups:
            self.inventory.add_host(name, self.inventory.add_group(re.sub(r"\W", "_", group)))
        for key, value in variables.items():
            self.inventory.set_variable(name, key, value)
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, name, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, name, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, name, strict)
