"""Private to slipway.kube. The steps that each cluster has begun, in a file, since each task has its own process."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from ansible import constants

_PREFIX, _LONGEST_ENTRY = "slipway-steps-", 16384


class Entry(NamedTuple):
    """`position` is as in `step 7 of 31`. One without a `title` ends the run."""

    position: str = ""
    title: str = ""
    kind: str = ""
    nodes: tuple[str, ...] = ()
    began: float = 0


def _path(name: str) -> Path:
    """Ansible removes this folder at its end."""
    return Path(constants.DEFAULT_LOCAL_TMP, name)


def _entry(line: bytes) -> Entry:
    position, title, kind, nodes, began = json.loads(line)
    return Entry(position, title, kind, tuple(nodes), began)


def begin(cluster: str, entry: Entry) -> bool:
    """False if that step has begun already: it has several tasks, or several hosts."""
    with _path(_PREFIX + cluster).open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if present(cluster)[:2] == entry[:2]:
            return False
        shortened = entry._replace(nodes=entry.nodes[:50], began=time.monotonic())
        file.write(json.dumps(shortened).encode() + b"\n")
    note_wait(cluster, "")
    return True


def present(cluster: str) -> Entry:
    if not (path := _path(_PREFIX + cluster)).exists():
        return Entry()
    with path.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _LONGEST_ENTRY))
        # The last may be half written.
        *whole, _rest = file.read().split(b"\n")
    return _entry(whole[-1]) if whole else Entry()


def clusters() -> list[str]:
    return sorted(path.name.removeprefix(_PREFIX) for path in _path("").glob(f"{_PREFIX}*"))


def note_wait(cluster: str, words: str) -> None:
    _path(f"slipway-wait-{cluster}").write_text(words, encoding="utf-8")


def wait_of(cluster: str) -> str:
    path = _path(f"slipway-wait-{cluster}")
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def mean_seconds(cluster: str) -> dict[str, float]:
    """By kind, of the steps that have ended."""
    path = _path(_PREFIX + cluster)
    entries, seconds = list(map(_entry, path.read_bytes().splitlines() if path.exists() else ())), defaultdict(list)
    for entry, following in zip(entries, entries[1:]):
        seconds[entry.kind].append(following.began - entry.began)
    return {kind: round(mean(each), 1) for kind, each in seconds.items() if kind}
