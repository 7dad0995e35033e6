#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: plan_info
short_description: Plan an upgrade, and find what would block it
description:
  - Works out the steps to a Kubernetes version, through as many minors as it takes, with the fewest drains.
  - Reads the live cluster. Given O(apiservers) and either O(nodes) or O(src), it needs no cluster.
  - It sees only API objects. The C(slipway.kube.plan) playbook also checks the hosts.
  - A blocker does not fail the task. Test RV(blockers).
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._connection
  - slipway.kube._read_only
options:
  version:
    description: The target, in quotes, such as V("1.34.3"), or V("1.34") for that minor's newest patch.
    type: raw
    required: true
  versions:
    description:
      - The patch for each minor on the way, with both sides in quotes.
      - For a minor that is left out, the newest patch is looked up at O(release_url).
    type: dict
    default: {}
  release_url:
    description: Where files such as C(stable-1.33.txt) are. It is only asked about minors whose patch is unknown.
    type: str
    default: https://dl.k8s.io/release
  max_unavailable:
    description:
      - How many workers of each pool may be unavailable, as a count, a percentage, or a mapping from pool to either.
      - A pool is the value of the label C(slipway.kube/pool), and V("") for nodes without it. One that a mapping
        leaves out gets 1.
    type: raw
    default: 1
  apiservers:
    description: Each control-plane node's name and its API server's version. Goes with O(nodes) or O(src).
    type: dict
  nodes:
    description: The Nodes, as the API returns them.
    type: list
    elements: dict
  pods:
    description: The Pods of all namespaces. Needs O(nodes).
    type: list
    elements: dict
  budgets:
    description: The PodDisruptionBudgets of all namespaces. Needs O(nodes).
    type: list
    elements: dict
  src:
    description:
      - A file from C(kubectl get nodes,pods,pdb,pv,jobs -A -o json), of up to 4 GiB. The last two kinds only give
        warnings.
      - Up to 16 MiB, it may also be YAML.
    type: path
  control_plane_only:
    description: Upgrade the control-plane nodes, kubelets included, and leave the workers alone.
    type: bool
    default: false
  evict_bare_pods:
    description:
      - Accept that pods without a controller are lost.
      - This and the next three take V(true), V(false), or a list. An entry is a namespace, or a mapping with
        C(namespace), C(selector) or both.
    type: raw
    default: false
  evict_emptydir_pods:
    description: Accept that data in C(emptyDir) volumes is lost.
    type: raw
    default: false
  bypass_budgets:
    description: Report budgets that would stop a drain as warnings, not blockers.
    type: raw
    default: false
  wait_for_jobs:
    description: Plan for the pods of Jobs to finish, and not to be evicted.
    type: raw
    default: false
  now:
    description: The time, in RFC 3339, against which the end of life is judged. The present by default.
    type: str
seealso:
  - module: slipway.kube.skew_info
"""

EXAMPLES = r"""
- name: Plan the way to 1.34's newest patch
  slipway.kube.plan_info:
    kubeconfig: ~/.kube/production
    version: "1.34"
    max_unavailable: {general: 25%, storage: 1}
  register: plan

- name: Stop if anything blocks it
  ansible.builtin.assert:
    that: plan.blockers == []
    fail_msg: "{{ plan.blockers | map(attribute='message') }}"

- name: Plan from a saved list, with no cluster and no network
  slipway.kube.plan_info:
    src: cluster.json
    apiservers: {cp1: 1.32.3, cp2: 1.32.3, cp3: 1.32.3}
    version: "1.34.3"
    versions: {"1.33": "1.33.4"}
"""

RETURN = r"""
blockers:
  description: What must be settled first. Beyond five with one reason, the rest share one entry.
  returned: success
  type: list
  elements: dict
  contains:
    reason:
      description: One of the reasons in C(docs/planning.md).
      type: str
      sample: BudgetNeverAllowsEviction
    message:
      description: The object, the rule and the way out. The wording may change.
      type: str
plan_warnings:
  description:
    - What the upgrade will cost or leave undone, in the same form as RV(blockers).
    - "Ansible keeps the key C(warnings) for plain text. Each is there too, as C(reason: message)."
  returned: success
  type: list
  elements: dict
steps:
  description: The steps in order. With blockers they are only a preview, and may be missing.
  returned: success
  type: list
  elements: dict
  contains:
    action:
      description:
        - V(control_plane) moves one node's control-plane components.
        - V(migrate) runs that release's C(kubeadm upgrade node) on workers, undrained.
        - V(addons) marks where kube-proxy and CoreDNS roll.
        - V(kubelet) drains the nodes together and moves their kubelets.
        - V(replace) has the nodes' owner replace them.
      type: str
    owner:
      description: For V(replace), V(pool), V(karpenter), V(cluster_api) or V(openshift).
      type: str
    pool:
      description: For V(replace), what that owner calls these nodes.
      type: str
    version:
      description: The version, without a C(v).
      type: str
    nodes:
      description: The nodes' names.
      type: list
      elements: str
summary:
  description: A readable line for each step.
  returned: success
  type: list
  elements: str
skipped_nodes:
  description: The workers that are left behind because they are down, each with C(node), C(reason) and C(message).
  returned: success
  type: list
  elements: dict
route:
  description: The versions passed through, ending with the target. Empty while one of them is unknown.
  returned: success
  type: list
  elements: str
hash:
  description: A digest of RV(route) and the nodes' names. Empty when RV(route) is.
  returned: success
  type: str
"""

import gc
from datetime import datetime, timezone
from typing import Any, cast

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api.client.connection import CONNECTION_OPTIONS, Connection
from ..module_utils._api.components import read_versions
from ..module_utils._api.workloads import read_dump, read_workloads
from ..module_utils._base.durations import parse_time
from ..module_utils._base.errors import SlipwayError
from ..module_utils._kube.workloads import local_volumes
from ..module_utils._kube.workloads.trimming import KINDS, sort_objects
from ..module_utils._model.settings import Consent
from ..module_utils._node.install.fetch import newest_patch
from ..module_utils._rollout.route.fleet import Scope
from ..module_utils._rollout.route.outline import describe, minors_to_resolve, plan_rollout
from ..module_utils._settings.pod_choices import as_pod_choice
from ..module_utils._system.module import conclude

CHOICES = tuple(Consent.__annotations__)
GIVEN = {kind: KINDS[kind] for kind in ("Node", "Pod", "PodDisruptionBudget")}


def read_cluster(params: dict[str, Any]) -> dict[str, Any]:
    if params["apiservers"] is None:
        api = Connection.from_params(params)
        nodes = api.items("/api/v1/nodes")
        components = read_versions(api, nodes)
        return {"apiservers": components["apiservers"], "nodes": nodes, "components": components, **read_workloads(api)}
    if params["src"] is not None:
        objects = read_dump(params["src"])
    else:
        objects = sort_objects(
            (kind, item, f"{option}[{index}]")
            for kind, option in GIVEN.items()
            for index, item in enumerate(params[option] or ())
        )
    if not objects["nodes"] and params["nodes"] is None:
        raise SlipwayError(f"{params['src']}: holds no Node." if params["src"] else "apiservers needs nodes or src.")
    return {"apiservers": params["apiservers"], **objects}


def run(module: AnsibleModule) -> dict[str, Any]:
    params = module.params
    now = datetime.now(timezone.utc) if params["now"] is None else parse_time(params["now"], "now")
    consent = cast(Consent, {name: as_pod_choice(params[name] or False, name) for name in CHOICES})
    scope = Scope(control_plane_only=params["control_plane_only"], consent=consent)
    version, versions = params["version"], dict(params["versions"] or {})
    cluster = read_cluster(params)
    cluster["volumes"] = local_volumes.among(cluster["volumes"])
    failure = ""
    # Newest first, since those are the ones that a plan cannot do without.
    for series in reversed(minors_to_resolve(version, versions, cluster["apiservers"], cluster["nodes"], scope)):
        try:
            versions[series] = newest_patch(params["release_url"].rstrip("/"), series)
        except (SlipwayError, ValueError) as error:
            failure = f" Looking up {series} failed: {error}"
            break
    plan = plan_rollout(version, versions, **cluster, max_unavailable=params["max_unavailable"], now=now, scope=scope)
    for finding in (*plan["blockers"], *plan["warnings"]):
        if finding["reason"] in ("VersionUnresolved", "ReplayPatchAssumed"):
            finding["message"] += failure
    for warning in plan["warnings"]:
        module.warn(f"{warning['reason']}: {warning['message']}")
    # Ansible turns a result's `warnings` into text, and reads `skipped` as "this task did not run".
    renamed = {"warnings": "plan_warnings", "skipped": "skipped_nodes"}
    return {
        "changed": False,
        "summary": describe(plan["steps"]),
        **{renamed.get(key, key): item for key, item in plan.items()},
    }


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CONNECTION_OPTIONS,
            # Raw, because a str option would turn an unquoted 1.30 into "1.3".
            "version": {"type": "raw", "required": True},
            "versions": {"type": "dict", "default": {}},
            "release_url": {"type": "str", "default": "https://dl.k8s.io/release"},
            "max_unavailable": {"type": "raw", "default": 1},
            "apiservers": {"type": "dict"},
            **{name: {"type": "list", "elements": "dict"} for name in GIVEN.values()},
            "src": {"type": "path"},
            "control_plane_only": {"type": "bool", "default": False},
            **{name: {"type": "raw", "default": False, "no_log": False} for name in CHOICES},
            "now": {"type": "str"},
        },
        mutually_exclusive=[("src", name) for name in GIVEN.values()],
        required_by={"nodes": "apiservers", "src": "apiservers", "pods": "nodes", "budgets": "nodes"},
        supports_check_mode=True,
    )
    # Millions of small objects, none in a cycle: collecting would only make large plans slower than linear.
    gc.disable()
    try:
        conclude(module, lambda: run(module))
    finally:
        gc.enable()


if __name__ == "__main__":
    main()
