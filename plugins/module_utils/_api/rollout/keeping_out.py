"""Private to slipway.kube. Keeps drained nodes out of service, and lets them back."""

from __future__ import annotations

import json
from datetime import datetime, timezone

from ..._base.durations import format_time
from ..._base.json_data import Json
from ..._model.node_objects import CORDON_ANNOTATION, MAINTENANCE_ANNOTATION, is_cordoned, maintenance_of
from .. import nodes
from ..client.connection import Connection
from ..repair import machine_orders


def keep_out(api: Connection, name: str, by: str, reason: str | None) -> bool:
    """A node that is out already keeps its record, but for a new reason."""

    def patch(node: Json) -> Json | None:
        present = maintenance_of(node)
        record = {"format": 1, "by": by, "since": format_time(datetime.now(timezone.utc)), **present}
        record.update({"reason": reason} if reason else {})
        return (
            None if record == present else {"metadata": {"annotations": {MAINTENANCE_ANNOTATION: json.dumps(record)}}}
        )

    return nodes.update(api, name, patch)


def let_back(api: Connection, name: str) -> bool:
    def patch(node: Json) -> Json | None:
        marks = dict.fromkeys((CORDON_ANNOTATION, MAINTENANCE_ANNOTATION))
        due = is_cordoned(node) or MAINTENANCE_ANNOTATION in (node["metadata"].get("annotations") or {})
        return {"metadata": {"annotations": marks}, "spec": {"unschedulable": None}} if due else None

    machine_orders.shield(api, [name], wanted=False)
    return nodes.update(api, name, patch)
