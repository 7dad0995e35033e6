"""Private to slipway.kube. The order in which a fleet's clusters are rolled, and what holds a cluster back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from .._base.amounts import parse_amount
from .._base.json_data import Json
from .._base.wording import listing

SUCCESSES = ("done", "unchanged", "planned", "skipped")
_STOPPED = ("paused", "held")
# In place of an outcome: the cluster is under way, or its turn is yet to come.
OPEN = "open"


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


def reason_to_hold(earlier: Mapping[str, str | None], own_wave: Mapping[str, str | None], budget: int | str) -> str:
    """Of each cluster in the earlier waves, and in its own, the outcome or OPEN. None: it was lost sight of."""
    amount = parse_amount(budget, "slipway_failure_budget")
    # The earlier waves are also judged alone, or a percentage of a large wave would excuse a failed canary.
    for outcomes, when in ((earlier, "in an earlier wave"), ({**earlier, **own_wave}, "before its turn")):
        failed = [name for name, outcome in outcomes.items() if outcome not in (*SUCCESSES, *_STOPPED, OPEN)]
        if len(failed) > (allowed := amount.of(len(outcomes))):
            return f"{listing(failed)} failed {when}, and slipway_failure_budget allows {allowed}."
    # They have proved nothing yet, so no budget covers them.
    stopped = [name for name, outcome in earlier.items() if outcome in _STOPPED]
    return f"{listing(stopped)} has not finished, in an earlier wave." if stopped else ""
