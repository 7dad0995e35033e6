"""Private to slipway.kube. How much a change disturbs a node, from least to most."""

from __future__ import annotations

from collections.abc import Iterable

LEVELS = ("none", "restart", "drain", "reboot")


def worst(levels: Iterable[str]) -> str:
    return max(levels, key=LEVELS.index, default="none")


def exceeds(level: str, allowed: str) -> bool:
    return LEVELS.index(level) > LEVELS.index(allowed)
