"""Private to slipway.kube. Cluster API's nodes change version when their MachineDeployment does."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from ..._base.json_data import Json, section
from ..._base.versions import Version, is_older, readable
from ..._base.wording import by_message, listing
from ..._health.policy import PAUSED_ANNOTATION
from ..._kube.skew import unsupported
from ..._model.cluster import Cluster
from ..._model.node_objects import is_ready, kubelet_version
from ..._model.owners import CLUSTER_API, MACHINE_ANNOTATION, controller_of
from ..._model.plan import Plan
from ..._model.situation import Situation
from ..._model.steps.machines import RollDeployment
from ..._rollout import rollout, sequence

DEPLOYMENT_LABEL = "cluster.x-k8s.io/deployment-name"
NAMESPACE_ANNOTATION = "cluster.x-k8s.io/cluster-namespace"


def version_of(deployment: Json) -> Version | None:
    return readable(section(deployment, "spec", "template", "spec").get("version"))


def _key(subject: Json) -> tuple[str, str]:
    return subject["metadata"]["namespace"], subject["metadata"]["name"]


def _machines_by_node(live: Cluster) -> dict[str, Json | None]:
    """Both must name each other: another management cluster may have a Machine of the same name."""
    machines, found = {_key(machine): machine for machine in live.owners.machines}, {}
    for name, node in sorted(live.nodes.items()):
        if (owner := controller_of(node)) and owner.kind == CLUSTER_API:
            marks = node["metadata"]["annotations"]
            machine = machines.get((marks.get(NAMESPACE_ANNOTATION, "default"), marks[MACHINE_ANNOTATION]))
            ids = {section(each, "spec").get("providerID") for each in (node, machine)} - {None}
            found[name] = (
                machine if section(machine, "status", "nodeRef").get("name") == name and len(ids) < 2 else None
            )
    return found


def behind(live: Cluster, version: Version) -> list[str]:
    return [name for name in _machines_by_node(live) if is_older(kubelet_version(live.nodes[name]), version)]


def add_replacements(
    situation: Situation,
    live: Cluster,
    servers: Mapping[str, str],
    version: Version | None,
    named: Collection[str],
    plan: Plan,
) -> list[str]:
    """`servers` has the API servers' versions at that point. Returns the nodes that will be drained."""
    deployments = {_key(each): each for each in live.owners.deployments}
    due: dict[tuple[str, str], dict[str, Json]] = {}
    faults = []
    for name, machine in _machines_by_node(live).items():
        if not (name in named if named else is_older(kubelet_version(live.nodes[name]), version)):
            continue
        label = section(machine, "metadata", "labels").get(DEPLOYMENT_LABEL)
        if not machine:
            faults.append(
                (name, "its Machine was not found. Set slipway_management_kubeconfig to Cluster API's cluster.")
            )
        elif (key := (_key(machine)[0], str(label))) not in deployments:
            faults.append((name, f"it belongs to {controller_of(live.nodes[name])}, and not to a MachineDeployment."))
        else:
            due.setdefault(key, {})[name] = machine
    plan.problems += by_message(faults)
    for key, machines in due.items():
        target = version_of(deployments[key]) if named else version
        plan.problems += (
            f"MachineDeployment {'/'.join(key)} {text}" for text in _obstacles(deployments[key], servers, target)
        )
        _add_steps(situation, deployments[key], machines, str(target or ""), bool(named), plan)
    return [name for machines in due.values() for name in machines]


def _obstacles(deployment: Json, servers: Mapping[str, str], target: Version | None) -> Iterator[str]:
    present, metadata = version_of(deployment), deployment["metadata"]
    if deployment["spec"].get("paused") or PAUSED_ANNOTATION in section(metadata, "annotations"):
        yield "is paused."
    if present != target and "topology.cluster.x-k8s.io/owned" in section(metadata, "labels"):
        yield "follows its Cluster's topology, which would undo a change. Set spec.topology.version there."
    if present and target and present > target:
        yield f"asks for {present}, so {target} would be a downgrade."
    for fault in unsupported(servers, {"its machines": str(target)} if target else {}):
        yield f"cannot go to {target}. {fault['message']}"


def _add_steps(
    situation: Situation, deployment: Json, machines: Mapping[str, Json], version: str, named: bool, plan: Plan
) -> None:
    settings, (namespace, name) = situation.settings, _key(deployment)
    root = f"/apis/{deployment['apiVersion']}/namespaces/{namespace}"
    timeout = settings.drain_timeout + settings.reboot_timeout
    what = f"MachineDeployment {namespace}/{name}"
    changes: list[tuple[str, list[str], dict[str, str] | None]] = [
        (f"Set {what} to {version}, and wait", list(machines), None)
    ]
    if named:
        changes = [
            (
                f"Delete {node}'s Machine, and wait for {what}",
                [node],
                {key: machine["metadata"][key] for key in ("name", "uid")},
            )
            for node, machine in machines.items()
        ]
    batches = []
    for title, nodes, machine in changes:
        plan.summary.append(f"{listing(nodes)}: replaced by Cluster API. {title}.")
        change = RollDeployment(title, nodes, timeout, root, name, version, machine)
        batches.append(sequence.hand_over(settings, what, nodes, [change]))
    plan.steps += rollout.roll(settings, batches, settle_first=False)


def unfinished(deployment: Json, machines: Sequence[Json], nodes: Mapping[str, Json], version: str) -> list[str]:
    """By its Machines and their Nodes, since the fields of its status differ between Cluster API's releases."""
    faults = []
    for machine in machines:
        name, node = machine["metadata"]["name"], nodes.get(section(machine, "status", "nodeRef").get("name", ""))
        if machine["metadata"].get("deletionTimestamp"):
            faults.append(f"Machine {name} is being deleted")
        elif not node or not is_ready(node):
            faults.append(f"Machine {name} has no Ready Node")
        elif version and str(readable(kubelet_version(node))) != version:
            faults.append(f"Machine {name} runs {kubelet_version(node)}")
    wanted = deployment["spec"].get("replicas", 1)
    return faults + [f"it has {len(machines)} Machines, not {wanted}"] * (len(machines) != wanted)
