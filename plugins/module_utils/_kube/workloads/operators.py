"""Private to slipway.kube. Whether an operator may open a shut PDB, once it sees the cordon or the eviction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from ..._base.json_data import Json, Object
from .eviction import controller_of, is_alive, pod_name

# Their controllers only keep a count of pods.
_PLAIN_GROUPS = ("", "apps", "batch", "apps.kruise.io", "argoproj.io", "apps.openshift.io")
_PLAIN_KINDS = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job")
# It moves a lone pod's work to a new pod, where others need a replica to hand over to.
_MIGRATING = "VirtualMachineInstance"


class Operators:
    def __init__(self, pods: Sequence[Json]) -> None:
        self._pods = pods

    def who_may_open(self, pdb: Json, guarded: Iterable[Json], selected: Sequence[Json]) -> str:
        """In words. Empty if nobody would let every guarded pod go."""
        owners = [each for each in pdb["metadata"].get("ownerReferences") or () if _is_operators(each)]
        names = set(map(pod_name, selected))
        found = [self._opener(pod, owners, names) for pod in guarded]
        return found[0] if all(found) else ""

    def _opener(self, pod: Json, owners: Sequence[Json], selected: set[str]) -> str:
        controller = controller_of(pod) or {}
        kind, name = controller.get("kind"), controller.get("name")
        kin = self._by_kind.get((pod["metadata"]["namespace"], kind), ())
        cousins = [each for each in kin if each["spec"].get("nodeName") not in (None, pod["spec"]["nodeName"])]
        siblings = [each for each in cousins if (controller_of(each) or {}).get("name") == name]
        if owners:
            own = any((each.get("kind"), each.get("name")) == (kind, name) for each in owners)
            alone = kind != _MIGRATING and not (siblings if own else cousins)
            return "" if alone else f"the operator of {owners[0].get('kind')} {owners[0].get('name')}"
        if controller and _is_operators(controller):
            return f"the operator of {kind} {name}" if cousins else ""
        # It follows a role among the replicas, such as the primary's, which an operator can hand over.
        by_role = kind == "StatefulSet" and any(pod_name(each) not in selected for each in siblings)
        return f"an operator of StatefulSet {name}" if by_role else ""

    @cached_property
    def _by_kind(self) -> dict[tuple[str, object], list[Json]]:
        found = defaultdict(list)
        for pod in filter(is_alive, self._pods):
            if controller := controller_of(pod):
                found[pod["metadata"]["namespace"], controller.get("kind")].append(pod)
        return found


def _is_operators(owner: Object) -> bool:
    if "apiVersion" not in owner:
        return owner.get("kind") not in _PLAIN_KINDS
    return owner["apiVersion"].rpartition("/")[0] not in _PLAIN_GROUPS
