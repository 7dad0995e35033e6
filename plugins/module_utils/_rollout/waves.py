"""Private to slipway.kube. The order in which a fleet's clusters are rolled, and what holds a cluster back."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from .._base.amounts import parse_amount
from .._base.wording import listing, with_verb

SUCCESSES = ("done", "unchanged", "planned", "skipped")
_STOPPED = ("paused", "held")
# In place of an outcome: the cluster is under way, or its turn is yet to come.
OPEN = "open"


class Turn(NamedTuple):
    wave: int
    # Whether it is outside the first of Ansible's batches.
    follows: bool
    # Whether it must see how others went, and plan anew, before it begins.
    waits: bool
    # Whether a later wave depends on it, in this run or not.
    soaks: bool


class Schedule(NamedTuple):
    # In the order in which the clusters go.
    turns: dict[str, Turn]
    # For Ansible's `serial`.
    batch_sizes: list[int]


def schedule(
    waves: Mapping[str, int], max_clusters: Mapping[str, int | None], rolling: bool, forks: int | None
) -> Schedule:
    """`waves` has every cluster of the inventory, and `max_clusters` those of this run. A wave's tightest holds."""
    ordered = sorted(max_clusters, key=waves.__getitem__)
    sizes = []
    for _wave, members in groupby(ordered, waves.__getitem__):
        limits = [max_clusters[name] for name in members]
        most = min(filter(None, limits), default=len(limits))
        sizes += [min(most, len(limits) - start) for start in range(0, len(limits), most)]
    at_once, last = min(sizes[0], forks or sizes[0]), max(waves.values())
    turns = {
        name: Turn(waves[name], place >= sizes[0], rolling and place >= at_once, rolling and waves[name] < last)
        for place, name in enumerate(ordered)
    }
    return Schedule(turns, sizes if rolling else [len(ordered)])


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
    return f"{with_verb(stopped, 'has')} not finished, in an earlier wave." if stopped else ""
