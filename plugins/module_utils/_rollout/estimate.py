"""Private to slipway.kube. How long steps will take, by how long their kinds took on this cluster."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from statistics import mean

from .._model.steps.base import Effect, Step
from .._model.steps.machines import OwnerStep, PoolRounds
from .._model.steps.trial import Attempt, WatchTrial

# With fewer of the steps known, the figure would be a guess.
_LEAST_KNOWN = 0.8


def _taken(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield from step.steps if isinstance(step, Attempt) else [step]


def estimate(steps: Sequence[Step], step_seconds: Mapping[str, float]) -> list[str]:
    """One line, or none."""
    taken = list(_taken(steps))
    timed = [step for step in taken if not isinstance(step, (WatchTrial, PoolRounds, OwnerStep))]
    known = [step_seconds[step.kind] for step in timed if step.kind in step_seconds]
    # These few take most of the time.
    lacks_a_slow_one = any(step.effect >= Effect.RESTARTS and step.kind not in step_seconds for step in timed)
    if not known or lacks_a_slow_one or len(known) < _LEAST_KNOWN * len(timed):
        return []
    soaks = [step.seconds for step in taken if isinstance(step, WatchTrial)]
    minutes = max(1, round((mean(known) * len(timed) + sum(soaks)) / 60))
    besides = "downloads and replacing machines" if len(timed) + len(soaks) < len(taken) else "downloads"
    return [f"Going by this cluster's last runs, it will take about {minutes} min, besides {besides}."]
