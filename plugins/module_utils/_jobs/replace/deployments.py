"""Private to slipway.kube. Cluster API's nodes change version when their MachineDeployment does."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..._base.errors import suggestion
from ..._base.json_data import Json, section
from ..._base.versions import Version, is_older
from ..._base.wording import by_message, listing
from ..._kube.skew import unsupported
from ..._model.cluster import Cluster
from ..._model.node_objects import kubelet_version
from ..._model.owners import CLUSTER_API, MACHINE_ANNOTATION, OPENSHIFT, controller_of
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.situation import Situation
from ..._model.steps.machines import RollDeployment
from ..._rollout import rollout, sequence
from . import deployment_checks as checks
from .deployment_progress import has_wrong_image

DEPLOYMENT_LABEL = "cluster.x-k8s.io/deployment-name"
NAMESPACE_ANNOTATION = "cluster.x-k8s.io/cluster-namespace"


def _key(subject: Json) -> tuple[str, str]:
    return subject["metadata"]["namespace"], subject["metadata"]["name"]


def _machines_by_node(live: Cluster) -> dict[str, Json | None]:
    """Both must name each other: another management cluster may have a Machine of the same name."""
    machines, found = {_key(machine): machine for machine in live.owners.machines}, {}
    for name, node in sorted(live.nodes.items()):
        if (owner := controller_of(node)) and owner.kind in (CLUSTER_API, OPENSHIFT):
            marks = node["metadata"]["annotations"]
            machine = machines.get((marks.get(NAMESPACE_ANNOTATION, "default"), marks.get(MACHINE_ANNOTATION, "")))
            ids = {section(each, "spec").get("providerID") for each in (node, machine)} - {None}
            found[name] = (
                machine if section(machine, "status", "nodeRef").get("name") == name and len(ids) < 2 else None
            )
    return found


def _has_machine(node: Json) -> bool:
    marks = node["metadata"]["annotations"]
    return MACHINE_ANNOTATION in marks and marks.get("cluster.x-k8s.io/owner-kind") != "MachinePool"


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
    lost, others = [], []
    for name, machine in _machines_by_node(live).items():
        if not (name in named if named else is_older(kubelet_version(live.nodes[name]), version)):
            continue
        if machine and (key := _deployment_key(machine)) in deployments:
            due.setdefault(key, {})[name] = machine
        elif machine or not _has_machine(live.nodes[name]):
            owner = controller_of(live.nodes[name])
            others.append((name, f"belongs to {owner}, and not to a MachineDeployment. Have its owner replace it."))
        else:
            lost.append(
                (name, "its Machine was not found. Set slipway_management_kubeconfig to Cluster API's cluster.")
            )
    plan.problems += coded("OwnerCannotReplace", by_message([*lost, *(others if named else ())]))
    # Their owner can move them only after the control plane, so they must not hold that up.
    plan.shortfalls += [] if named else by_message(others)
    _add_loose_ends(situation, live, due, plan)
    for key, machines in due.items():
        deployment = deployments[key]
        target = checks.version_of(deployment) if named else version
        template = situation.settings.machine_templates.get(key[1], {}).get(str(target))
        faults = unsupported(servers, {"its machines": str(target)} if target else {})
        obstacles = [
            *checks.pauses(deployment, live.owners),
            *(f"cannot go to {target}. {f['message']}" for f in faults),
        ]
        if target and not named:
            obstacles += _obstacles(live, deployment, target, template)
        elif checks.is_paused_by_us(deployment):
            obstacles.append("is paused, since it made a machine of the wrong version. Finish that rollout first.")
        plan.problems += coded(
            "OwnerCannotReplace", (f"MachineDeployment {'/'.join(key)} {text}" for text in obstacles)
        )
        _add_steps(situation, deployment, machines, str(target or ""), template, bool(named), plan)
    return [name for machines in due.values() for name in machines]


def _obstacles(live: Cluster, deployment: Json, target: Version, template: str | None) -> Iterator[str]:
    yield from checks.against_version(deployment, live.owners, target, template)
    if template not in (None, checks.template_reference(deployment)["name"]):
        return
    own = {
        name: machine
        for name, machine in _machines_by_node(live).items()
        if machine and _deployment_key(machine) == _key(deployment)
    }
    born = {name: machine["metadata"]["creationTimestamp"] for name, machine in own.items()}
    wrong = [name for name, machine in own.items() if has_wrong_image(machine, live.nodes[name], str(target))]
    # An older one may be from a template that has since been corrected.
    newest = {name for name in own if born[name] == max(born.values())}
    if wrong and (checks.is_paused_by_us(deployment) or newest.issubset(wrong)):
        yield f"has made {listing(wrong)} for {target}, with another version. {checks.ask(deployment, target)}"


def _deployment_key(machine: Json) -> tuple[str, str]:
    return _key(machine)[0], str(section(machine, "metadata", "labels").get(DEPLOYMENT_LABEL))


def _add_loose_ends(situation: Situation, live: Cluster, due: Collection[tuple[str, str]], plan: Plan) -> None:
    plan.shortfalls += (
        f"MachineDeployment {'/'.join(_key(each))} is still paused, since it made a machine of the wrong version. Name "
        "a template for the version that it asks for, or put its old version and template back, resume it, and "
        f"remove the annotation {checks.OUR_PAUSE}."
        for each in live.owners.deployments
        if each["spec"].get("paused") and checks.OUR_PAUSE in section(each, "metadata", "annotations")
        if _key(each) not in due
    )
    known = [_key(each)[1] for each in live.owners.deployments]
    plan.warnings += (
        f"slipway_machine_templates: there is no MachineDeployment {name}.{suggestion(name, known)}"
        for name in situation.settings.machine_templates
        if known and name not in known
    )


def _add_steps(
    situation: Situation,
    deployment: Json,
    machines: Mapping[str, Json],
    version: str,
    template: str | None,
    named: bool,
    plan: Plan,
) -> None:
    settings, (namespace, name) = situation.settings, _key(deployment)
    root = f"/apis/{deployment['apiVersion']}/namespaces/{namespace}"
    timeout = settings.drain_timeout + settings.reboot_timeout
    what = f"MachineDeployment {namespace}/{name}"
    changes: list[tuple[str, list[str], dict[str, str] | None]] = [
        (f"Set {what} to {version}{f' with template {template}' if template else ''}, and wait", list(machines), None)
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
    batches, template = [], template or checks.template_reference(deployment)["name"]
    for title, nodes, machine in changes:
        plan.summary.append(f"{listing(nodes)}: replaced by Cluster API. {title}.")
        change = RollDeployment(title, nodes, timeout, root, name, version, template, machine)
        batches.append(sequence.hand_over(settings, what, nodes, [change]))
    plan.steps += rollout.roll(settings, batches, settle_first=False)
