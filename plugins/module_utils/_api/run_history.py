"""Private to slipway.kube. The last runs that changed a cluster, kept in it. Lacking the right to them stops no job."""

from __future__ import annotations

import contextlib
import json

from .._base.errors import SlipwayError
from . import manifests
from .client.connection import Connection

_RECORD = "slipway-history"
_MOST_RUNS, _LONGEST = 50, 200


def _stored(api: Connection) -> list[dict[str, str]]:
    with contextlib.suppress(ValueError, TypeError):
        return [dict(run) for run in json.loads(manifests.recall(api, _RECORD).get("runs", "[]"))]
    return []


def read(api: Connection) -> list[dict[str, str]]:
    with contextlib.suppress(SlipwayError):
        return _stored(api)
    return []


def add(api: Connection, **run: str) -> None:
    with contextlib.suppress(SlipwayError):
        runs = [*_stored(api), {key: text[:_LONGEST] for key, text in run.items()}]
        manifests.remember(api, _RECORD, {"runs": json.dumps(runs[-_MOST_RUNS:])})
