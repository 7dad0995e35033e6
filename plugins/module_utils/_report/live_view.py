"""Private to slipway.kube. The rows that a terminal shows below the log: each cluster at work, and its nodes."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

_BAR = 20


class Activity(NamedTuple):
    cluster: str
    position: str
    title: str
    # Since the step began.
    seconds: float
    wait: str
    # Since work on each began.
    nodes: dict[str, float]


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def printable(text: str) -> str:
    """Text from a node or a cluster must not move the cursor, or forge a line."""
    return "".join(each if each.isprintable() else " " for each in text)


def rows(activities: Sequence[Activity], elapsed: float, columns: int, most: int) -> list[str]:
    """None is wider than the terminal, since a row that wraps could not be erased. Details give way to clusters."""
    if not activities:
        return []
    found = [f"--- {clock(elapsed)} ".ljust(columns, "-")]
    for index, each in enumerate(activities):
        found.append(" ".join(filter(None, [each.cluster, _bar(each.position) * (columns >= 70), each.position])))
        details = [f"  {clock(each.seconds)} {each.title}", *_wait(each.wait, columns)]
        details += [f"  {clock(seconds)} on {node}" for node, seconds in each.nodes.items()]
        later = len(activities) - index - 1
        found += details[: max(0, (most - len(found) - later) // (later + 1))]
    if len(found) > most:
        found[most - 1 :] = [f"and {len(found) - most + 1} more"]
    return [_cut(printable(row), columns - 1) for row in found]


def _wait(reason: str, columns: int) -> list[str]:
    """Wrapped, since the pod and the PDB come last."""
    return [" " * 7 + row for row in textwrap.wrap(reason and f"waiting: {reason}", max(columns - 8, 1))[:3]]


def _bar(position: str) -> str:
    if not (counts := re.fullmatch(r"step (\d+) of (\d+)", position)):
        return ""
    return f"[{'#' * (_BAR * (int(counts[1]) - 1) // int(counts[2])):.<{_BAR}}]"


def _cut(row: str, columns: int) -> str:
    for index, each in enumerate(row):
        columns -= 1 + (unicodedata.east_asian_width(each) in "WF")
        if columns < 0:
            return row[:index]
    return row
