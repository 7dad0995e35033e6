"""Private to slipway.kube. The nodes for which a job has yet to run a hook, whichever run began them."""

from __future__ import annotations

import json
from collections.abc import Collection

from .. import manifests
from ..client.connection import Connection

# Each of its keys is a job, and holds the nodes by hook.
_RECORD = "slipway-owed-hooks"


def read(api: Connection, job: str) -> dict[str, list[str]]:
    return json.loads(manifests.recall(api, _RECORD).get(job, "{}"))


def note(api: Connection, job: str, hook: str, names: Collection[str], owed: bool) -> None:
    by_job = {key: value for key, value in manifests.recall(api, _RECORD).items() if key != "format"}
    by_hook = json.loads(by_job.pop(job, "{}"))
    others = [name for name in by_hook.pop(hook, []) if name not in names]
    if left := [*others, *(names if owed else ())]:
        by_hook[hook] = left
    if by_hook:
        by_job[job] = json.dumps(by_hook)
    manifests.remember(api, _RECORD, by_job or None)
