"""Private to slipway.kube. How far a MachineDeployment's rollout has come.

It goes by the Machines and their Nodes, since the fields of the status differ between Cluster API's releases.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._base.json_data import Json, section
from ..._base.versions import readable
from ..._model.node_objects import is_ready, kubelet_version


class Progress(NamedTuple):
    # Why it has not finished.
    faults: list[str]
    # How many Machines are as they should be.
    done: int
    # The Machines that are not being deleted.
    staying: set[str]
    # By Machine, those that were made for the version, and came up on another.
    wrong: dict[str, str]


def has_wrong_image(machine: Json, node: Json, version: str) -> bool:
    asked, running = readable(machine["spec"].get("version")), readable(kubelet_version(node))
    return bool(running) and str(asked) == version != str(running)


def progress_of(deployment: Json, machines: Sequence[Json], nodes: Mapping[str, Json], version: str) -> Progress:
    """Without a `version`, any will do."""
    faults, staying = [], set()
    wrong: dict[str, str] = {}
    for machine in machines:
        name, node = machine["metadata"]["name"], nodes.get(section(machine, "status", "nodeRef").get("name", ""))
        if machine["metadata"].get("deletionTimestamp"):
            faults.append(f"Machine {name} is being deleted")
            continue
        staying.add(name)
        if node and version and str(readable(kubelet_version(node))) != version:
            faults.append(words := f"Machine {name} runs {kubelet_version(node)}")
            wrong |= {name: words} if has_wrong_image(machine, node, version) else {}
        elif not node or not is_ready(node):
            faults.append(f"Machine {name} has no Ready Node")
    done, wanted = len(machines) - len(faults), deployment["spec"].get("replicas", 1)
    faults += [f"it has {len(machines)} Machines, not {wanted}"] * (len(machines) != wanted)
    return Progress(faults, done, staying, wrong)
