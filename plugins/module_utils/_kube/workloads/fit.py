"""Private to slipway.kube. Estimates whether the pods of each batch have somewhere to go.

Sets of nodes are integers with a bit for each node, so that no pod has to look at every node.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from operator import or_

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from .eviction import controller_of, is_alive, is_evicted, pod_name
from .placement import Placement
from .requests import amounts, requests_of

# Every real node reports these, so data that leaves one out says nothing about it.
_STANDARD = ("cpu", "memory", "pods", "ephemeral-storage")
# A pod that this many nodes have turned away gets the benefit of the doubt, which keeps the cost linear.
_TRIES = 12

_Requests = tuple[tuple[str, int], ...]
_Mover = tuple[_Requests, int, Json]


def homeless_pods(
    serving: Sequence[Json], pods: Sequence[Json], batches: Iterable[Sequence[str]]
) -> Iterator[tuple[Json, str]]:
    """Each pod of a batch that none of the other `serving` Nodes would take, and why."""
    placement = Placement(serving)
    free = {node["metadata"]["name"]: _allocatable(node) for node in serving}
    movers: dict[str, list[_Mover]] = defaultdict(list)
    for pod in pods:
        node = pod["spec"].get("nodeName")
        if not node or not is_alive(pod):
            continue
        try:
            requests = requests_of(pod)
        except SlipwayError as error:
            raise SlipwayError(f"Pod {pod_name(pod)}: {error}") from None
        if (left := free.get(node)) is not None:
            for name, amount in requests.items():
                left[name] = left.get(name, 0) - amount
        if is_evicted(pod) and controller_of(pod):
            wanted = tuple(sorted(pair for pair in requests.items() if pair[1]))
            movers[node].append((wanted, placement.accepting(pod["spec"]), pod))

    room = _Room(list(free.values()))
    for batch in dict.fromkeys(map(tuple, batches)):
        yield from room.homeless([mover for name in batch for mover in movers[name]], placement.named(batch))


def nodes_without_cpu(nodes: Sequence[Json], pods: Iterable[Json], millicores: int) -> list[str]:
    """Those that have less than this left after their pods' requests."""
    free = {node["metadata"]["name"]: _allocatable(node)["cpu"] for node in nodes}
    for pod in filter(is_alive, pods):
        if (node := pod["spec"].get("nodeName")) in free:
            free[node] -= requests_of(pod).get("cpu", 0)
    return [name for name, left in free.items() if left < millicores]


def _allocatable(node: Json) -> dict[str, float]:
    status = node.get("status", {})
    try:
        return {**dict.fromkeys(_STANDARD, math.inf), **amounts(status.get("allocatable") or status.get("capacity"))}
    except SlipwayError as error:
        raise SlipwayError(f"Node {node['metadata']['name']}: {error}") from None


class _Room:
    def __init__(self, free: Sequence[Mapping[str, float]]) -> None:
        self._free = free
        self._ladders: dict[str, tuple[list[float], list[int]]] = {}

    def homeless(self, movers: Sequence[_Mover], closed: int) -> Iterator[tuple[Json, str]]:
        """Places the largest first, spreading them as the scheduler does."""
        taken: dict[int, dict[str, int]] = defaultdict(dict)
        roomy: dict[_Requests, int] = {}
        touched = 0
        for requests, accepting, pod in sorted(movers, key=lambda mover: mover[0], reverse=True):
            if requests not in roomy:
                roomy[requests] = self._with_room(requests) & ~closed
            for _try in range(_TRIES):
                candidates = accepting & roomy[requests]
                if not candidates:
                    why = "no other schedulable node suits its nodeSelector, node affinity and tolerations"
                    if accepting & ~closed:
                        why = "no other node that it may run on has room for its requests"
                    yield pod, why
                    break
                index = (candidates & ~touched or candidates).bit_length() - 1
                used, free = taken[index], self._free[index]
                if all(used.get(name, 0) + amount <= free.get(name, 0) for name, amount in requests):
                    for name, amount in requests:
                        used[name] = used.get(name, 0) + amount
                    touched |= 1 << index
                    break
                roomy[requests] ^= 1 << index

    def _with_room(self, requests: _Requests) -> int:
        nodes = -1
        for name, amount in requests:
            if name not in self._ladders:
                steps = sorted((free.get(name, 0), index) for index, free in enumerate(self._free))
                at_least = list(accumulate((1 << index for _level, index in reversed(steps)), or_, initial=0))
                self._ladders[name] = [level for level, _index in steps], at_least[::-1]
            levels, at_least = self._ladders[name]
            nodes &= at_least[bisect_left(levels, amount)]
        return nodes
