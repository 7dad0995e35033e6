"""Private to slipway.kube. The PersistentVolumes whose data goes with a node."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from ..._base.json_data import Json, field_at
from ..._base.wording import listing
from ..._model.cluster import Cluster, LocalVolume
from .placement import Placement

# As kubernetes.io/hostname, topology.topolvm.io/node and openebs.io/nodeid. A zone's disk outlives its nodes.
_NODE_KEY = re.compile(r"[/.](hostname|node|nodename|nodeid)$")


def among(volumes: Iterable[Json]) -> list[LocalVolume]:
    return list(filter(None, map(as_local, volumes)))


def claims_of(pod: Json) -> Iterator[str]:
    metadata = pod["metadata"]
    for volume in pod["spec"].get("volumes") or ():
        if name := field_at(volume, "persistentVolumeClaim.claimName"):
            yield f"{metadata['namespace']}/{name}"


def as_local(volume: Json) -> LocalVolume | None:
    affinity, claim = field_at(volume, "spec.nodeAffinity.required"), field_at(volume, "spec.claimRef")
    if not (affinity and claim) or field_at(volume, "status.phase") != "Bound":
        return None
    if volume["spec"].keys() & {"local", "hostPath"} or _node_keys(affinity):
        return LocalVolume(volume["metadata"]["name"], f"{claim['namespace']}/{claim['name']}", affinity)
    return None


def _node_keys(affinity: Json) -> set[str]:
    keys = (
        rule["key"] for term in affinity.get("nodeSelectorTerms", ()) for rule in term.get("matchExpressions") or ()
    )
    return set(filter(_NODE_KEY.search, keys))


def lost_with(live: Cluster, names: Collection[str]) -> Iterator[tuple[LocalVolume, list[str]]]:
    """Each that no other node can reach, with those that hold it."""
    # A machine keeps its disk when its Node is deleted.
    keys = {key for volume in live.local_volumes for key in _node_keys(volume.affinity)}
    gone = [{"metadata": {"name": n, "labels": dict.fromkeys(keys, n)}} for n in names if n and n not in live.nodes]
    placement = Placement([*live.nodes.values(), *gone])
    leaving = placement.named(names)
    for volume in live.local_volumes:
        required = {"requiredDuringSchedulingIgnoredDuringExecution": volume.affinity}
        holders = placement.accepting({"affinity": {"nodeAffinity": required}, "tolerations": [{"operator": "Exists"}]})
        if holders and not holders & ~leaving:
            yield volume, [name for name in names if holders & placement.named([name])]


def words(volume: LocalVolume, holders: Collection[str]) -> str:
    return (
        f"The PersistentVolume {volume.name}, of the claim {volume.claim}, has its data on {listing(holders)}. "
        "Move the data and delete the claim, or set slipway_abandon_local_volumes=true."
    )
