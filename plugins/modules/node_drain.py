#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: node_drain
short_description: Drain nodes and keep them out of service, or let them back
version_added: 0.1.0
description:
  - Does what the playbooks C(slipway.kube.drain) and C(slipway.kube.uncordon) do, through the API alone.
  - It holds the cluster's lock while it works, and fails if another run has that.
  - A drain that fails takes its cordons back.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._connection
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: It fails on what would block the drain.
  diff_mode:
    description: Returns what changed, in diff mode.
    support: full
options:
  nodes:
    description: The Nodes' names.
    type: list
    elements: str
    required: true
  state:
    description: V(schedulable) also takes back a person's cordon, but never that of another job.
    type: str
    choices: [drained, schedulable]
    default: drained
  reason:
    description: Why they are out. The playbook C(slipway.kube.status) shows it.
    type: str
  timeout:
    description: Seconds for the drain.
    type: int
    default: 600
  evict_bare_pods:
    description:
      - Evict pods that no controller will bring back.
      - This and the next three take V(true), V(false), or a list. An entry is a namespace, or a mapping with
        C(namespace), C(selector) or both.
    type: raw
    default: false
  evict_emptydir_pods:
    description: Evict pods whose C(emptyDir) data is lost.
    type: raw
    default: false
  bypass_budgets:
    description: Delete the pods that a PodDisruptionBudget still holds when the time is up.
    type: raw
    default: false
  wait_for_jobs:
    description: Let the pods of Jobs finish, in place of evicting them.
    type: raw
    default: false
"""

EXAMPLES = r"""
- name: Empty the node
  slipway.kube.node_drain:
    nodes: w1
    reason: New firmware
    evict_emptydir_pods: [monitoring]

- name: Let it take pods again
  slipway.kube.node_drain:
    nodes: w1
    state: schedulable
"""

RETURN = r"""
nodes:
  description: The nodes that were drained or uncordoned.
  returned: success
  type: list
  elements: str
"""

import getpass
import os
import socket
from collections.abc import Sequence
from typing import cast

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api import nodes
from ..module_utils._api.client.connection import CONNECTION_OPTIONS, Connection
from ..module_utils._api.lock import Lock
from ..module_utils._api.repair import machine_orders
from ..module_utils._api.rollout import drain, keeping_out
from ..module_utils._api.workloads import read_workloads
from ..module_utils._base.errors import SlipwayError, suggestion
from ..module_utils._base.json_data import Json
from ..module_utils._base.validation import refuse
from ..module_utils._kube.workloads.local_volumes import among
from ..module_utils._model.findings import Findings, messages
from ..module_utils._model.node_objects import foreign_cordon, is_cordoned, is_ready, maintenance_of
from ..module_utils._model.settings import Consent
from ..module_utils._rollout.batches.drain_checks import needing_a_drain
from ..module_utils._rollout.route.outline import Workloads, judge_drain
from ..module_utils._settings.pod_choices import as_pod_choice
from ..module_utils._system.module import conclude

CHOICES = tuple(Consent.__annotations__)


def empty(module: AnsibleModule, lock: Lock, names: Sequence[str], present: dict[str, Json]) -> None:
    consent = cast(Consent, {name: as_pod_choice(module.params[name] or False, name) for name in CHOICES})
    found = read_workloads(lock.api)
    workloads = Workloads(found["pods"], found["budgets"], found["webhooks"], among(found["volumes"]), found["jobs"])
    judge_drain(names, present.values(), consent, workloads, findings := Findings())
    refuse(text.replace("slipway_", "") for text in messages(findings.blockers))
    for text in messages(findings.warnings):
        module.warn(text)
    if not module.check_mode:
        down = [name for name in names if not is_ready(present[name])]
        for pod in drain.drain(lock, names, module.params["timeout"], consent, known_down=down):
            module.warn(f"Pod {pod} came back despite the cordon, and was left there.")
        machine_orders.shield(lock.api, names, wanted=True)


def converge(module: AnsibleModule, lock: Lock, by: str) -> Json:
    names, state, reason = (module.params[key] for key in ("nodes", "state", "reason"))
    present = {node["metadata"]["name"]: node for node in nodes.listed(lock.api)}
    refuse(f"There is no Node {name}.{suggestion(name, present)}" for name in names if name not in present)
    refuse(f"{name} {fault}" for name in names if (fault := foreign_cordon(present[name])))
    if state == "schedulable":
        due = changed = [name for name in names if is_cordoned(present[name])]
        for name in () if module.check_mode else due:
            keeping_out.let_back(lock.api, name)
    else:
        records = {name: maintenance_of(present[name]) for name in names}
        if due := needing_a_drain(records, nodes.pods_on(lock.api, names)):
            empty(module, lock, due, present)
        changed = [name for name in names if name in due or (reason and reason != records[name].get("reason"))]
        for name in () if module.check_mode else changed:
            keeping_out.keep_out(lock.api, name, by, reason)
    before = "drained" if state == "schedulable" else "schedulable"
    diff = {"before": dict.fromkeys(due, before), "after": dict.fromkeys(due, state)}
    return {"changed": bool(changed), "nodes": due, "diff": diff}


def run(module: AnsibleModule) -> Json:
    if not all(module.params["nodes"] or [""]):
        raise SlipwayError("nodes must name a Node, and have no empty name.")
    by = f"{getpass.getuser()} on {socket.gethostname()}"
    holder = {"format": 1, "name": f"drain by {by}, process {os.getpid()}"}
    lock = Lock(Connection.from_params(module.params), holder, is_gone=lambda _holder: False)
    if module.check_mode:
        return converge(module, lock, by)
    lock.take()
    try:
        return converge(module, lock, by)
    finally:
        lock.release()


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CONNECTION_OPTIONS,
            "nodes": {"type": "list", "elements": "str", "required": True},
            "state": {"type": "str", "choices": ["drained", "schedulable"], "default": "drained"},
            "reason": {"type": "str"},
            "timeout": {"type": "int", "default": 600},
            **{name: {"type": "raw", "default": False, "no_log": False} for name in CHOICES},
        },
        supports_check_mode=True,
    )
    conclude(module, lambda: run(module))


if __name__ == "__main__":
    main()
