"""Private to slipway.kube. How far a rollout got, for the report's `changed` and `drift`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._base.json_data import Json


class Progress(NamedTuple):
    """Of the batches that were begun, the last may have failed. It has then been `undone`, or is `doubtful`."""

    begun: int
    undone: bool = False
    doubtful: bool = False

    @property
    def done(self) -> int:
        return self.begun - (self.undone or self.doubtful)

    def words(self) -> str:
        if self.undone and self.done:
            return f"{_batches(self.done)}, and 1 rolled back"
        return _batches(self.begun) + " rolled back" * self.undone + " begun" * self.doubtful if self.begun else ""

    def drift_left(self, found: Mapping[str, str], planned: Sequence[Sequence[str]]) -> list[str] | None:
        """`found` has the Node of each host that had drifted, and `planned` the Nodes of each batch."""
        if self.doubtful:
            return None
        corrected = set().union(*planned[: self.done]).difference(*planned[self.done :])
        return sorted(host for host, node in found.items() if node not in corrected)


def progress_of(batches: Sequence[Json], failed_in_last: bool, hosts_rolled_back: int) -> Progress:
    undone = failed_in_last and 0 < hosts_rolled_back == len(batches[-1]["nodes"])
    return Progress(len(batches), undone, doubtful=failed_in_last and not undone)


def _batches(count: int) -> str:
    return f"{count} batch{'es' * (count > 1)}"
