"""Private to slipway.kube. Remembers a reboot that is under way, so that a rerun takes no node twice."""

from __future__ import annotations

import json
import time

from .. import manifests
from ..client.connection import Connection

_RECORD = "slipway-reboot"
_WEEK = 7 * 24 * 3600


def recall(api: Connection) -> dict[str, str]:
    """A run that nobody has taken up for a week is forgotten. The next is for another reason."""
    record = manifests.recall(api, _RECORD)
    return dict(json.loads(record["boots"])) if time.time() < float(record.get("at", 0)) + _WEEK else {}


def remember(api: Connection, boots: dict[str, str]) -> None:
    manifests.remember(api, _RECORD, {"boots": json.dumps(boots), "at": str(int(time.time()))} if boots else None)
