"""Private to slipway.kube. The one loop of every rollout: heed a pause, take a batch, run its hook."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .._model.host import Host
from .._model.settings import Settings
from .._model.steps.api import EndBatch
from .._model.steps.base import Step
from . import sequence
from .sequence import Batch


def roll(settings: Settings, stages: Iterable[Batch | Step], settle_first: bool) -> Iterator[Step]:
    """`settle_first` waits for the pods that an earlier run may have evicted."""
    if settle_first:
        yield sequence.settle(settings)
    yield from sequence.gates(settings)
    yield from take(stages)


def take(stages: Iterable[Batch | Step]) -> Iterator[Step]:
    """The steps between the batches stay as they are."""
    for stage in stages:
        if isinstance(stage, Step):
            yield stage
            continue
        if stage.pausable:
            yield sequence.checkpoint(stage.settings, stage.title, stage.nodes)
        yield from stage.steps
        if stage.pausable:
            yield EndBatch(f"End {stage.title}")
        if stage.changed:
            yield from sequence.after_batch(stage.settings, stage.changed)


def titles(batches: Sequence[Sequence[Host]]) -> Iterator[str]:
    for number, batch in enumerate(batches, 1):
        yield f"batch {number} of {len(batches)}: {', '.join(host.name for host in batch)}"
