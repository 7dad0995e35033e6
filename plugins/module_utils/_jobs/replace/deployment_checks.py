"""Private to slipway.kube. Why a MachineDeployment would not replace its Machines, or not with the right ones."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator

from ..._base.json_data import Json, Object, field_at, section
from ..._base.versions import Version, readable
from ..._health.policy import PAUSED_ANNOTATION
from ..._model.cluster import Owners

# On a MachineDeployment that we have paused, and so may resume.
OUR_PAUSE = "slipway.kube/wrong-image"
# How the providers' templates name a disk. Their `imageLookup…` fields find one by the version.
_IMAGE_FIELD = re.compile(r"(?i)(?!imageLookup)(?:.*image.*|(?:virtualMachine)?template(?:ID|Selector)?)")


def version_of(deployment: Json) -> Version | None:
    return readable(section(deployment, "spec", "template", "spec").get("version"))


def template_reference(deployment: Json) -> Json:
    return deployment["spec"]["template"]["spec"]["infrastructureRef"]


def _named(subjects: list[Json], name: str, beside: Json) -> Iterator[Json]:
    place = beside["metadata"]["namespace"], name
    return (each for each in subjects if (each["metadata"]["namespace"], each["metadata"]["name"]) == place)


def pause_note(deployment: Json) -> str:
    """It names the rollout that we stopped, so that a note left after backing out claims no later pause."""
    machine = section(deployment, "spec", "template", "spec")
    template = section(machine, "infrastructureRef").get("name")
    return json.dumps({"format": 1, "version": machine.get("version"), "template": template})


def is_paused_by_us(subject: Json) -> bool:
    note = section(subject, "metadata", "annotations").get(OUR_PAUSE)
    return bool(subject["spec"].get("paused")) and note == pause_note(subject)


def is_paused_by_others(subject: Json) -> bool:
    notes = section(subject, "metadata", "annotations")
    return PAUSED_ANNOTATION in notes or bool(subject["spec"].get("paused") and not is_paused_by_us(subject))


def pauses(deployment: Json, owners: Owners) -> Iterator[str]:
    if is_paused_by_others(deployment):
        yield "is paused."
    if any(map(is_paused_by_others, _named(owners.clusters, name := deployment["spec"]["clusterName"], deployment))):
        yield f"is in Cluster {name}, which is paused."


def against_version(deployment: Json, owners: Owners, target: Version, template: str | None) -> Iterator[str]:
    """`template` is the one that the user has named for that version."""
    present, metadata, spec = version_of(deployment), deployment["metadata"], deployment["spec"]
    reference = template_reference(deployment)
    if present and present > target:
        yield f"asks for {present}, so {target} would be a downgrade."
    if "OnDelete" in (field_at(spec, "strategy.type"), field_at(spec, "rollout.strategy.type")):
        yield (
            "has the strategy OnDelete. Upgrade the control plane first, with slipway_control_plane_only. Then set its "
            "version and its machine template yourself, and run replace with its nodes in slipway_nodes."
        )
    if present == target and template in (None, reference["name"]):
        return
    if "topology.cluster.x-k8s.io/owned" in section(metadata, "labels"):
        yield f"follows a ClusterClass. {_upgrade_topology(metadata['namespace'], spec['clusterName'], str(target))}"
        return
    name = template or reference["name"]
    found = next(
        (each for each in _named(owners.templates, name, deployment) if each["kind"] == reference["kind"]), None
    )
    if not found:
        yield f"needs {reference['kind']} {name}, which does not exist, or may not be listed."
    elif not template and (field := _image_field(section(found, "spec", "template", "spec"))):
        yield f"would get its old image, which `{field}` in {reference['kind']} {name} names. {ask(deployment, target)}"


def topology_commands(owners: Owners, version: str) -> list[str]:
    classed = (each["metadata"] for each in owners.clusters if each["spec"].get("topology"))
    return [_upgrade_topology(each["namespace"], each["name"], version) for each in classed]


def _upgrade_topology(namespace: str, cluster: str, version: str) -> str:
    change = json.dumps({"spec": {"topology": {"version": f"v{version}"}}})
    command = ["kubectl", "-n", namespace, "patch", "cluster", cluster, "--type=merge", "-p", change]
    return f"Run this on the management cluster: {shlex.join(command)}"


def ask(deployment: Json, target: Version) -> str:
    example = json.dumps({deployment["metadata"]["name"]: {str(target): "NAME"}})
    return f"Name a template for {target}, as in slipway_machine_templates: {example}"


def _image_field(spec: Object) -> str | None:
    named = (name for name, value in spec.items() if value and _IMAGE_FIELD.fullmatch(name))
    return "ami.id" if field_at(spec, "ami.id") else next(named, None)
