"""Private to slipway.kube. The error that users read."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable
from typing import TypeVar

Value = TypeVar("Value")


class SlipwayError(Exception):
    """Shown without a traceback, so its message names the object, the cause and the way out."""

    # What a task file may decide by. Nothing decides by the message.
    code = ""

    def as_result(self) -> dict[str, str]:
        return {"msg": str(self), **({"code": self.code} if self.code else {})}


class RolledBack(SlipwayError):
    """The change failed, and every node that it touched is as it was. So their batch may return to service."""

    code = "rolled_back"


class LockLost(Exception):
    """The nodes are another run's now, so this one must not even tidy up. No handler of SlipwayError catches it."""


def each_of(attempts: Iterable[Callable[[], Value]]) -> list[Value]:
    """Their results, or one error that has the faults of them all."""
    values, faults = [], []
    for attempt in attempts:
        try:
            values.append(attempt())
        except SlipwayError as error:
            faults.append(str(error))
    if faults:
        raise SlipwayError("\n".join(faults))
    return values


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, with a leading space; empty if none is near."""
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.7)
    return f" Did you mean {nearest[0]}?" if nearest else ""
