"""Private to slipway.kube. The order in which a fleet's clusters are rolled, and what holds a wave back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from .amounts import parse_amount
from .model import Json, listing

SUCCESSES = ("done", "unchanged", "planned", "skipped")
_STOPPED = ("paused", "held")


def batch_sizes(clusters: Sequence[Json]) -> list[int]:
    """For Ansible's `serial`, of clusters in the order of their `wave`. A wave's tightest `max_clusters` holds."""
    waves = defaultdict(list)
    for cluster in clusters:
        waves[cluster["wave"]].append(cluster["max_clusters"])
    sizes = []
    for limits in waves.values():
        most = min(filter(None, limits), default=len(limits))
        sizes += [min(most, len(limits) - start) for start in range(0, len(limits), most)]
    return sizes


def reason_to_hold(earlier: Mapping[str, str | None], budget: int | str) -> str:
    """`earlier` has the outcome of each cluster in an earlier wave. None means that it was lost sight of."""
    failed = [name for name, outcome in earlier.items() if outcome not in (*SUCCESSES, *_STOPPED)]
    allowed = parse_amount(budget, "slipway_failure_budget").of(len(earlier))
    if len(failed) > allowed:
        return f"{listing(failed)} failed in an earlier wave, and slipway_failure_budget allows {allowed}."
    # They have proved nothing yet, so no budget covers them.
    stopped = [name for name, outcome in earlier.items() if outcome in _STOPPED]
    return f"{listing(stopped)} has not finished, in an earlier wave." if stopped else ""
