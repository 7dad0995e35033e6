"""The safety rules, judged from two looks at a cluster. Nothing here comes from the collection."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
# A step that passed its check just before a fault cannot be called back. kubeadm takes this long to stop etcd.
REACTION_SECONDS = 30


@dataclass
class Look:
    """`voters` says of each etcd member whether it listens. `nodes` and `pods` are None while the API is away."""

    voters: dict[str, bool] = field(default_factory=dict)
    servers: dict[str, int] = field(default_factory=dict)
    nodes: dict[str, Json] | None = None
    pods: dict[str, Json] | None = None


def minor(version: str) -> int:
    return int(version.split(".")[1])


def is_ready(item: Json) -> bool:
    return _holds(item, "Ready")


def _holds(item: Json, condition: str) -> bool:
    return any(each["type"] == condition and each["status"] == "True" for each in item["status"].get("conditions", []))


def _in_service(node: Json) -> bool:
    return is_ready(node) and not node["spec"].get("unschedulable")


def _serves(pod: Json) -> bool:
    return is_ready(pod) and "deletionTimestamp" not in pod["metadata"]


def _pool(node: Json) -> str | None:
    labels = node["metadata"]["labels"]
    return None if "node-role.kubernetes.io/control-plane" in labels else labels.get("slipway.kube/pool", "")


def quorum(before: Look, now: Look, victim: str, fault_age: float) -> Iterator[str]:
    def holds(look: Look) -> bool:
        return sum(look.voters.values()) > len(look.voters) // 2

    stopped = [name for name, up in before.voters.items() if up and not now.voters.get(name) and name != victim]
    surprised = victim in now.voters and fault_age < REACTION_SECONDS
    if stopped and holds(before) and not holds(now) and not surprised:
        yield f"quorum: {stopped} stopped, and that left {now.voters}"


def availability(before: Look, now: Look, floors: dict[str, int]) -> Iterator[str]:
    """`floors` has, for each pool, how many workers must be in service beside one that is cordoned."""
    old, new = before.nodes or {}, now.nodes or {}
    for name in old.keys() & new.keys():
        if _in_service(old[name]) and new[name]["spec"].get("unschedulable") and (pool := _pool(old[name])) in floors:
            # One that failed between the two looks may have done so after the cordon.
            others = [
                other
                for other, node in new.items()
                if _pool(node) == pool
                and not node["spec"].get("unschedulable")
                and (is_ready(node) or (other in old and is_ready(old[other])))
            ]
            if len(others) < floors[pool]:
                yield f"max_unavailable: {name} was cordoned with only {others} in service"


def budget(before: Look, now: Look, victim: str) -> Iterator[str]:
    """The API marks a pod that its budget let go. No other may be deleted, nor lose its node, while it serves."""
    old, new = before.nodes or {}, now.nodes or {}
    for name, pod in (before.pods or {}).items():
        node, later = pod["spec"].get("nodeName"), (now.pods or {}).get(name)
        if not _serves(pod) or not later or node == victim or _holds(later, "DisruptionTarget"):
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


def skew(now: Look) -> Iterator[str]:
    if not now.servers:
        return
    oldest, newest = min(now.servers.values()), max(now.servers.values())
    if newest - oldest > 1:
        yield f"skew: the API servers' minors are {now.servers}"
    for name, node in (now.nodes or {}).items():
        if not newest - 3 <= (own := minor(node["status"]["nodeInfo"]["kubeletVersion"])) <= oldest:
            yield f"skew: {name} has the minor {own}, and the API servers {now.servers}"
