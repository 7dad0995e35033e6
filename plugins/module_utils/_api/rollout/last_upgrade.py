"""Private to slipway.kube. The cluster's record of its last upgrade, and of what was amiss before a trial."""

from __future__ import annotations

import json
from dataclasses import asdict

from ..._model.trial import Baseline, LastUpgrade
from .. import manifests
from ..client.connection import Connection

_RECORD = "slipway-last-upgrade"


def recall(api: Connection) -> LastUpgrade | None:
    text = manifests.recall(api, _RECORD).get("versions")
    return LastUpgrade(**json.loads(text)) if text else None


def remember(api: Connection, last: LastUpgrade) -> None:
    _update(api, "versions", last)


def baseline(api: Connection) -> Baseline:
    return Baseline(**json.loads(manifests.recall(api, _RECORD).get("baseline", "{}")))


def note_baseline(api: Connection, before: Baseline) -> None:
    _update(api, "baseline", before)


def _update(api: Connection, key: str, value: LastUpgrade | Baseline) -> None:
    manifests.remember(api, _RECORD, {**manifests.recall(api, _RECORD), key: json.dumps(asdict(value))})
