"""Private to slipway.kube. Packs items that each use several limited resources into few bins.

The problem is NP-hard. First fit is repeated in several orders until it meets a lower bound, and a small case that
still falls short is searched. Effort is counted in steps, never in time, so the result is the same everywhere.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

Demands = Mapping[str, Mapping[str, int]]
Bins = list[list[str]]

_REFITS = 6
_SEARCHED_ITEMS = 24
_SEARCH_STEPS = 5000


def pack(names: Sequence[str], demands: Demands, capacity: Mapping[str, int]) -> Bins:
    """No item may demand more of a resource than its capacity."""
    load = _load(names, demands)
    bound = lower_bound(names, demands, capacity)

    def pressure(name: str) -> float:
        return sum(amount * load[key] / capacity[key] ** 2 for key, amount in demands[name].items())

    order = sorted(names, key=pressure, reverse=True)
    bins = _first_fit(order, demands, capacity)
    for attempt in range(_REFITS):
        if len(bins) <= bound:
            return bins
        # Refitting whole bins in any order never needs more of them.
        shuffled = bins[::-1] if attempt % 2 == 0 else sorted(bins[1::2] + bins[::2], key=len)
        bins = _first_fit([name for group in shuffled for name in group], demands, capacity)
    while len(bins) > bound and len(names) <= _SEARCHED_ITEMS:
        fewer = _search(order, demands, capacity, len(bins) - 1)
        if not fewer:
            break
        bins = fewer
    return bins


def lower_bound(names: Sequence[str], demands: Demands, capacity: Mapping[str, int]) -> int:
    return max((-(-total // capacity[key]) for key, total in _load(names, demands).items()), default=0)


def _load(names: Sequence[str], demands: Demands) -> Counter[str]:
    load: Counter[str] = Counter()
    for name in names:
        load.update(demands[name])
    return load


def _first_fit(order: Sequence[str], demands: Demands, capacity: Mapping[str, int]) -> Bins:
    # For each resource and amount, a bit for each bin that has less than that left. This avoids scanning the bins.
    short: dict[str, dict[int, int]] = defaultdict(dict)
    for name in order:
        for key, amount in demands[name].items():
            short[key][amount] = 0
    bins: Bins = []
    left: list[dict[str, int]] = []
    for name in order:
        closed = 0
        for key, amount in demands[name].items():
            closed |= short[key][amount]
        bit = ~closed & (closed + 1)
        index = bit.bit_length() - 1
        if index == len(bins):
            bins.append([])
            left.append({})
        bins[index].append(name)
        for key, amount in demands[name].items():
            room = left[index][key] = left[index].get(key, capacity[key]) - amount
            for size in short[key]:
                if size > room:
                    short[key][size] |= bit
    return bins


def _search(order: Sequence[str], demands: Demands, capacity: Mapping[str, int], count: int) -> Bins:
    """A packing into `count` bins; empty if there is none, or if the steps run out."""
    bins: Bins = [[] for _bin in range(count)]
    used: list[Counter[str]] = [Counter() for _bin in range(count)]
    steps = 0

    def place(position: int) -> bool:
        nonlocal steps
        if position == len(order):
            return True
        steps += 1
        demand = demands[order[position]]
        for group, taken in zip(bins, used):
            if steps < _SEARCH_STEPS and all(taken[key] + amount <= capacity[key] for key, amount in demand.items()):
                group.append(order[position])
                taken.update(demand)
                if place(position + 1):
                    return True
                group.pop()
                taken.subtract(demand)
            if not group:
                break
        return False

    return [group for group in bins if group] if place(0) else []
