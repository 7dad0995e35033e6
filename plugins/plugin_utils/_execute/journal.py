"""Private to slipway.kube. When each batch began. Tasks run in processes of their own, so they share a file."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from datetime import datetime, timezone

from ansible import constants

from ...module_utils._base.durations import format_time
from ...module_utils._base.json_data import Json
from ...module_utils._system.files import read_text


def now() -> str:
    return format_time(datetime.now(timezone.utc))


def _path(cluster: str) -> str:
    """Ansible removes this folder at its end."""
    return os.path.join(constants.DEFAULT_LOCAL_TMP, f"slipway-batches-{cluster}")


def note(cluster: str, title: str | None, nodes: Sequence[str] = ()) -> None:
    """Each entry ends the batch before it. One without a title begins none."""
    with open(_path(cluster), "a", encoding="utf-8") as file:
        file.write(json.dumps({"title": title, "nodes": list(nodes), "started": now()}) + "\n")


def _entries(cluster: str) -> list[Json]:
    return [json.loads(line) for line in (read_text(_path(cluster)) or "").splitlines()]


def is_in_batch(cluster: str) -> bool:
    return any(entry["title"] for entry in _entries(cluster)[-1:])


def nodes_in_batch(cluster: str) -> list[str]:
    last = (read_text(_path(cluster)) or "").splitlines()[-1:]
    return [node for line in last for node in json.loads(line)["nodes"]]


def batches(cluster: str) -> list[Json]:
    entries = _entries(cluster)
    ends = [*(entry["started"] for entry in entries[1:]), now()]
    return [{**entry, "ended": end} for entry, end in zip(entries, ends) if entry["title"]]
