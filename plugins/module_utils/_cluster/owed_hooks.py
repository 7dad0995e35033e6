"""Private to slipway.kube. The nodes for which a job has yet to run slipway_after_batch, whichever run began them."""

from __future__ import annotations

import json
from collections.abc import Collection

from . import manifests
from .connection import Connection

_RECORD = "slipway-after-batch"


def read(api: Connection) -> dict[str, list[str]]:
    """By job."""
    return json.loads(manifests.recall(api, _RECORD).get("owed", "{}"))


def note(api: Connection, job: str, names: Collection[str], owed: bool) -> None:
    by_job = read(api)
    others = [name for name in by_job.pop(job, []) if name not in names]
    if left := [*others, *(names if owed else ())]:
        by_job[job] = left
    manifests.remember(api, _RECORD, {"owed": json.dumps(by_job)} if by_job else None)
