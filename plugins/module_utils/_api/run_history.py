"""Private to slipway.kube. The last runs that changed a cluster, kept in it. Lacking the right to them stops no job."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping

from .._base.errors import SlipwayError
from .._model.cluster import PastRuns
from . import manifests
from .client.connection import Connection

_RECORD = "slipway-history"
_MOST_RUNS, _LONGEST = 50, 200


def _stored(api: Connection) -> PastRuns:
    record, found = manifests.recall(api, _RECORD), PastRuns()
    with contextlib.suppress(ValueError, TypeError):
        found.runs = [dict(run) for run in json.loads(record.get("runs", "[]"))]
        found.step_seconds = {
            kind: float(each) for kind, each in dict(json.loads(record.get("step_seconds", "{}"))).items()
        }
    return found


def read(api: Connection) -> PastRuns:
    with contextlib.suppress(SlipwayError):
        return _stored(api)
    return PastRuns()


def add(api: Connection, step_seconds: Mapping[str, float], **run: str) -> None:
    with contextlib.suppress(SlipwayError):
        stored = _stored(api)
        runs = [*stored.runs, {key: text[:_LONGEST] for key, text in run.items()}][-_MOST_RUNS:]
        seconds = {**stored.step_seconds, **step_seconds}
        manifests.remember(api, _RECORD, {"runs": json.dumps(runs), "step_seconds": json.dumps(seconds)})
