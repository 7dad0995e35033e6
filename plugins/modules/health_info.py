#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: health_info
short_description: Evaluate a MachineHealthCheck or NodeHealthCheck against any cluster
description:
  - Says which targets are unhealthy, why, and whether the check's limit allows repair. It repairs nothing.
  - Reads Cluster API's MachineHealthCheck (v1beta1 and v1beta2), OpenShift's MachineHealthCheck and medik8s'
    NodeHealthCheck, each by its own controller's rules. None of those controllers has to be installed.
  - The targets are Machines. Where there are none, and for a NodeHealthCheck, they are Nodes and O(hosts).
  - Reads the live cluster, and fails if it cannot. Given O(nodes), it needs no cluster.
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._connection
  - slipway.kube._read_only
options:
  policy:
    description:
      - One health-check document.
      - Without this or O(src), a node is unhealthy once C(Ready) has been C(False) or C(Unknown) for 300 seconds, and
        repair is allowed while at most 40% of all nodes are not healthy.
    type: dict
  src:
    description: A YAML or JSON file that holds one health-check document, instead of O(policy).
    type: path
  nodes:
    description: Node objects, as the API returns them. With this, no cluster is read.
    type: list
    elements: dict
  machines:
    description:
      - Machine objects, as the API returns them.
      - With this but not O(nodes), only the Nodes are read from the cluster. That suits a workload cluster whose
        Machines live in a management cluster.
    type: list
    elements: dict
  cluster:
    description:
      - Cluster API's Cluster object. It can pause the check, and Machines are not judged until it is ready.
      - If O(machines) comes without it, the Cluster is taken to be ready and not paused.
    type: dict
  hosts:
    description:
      - The Nodes that should exist, each name with the labels that it would have.
      - One that the selector matches is unhealthy when its Node is missing. Unused when the targets are Machines.
    type: dict
  now:
    description: The time to judge at, in RFC 3339. The default is the clock.
    type: str
  floor_of_one:
    description:
      - Allow one unhealthy target where a percentage rounds to none, as 40% of two does.
      - A C(maxUnhealthy) of 0% and a C(minHealthy) of 100% still allow none.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Find the nodes that have not been Ready for five minutes
  slipway.kube.health_info:
    kubeconfig: ~/.kube/production
  register: health

- name: Evaluate an existing check, and notice a host whose Node is gone
  slipway.kube.health_info:
    src: checks/workers.yaml
    floor_of_one: true
    hosts:
      w1: {nodepool: general}
      w2: {nodepool: general}

- name: Try a check on saved Nodes, without a cluster
  slipway.kube.health_info:
    nodes: "{{ (lookup('ansible.builtin.file', 'nodes.json') | from_json)['items'] }}"
    now: "2026-01-31T12:00:00Z"
    policy:
      apiVersion: remediation.medik8s.io/v1alpha1
      kind: NodeHealthCheck
      spec:
        selector: {}
        minHealthy: 51%
"""

RETURN = r"""
unhealthy:
  description: The sorted names of the unhealthy targets, whether or not they may be repaired.
  returned: success
  type: list
  elements: str
to_remediate:
  description: Those of RV(unhealthy) that this check lets you repair now. Empty unless RV(remediation_allowed).
  returned: success
  type: list
  elements: str
expected_machines:
  description: How many targets are counted, which is all but the skipped.
  returned: success
  type: int
current_healthy:
  description: How many targets are healthy. The rest of RV(expected_machines) count against the limit.
  returned: success
  type: int
remediation_allowed:
  description: Whether the check is within its limit, and not paused.
  returned: success
  type: bool
remediations_allowed:
  description:
    - How many more targets could fail before repair stops. V(0) when it has stopped.
    - It is not a quota. At V(0), repair may still be allowed.
  returned: success
  type: int
paused:
  description:
    - Whether the check or its Cluster is paused.
    - Every target is then skipped, and RV(expected_machines) and RV(current_healthy) repeat the document's C(status).
  returned: success
  type: bool
message:
  description: Why repair is allowed or not, with the numbers. The wording may change.
  returned: success
  type: str
  sample: >-
    Remediation is restricted: 3 of 6 targets are not healthy (2 unhealthy, 1 pending), and maxUnhealthy 40% allows 2.
target_kind:
  description: V(Machine) or V(Node).
  returned: success
  type: str
targets:
  description: Everything that the check selects, sorted by name.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The Machine's or the Node's name.
      type: str
    node:
      description: The Node's name, even if that is gone. Null for a Machine that has none yet.
      type: str
    verdict:
      description: V(healthy), V(unhealthy), V(pending) or V(skipped). A pending target is counted, but not as healthy.
      type: str
    reason:
      description:
        - If healthy, V(HealthCheckSucceeded) or V(ClusterNotReady).
        - If unhealthy, V(HasRemediateAnnotation), V(MachineHasFailure), V(UnhealthyMachine), V(NodeDeleted),
          V(NodeStartupTimeout) or V(UnhealthyNode).
        - If pending, the reason that its first timer will give, or else V(MachineDeleting), V(ExternalRemediation),
          V(ClusterNotReady) or V(WaitingForNode).
        - If skipped, V(HasSkipRemediationAnnotation) or V(Paused).
      type: str
    message:
      description: The reason in words. The wording may change.
      type: str
    seconds_left:
      description: For a pending target, the time until its first timer ends, rounded up. Null without a running timer.
      type: int
    remediable:
      description: Whether it is unhealthy, and neither excluded from repair by a label nor already being deleted.
      type: bool
    exempt:
      description: Why an unhealthy target is not remediable. Otherwise empty.
      type: str
"""

from datetime import datetime, timezone
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api.client.connection import CONNECTION_OPTIONS, Connection
from ..module_utils._api.repair.machines import read_machines
from ..module_utils._base.durations import parse_time
from ..module_utils._base.errors import SlipwayError
from ..module_utils._health.evaluation import default_policy, evaluate_health
from ..module_utils._health.policy import read_check, without_templates
from ..module_utils._system.document_files import read_documents


def load_policy(params: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The document, and its name in messages."""
    if params["policy"] is not None:
        return params["policy"], "policy"
    if params["src"] is None:
        return default_policy(300, "40%"), "the default policy"
    documents = without_templates(read_documents(params["src"]))
    if len(documents) > 1:
        raise SlipwayError(f"{params['src']}: holds {len(documents)} documents. Give one health check at a time.")
    return documents[0], params["src"]


def run(params: dict[str, Any]) -> dict[str, Any]:
    policy, source = load_policy(params)
    check = read_check(policy, source)
    # Taken before the reading, so that a slow API cannot age a condition past its timeout.
    now = datetime.now(timezone.utc) if params["now"] is None else parse_time(params["now"], "now")
    nodes, machines, cluster = params["nodes"], params["machines"], params["cluster"]
    if nodes is None:
        api = Connection.from_params(params)
        nodes = api.items("/api/v1/nodes")
        if machines is None:
            machines, live_cluster = read_machines(api, check, nodes)
            cluster = cluster or live_cluster
    return evaluate_health(
        policy,
        nodes,
        now=now,
        machines=machines,
        cluster=cluster,
        hosts=params["hosts"],
        source=source,
        floor_of_one=params["floor_of_one"],
    )


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CONNECTION_OPTIONS,
            "policy": {"type": "dict"},
            "src": {"type": "path"},
            "nodes": {"type": "list", "elements": "dict"},
            "machines": {"type": "list", "elements": "dict"},
            "cluster": {"type": "dict"},
            "hosts": {"type": "dict"},
            "now": {"type": "str"},
            "floor_of_one": {"type": "bool", "default": False},
        },
        mutually_exclusive=[("policy", "src")],
        supports_check_mode=True,
    )
    try:
        result = run(module.params)
        for warning in result.pop("warnings"):
            module.warn(warning)
        module.exit_json(changed=False, **result)
    except SlipwayError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
