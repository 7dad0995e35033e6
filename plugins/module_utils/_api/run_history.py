"""Private to slipway.kube. The last runs that changed a cluster, kept in it. Lacking the right to them stops no job."""

from __future__ import annotations

import contextlib
import json

from .._base.errors import SlipwayError
from . import manifests
from .client.connection import Connection

_RECORD = "slipway-history"
_MOST_RUNS, _LONGEST = 50, 200


def read(api: Connection) -> list[dict[str, str]]:
    with contextlib.suppress(SlipwayError, ValueError, TypeError):
        return [dict(run) for run in json.loads(manifests.recall(api, _RECORD).get("runs", "[]"))]
    return []


def add(api: Connection, **run: str) -> None:
    runs = [*read(api), {key: text[:_LONGEST] for key, text in run.items()}]
    with contextlib.suppress(SlipwayError):
        manifests.remember(api, _RECORD, {"runs": json.dumps(runs[-_MOST_RUNS:])})
