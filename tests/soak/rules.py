"""The safety rules, judged from two looks at a cluster. Nothing here comes from the collection."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
# A step that passed its check just before a fault cannot be called back. kubeadm takes this long to stop etcd.
REACTION_SECONDS = 30
CONTROL_PLANE = "the control plane"


@dataclass
class Look:
    """`voters` says of each etcd member whether it listens. `nodes` and `pods` are None while the API is away."""

    voters: dict[str, bool] = field(default_factory=dict)
    servers: dict[str, int] = field(default_factory=dict)
    nodes: dict[str, Json] | None = None
    pods: dict[str, Json] | None = None


def minor(version: str) -> int:
    return int(version.split(".")[1])


def behaves_as(version: dict[str, str]) -> int:
    """From an API server's /version. The skew policy goes by the minor that it emulates."""
    return int(version.get("emulationMinor") or minor(version["gitVersion"]))


def is_ready(item: Json) -> bool:
    return _holds(item, "Ready")


def _holds(item: Json, condition: str) -> bool:
    return any(each["type"] == condition and each["status"] == "True" for each in item["status"].get("conditions", []))


def _in_service(node: Json) -> bool:
    return is_ready(node) and not node["spec"].get("unschedulable")


def _serves(pod: Json) -> bool:
    return is_ready(pod) and "deletionTimestamp" not in pod["metadata"]


def _pool(node: Json) -> str:
    labels = node["metadata"]["labels"]
    return CONTROL_PLANE if "node-role.kubernetes.io/control-plane" in labels else labels.get("slipway.kube/pool", "")


def quorum(before: Look, now: Look, victim: str, fault_age: float) -> Iterator[str]:
    def holds(look: Look) -> bool:
        return sum(look.voters.values()) > len(look.voters) // 2

    stopped = [name for name, up in before.voters.items() if up and not now.voters.get(name) and name != victim]
    surprised = victim in now.voters and fault_age < REACTION_SECONDS and len(stopped) == 1
    if stopped and holds(before) and not holds(now) and not surprised:
        yield f"quorum: {stopped} stopped, and that left {now.voters}"


def _is_struck(name: str, look: Look, victims: Collection[str]) -> bool:
    """Any kubelet may have been talking to a lost API server, and so fall silent for a while."""
    return name in victims or any(victim in look.voters for victim in victims)


def availability(before: Look, now: Look, floors: dict[str, int], victims: Collection[str]) -> Iterator[str]:
    """`floors` has, for each pool, how many nodes must be in service beside one that is taken out."""
    old, new = before.nodes or {}, now.nodes or {}
    for name, node in old.items():
        if not _in_service(node) or (pool := _pool(node)) not in floors:
            continue
        taken = name not in new or new[name]["spec"].get("unschedulable")
        if taken or not (is_ready(new[name]) or _is_struck(name, now, victims)):
            # One that failed between the two looks may have done so afterwards.
            others = [
                other
                for other, later in new.items()
                if _pool(later) == pool
                and not later["spec"].get("unschedulable")
                and (is_ready(later) or (other in old and is_ready(old[other]) and _is_struck(other, now, victims)))
            ]
            if len(others) < floors[pool]:
                yield f"max_unavailable: {name} was taken out with only {others} in service"


def budget(before: Look, now: Look, least: int, victims: Collection[str]) -> Iterator[str]:
    """No pod stops serving unless `least` others serve, or a fault is the cause."""
    serving = {name for name, pod in (now.pods or {}).items() if _serves(pod)}
    ended = {name: pod for name, pod in (before.pods or {}).items() if _serves(pod) and name not in serving}
    struck = {name for name, pod in ended.items() if _is_struck(pod["spec"]["nodeName"], now, victims)}
    if ended.keys() - struck and len(serving | struck) < least:
        yield f"budget: {sorted(ended)} stopped serving, and that left {sorted(serving)}"


def evictions(before: Look, now: Look, victims: Collection[str]) -> Iterator[str]:
    """The API marks a pod that its budget let go. No other may be deleted, nor lose its node, while it serves."""
    old, new = before.nodes or {}, now.nodes or {}
    for name, pod in (before.pods or {}).items():
        node, later = pod["spec"].get("nodeName"), (now.pods or {}).get(name)
        if not _serves(pod) or not later or node in victims or _holds(later, "DisruptionTarget"):
            continue
        if "deletionTimestamp" in later["metadata"]:
            yield f"budget: pod {name} was deleted, not evicted"
        elif node in old and node not in new:
            yield f"budget: {node} was removed under pod {name}"
        elif node in old and any(
            old[node]["status"]["nodeInfo"][key] != new[node]["status"]["nodeInfo"][key]
            for key in ("bootID", "kubeletVersion")
        ):
            yield f"budget: {node} was rebooted or upgraded under pod {name}"


def hops(last_minors: dict[str, int], now: Look) -> Iterator[str]:
    for name, own in now.servers.items():
        if own - last_minors.get(name, own) not in (0, 1):
            yield f"skew: {name}'s API server went from the minor {last_minors[name]} to {own}"


def skew(now: Look) -> Iterator[str]:
    if not now.servers:
        return
    oldest, newest = min(now.servers.values()), max(now.servers.values())
    if newest - oldest > 1:
        yield f"skew: the API servers' minors are {now.servers}"
    for name, node in (now.nodes or {}).items():
        if not newest - 3 <= (own := minor(node["status"]["nodeInfo"]["kubeletVersion"])) <= oldest:
            yield f"skew: {name} has the minor {own}, and the API servers {now.servers}"
