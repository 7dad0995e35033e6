"""Private to slipway.kube. Tells a pod that keeps coming back to a cordoned node from one that was only late."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..._base.json_data import Json
from ..._base.selectors import matches
from ..._model.node_objects import is_ready
from .eviction import controller_of, is_alive, pod_name
from .placement import tolerates_cordon


class Successors:
    """Is shown each listing of one drain."""

    def __init__(self) -> None:
        self._stays: dict[str, bool] = {}
        # By workload, how many listings have brought new pods of it.
        self._generations: dict[str, int] = defaultdict(int)

    def without_them(self, pods: Sequence[Json]) -> list[Json]:
        new = [pod for pod in pods if pod["metadata"]["uid"] not in self._stays]
        for pod in new:
            # One that does not tolerate the cordon may have been placed just before it. The next was given its node.
            self._stays[pod["metadata"]["uid"]] = self._generations[_workload(pod)] > (
                0 if tolerates_cordon(pod) else 1
            )
        for workload in set(map(_workload, new)):
            self._generations[workload] += 1
        return [pod for pod in pods if not self._stays[pod["metadata"]["uid"]]]


def _workload(pod: Json) -> str:
    owner = controller_of(pod)
    return f"{owner['kind']} {pod['metadata']['namespace']}/{owner['name']}" if owner else pod_name(pod)


def guarded_by(pdb: Json, pods: Iterable[Json]) -> list[Json]:
    """Those that the PDB counts as available."""
    selector, namespace = pdb["spec"].get("selector"), pdb["metadata"]["namespace"]
    near = (pod for pod in pods if selector is not None and pod["metadata"]["namespace"] == namespace)
    return [
        pod
        for pod in near
        if is_alive(pod) and is_ready(pod) and matches(selector, pod["metadata"].get("labels") or {})
    ]
