"""Private to slipway.kube. The PersistentVolumes whose data goes with a node."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from .model import Json, Live, LocalVolume, field_at
from .workloads_placement import Placement

# As kubernetes.io/hostname, topology.topolvm.io/node and openebs.io/nodeid. A zone's disk outlives its nodes.
_NODE_KEY = re.compile(r"[/.](hostname|node|nodename|nodeid)$")


def as_local(volume: Json) -> LocalVolume | None:
    affinity, claim = field_at(volume, "spec.nodeAffinity.required"), field_at(volume, "spec.claimRef")
    if not (affinity and claim) or field_at(volume, "status.phase") != "Bound":
        return None
    keys = (rule["key"] for term in affinity["nodeSelectorTerms"] for rule in term.get("matchExpressions") or ())
    if volume["spec"].keys() & {"local", "hostPath"} or any(map(_NODE_KEY.search, keys)):
        return LocalVolume(volume["metadata"]["name"], f"{claim['namespace']}/{claim['name']}", affinity)
    return None


def lost_with(live: Live, names: Collection[str]) -> Iterator[tuple[LocalVolume, list[str]]]:
    """Each that no other node can reach, with those that hold it."""
    placement = Placement(list(live.nodes.values()))
    leaving = placement.named(names)
    for volume in live.local_volumes:
        required = {"requiredDuringSchedulingIgnoredDuringExecution": volume.affinity}
        holders = placement.accepting({"affinity": {"nodeAffinity": required}, "tolerations": [{"operator": "Exists"}]})
        if holders and not holders & ~leaving:
            yield volume, [name for name in names if holders & placement.named([name])]
