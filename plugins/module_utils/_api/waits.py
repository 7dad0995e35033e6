"""Private to slipway.kube. What this task is waiting for, so that the output can say. A task has its own process."""

from __future__ import annotations

from collections.abc import Iterable

from .._base.wording import listing

_obstacles: list[str] = []


def note(obstacles: Iterable[str]) -> None:
    _obstacles[:] = filter(None, obstacles)


def noted() -> str:
    return listing(_obstacles, 3)
