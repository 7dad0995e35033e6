"""Private to slipway.kube. Decides what becomes of unhealthy Machines. Their own controllers do the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._base.json_data import Json, section
from .._kube.workloads import eviction, local_volumes
from .._model.cluster import Cluster, Watch
from .._model.node_objects import is_control_plane, is_cordoned, is_our_cordon, why_kept_out
from .._model.settings import Settings
from .assessment import Assessment, annotations_of, objection
from .policy import CLUSTER_LABEL, read_check
from .targets import EXTERNAL, REMEDIATE

REQUEST_ANNOTATION = "slipway.kube/request"
WORDS = {
    "delete": "Delete Machine {name}, so that its MachineSet replaces it.",
    "request": "Ask for the repair of Machine {name}, through its remediation template.",
    "annotate": f"Ask for the repair of Machine {{name}}, with the annotation {EXTERNAL}.",
    "withdraw": "Withdraw the request for Machine {name}, which is healthy again.",
}


class Order(NamedTuple):
    action: str
    watch: Watch
    machine: Json

    @property
    def name(self) -> str:
        return self.machine["metadata"]["name"]

    @property
    def words(self) -> str:
        return WORDS[self.action].format(name=self.name)


class Orders(NamedTuple):
    due: list[Order]
    warnings: list[str]
    shortfalls: list[str]


def in_flight(live: Cluster) -> set[str]:
    return {
        machine["metadata"]["uid"]
        for watch in live.watches
        for machine in watch.machines
        if machine["metadata"].get("deletionTimestamp")
        or machine["metadata"]["name"] in watch.requests
        or EXTERNAL in annotations_of(machine)
    }


def unhealthy(assessment: Assessment) -> list[str]:
    rows = (row for _watch, _result, row, _machine in _rows(assessment))
    return sorted({row["name"] for row in rows if row["verdict"] == "unhealthy"})


def claimed_nodes(assessment: Assessment) -> set[str]:
    """An unhealthy Machine's Node is its Machine's business, even if it is an inventory host too."""
    return {row["node"] for _watch, _result, row, _machine in _rows(assessment) if row["verdict"] == "unhealthy"}


def orders(live: Cluster, assessment: Assessment, slots: int, settings: Settings) -> Orders:
    """`slots` is how many repairs may be in flight among Machines."""
    found, busy, rows = Orders([], [], []), in_flight(live), list(_rows(assessment))
    objections = {
        machine["metadata"]["uid"]: text
        for watch, result, row, machine in rows
        if (text := objection(watch, result, row))
    }
    wanted = {}
    for watch, result, row, machine in rows:
        uid, name = machine["metadata"]["uid"], row["name"]
        ours = REQUEST_ANNOTATION in annotations_of(watch.requests.get(name))
        if row["verdict"] == "healthy" and ours and result["remediation_allowed"]:
            found.due.append(Order("withdraw", watch, machine))
        elif row["verdict"] != "unhealthy" or uid in busy or uid in wanted:
            continue
        elif reason := objections.get(uid) or assessment.held.get(row["node"]) or _unfit(live, row, machine):
            found.warnings.append(f"Machine {name} was skipped: {reason}")
        elif watch.template_fault:
            found.shortfalls.append(f"Machine {name} cannot be repaired: {watch.template_fault}")
        elif (action := _action(watch, machine)) == "delete" and (lost := losses(live, row["node"], settings)):
            found.shortfalls.append(f"Machine {name} is not deleted. {lost}")
        else:
            wanted[uid] = Order(action, watch, machine)
    # As a MachineSet orders them: those that a person asked for, then the newest.
    ranked = sorted(wanted.values(), key=lambda order: order.name)
    ranked.sort(
        key=lambda order: (REMEDIATE in annotations_of(order.machine), order.machine["metadata"]["creationTimestamp"]),
        reverse=True,
    )
    free = max(0, slots - len(busy) + len(found.due))
    found.due.extend(ranked[:free])
    found.warnings.extend(f"Machine {order.name} must wait: see slipway_max_repairs." for order in ranked[free:])
    return found


def nodes_at_stake(assessment: Assessment) -> list[str]:
    """Those whose repair would be the deletion of their Machine."""
    ill = ((watch, row, machine) for watch, _result, row, machine in _rows(assessment) if row["verdict"] == "unhealthy")
    return sorted({row["node"] for watch, row, machine in ill if row["node"] and _action(watch, machine) == "delete"})


def _rows(assessment: Assessment) -> Iterator[tuple[Watch, Json, Json, Json]]:
    for watch, result in assessment.results:
        if result["target_kind"] == "Machine":
            machines = {machine["metadata"]["name"]: machine for machine in watch.machines}
            yield from ((watch, result, row, machines[row["name"]]) for row in result["targets"])


def _unfit(live: Cluster, row: Json, machine: Json) -> str:
    owner, node = (eviction.controller_of(machine) or {}).get("kind"), live.nodes.get(row["node"])
    if owner != "MachineSet":
        return f"it is owned by {f'a {owner}' if owner else 'nothing'}, so no MachineSet would replace it."
    return why_spared(node)


def why_spared(node: Json | None) -> str:
    if node and is_control_plane(node):
        return "it is a control-plane node."
    if kept_out := why_kept_out(node):
        return f"its Node is {kept_out}."
    if node and is_cordoned(node) and not is_our_cordon(node):
        return "someone else has cordoned its Node."
    return ""


def losses(live: Cluster, node_name: str, settings: Settings) -> str:
    """What would go with the node's machine, without the user's consent."""
    pods = (pod for pod in live.pods if node_name and pod["spec"].get("nodeName") == node_name)
    lost = [message for pod in pods for _reason, message in eviction.losses(pod, settings.consent)]
    volumes = () if settings.abandon_local_volumes else local_volumes.lost_with(live, [node_name])
    return " ".join([*lost, *(local_volumes.words(*each) for each in volumes)])


def _action(watch: Watch, machine: Json) -> str:
    if watch.template:
        return "request"
    external = read_check(watch.policy, watch.title).external_baremetal
    return "annotate" if external and section(machine, "status").get("phase") != "Failed" else "delete"


def request_for(template: Json, machine: Json) -> Json:
    """As Cluster API makes it, so that any remediation controller takes it."""
    own, inner = machine["metadata"], section(template, "spec", "template")
    cluster = {key: value for key, value in section(own, "labels").items() if key == CLUSTER_LABEL}
    origin = {
        "cluster.x-k8s.io/cloned-from-name": template["metadata"]["name"],
        "cluster.x-k8s.io/cloned-from-groupkind": f"{template['kind']}.{template['apiVersion'].partition('/')[0]}",
        REQUEST_ANNOTATION: '{"format": 1}',
    }
    owner = {"apiVersion": machine["apiVersion"], "kind": "Machine", "name": own["name"], "uid": own["uid"]}
    return {
        **inner,
        "apiVersion": template["apiVersion"],
        "kind": template["kind"].removesuffix("Template"),
        "metadata": {
            "name": own["name"],
            "namespace": own["namespace"],
            "labels": {**section(inner, "metadata", "labels"), **cluster},
            "annotations": {**section(inner, "metadata", "annotations"), **origin},
            "ownerReferences": [owner],
        },
    }
