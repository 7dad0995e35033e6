"""Private to slipway.kube. Remembers a reboot that is under way, so that a rerun takes no node twice."""

from __future__ import annotations

import json

from .. import manifests
from ..client.connection import Connection

_RECORD = "slipway-reboot"


def recall(api: Connection) -> dict[str, str]:
    return dict(json.loads(manifests.recall(api, _RECORD).get("boots", "{}")))


def remember(api: Connection, boots: dict[str, str]) -> None:
    manifests.remember(api, _RECORD, {"boots": json.dumps(boots)} if boots else None)
