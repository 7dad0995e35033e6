"""Private to slipway.kube. What has been done to repair a node. It is kept on the Node, so any controller can go on."""

from __future__ import annotations

import json
from datetime import datetime, timedelta
from typing import NamedTuple

from .._base.durations import parse_time
from .._base.errors import SlipwayError
from .._base.json_data import Json, section
from .._model.cluster import Cluster
from .._model.node_objects import CORDON_ANNOTATION, is_our_cordon, why_kept_out
from .targets import REMEDIATE

ANNOTATION = "slipway.kube/repair"
OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
REPAIRING, RECOVERED, GAVE_UP = "repairing", "recovered", "gave_up"


class History(NamedTuple):
    state: str = ""
    at: str = ""
    # Repairs since the node was last left in peace for slipway_repair_memory.
    attempts: int = 0
    tried: tuple[str, ...] = ()
    running: str = ""
    cured_by: str = ""
    # A reboot has not happened while the Node still reports this.
    boot_id: str = ""
    cordoned: bool = False
    tainted: bool = False
    # Its Node was deleted, and may be again.
    vanished: bool = False
    reason: str = ""

    def age(self, now: datetime) -> float:
        return (now - parse_time(self.at, ANNOTATION)) / timedelta(seconds=1)

    def text(self) -> str | None:
        return json.dumps({"format": 1, **self._asdict()}) if self.state else None


def parse(text: str | None) -> History:
    if not text:
        return History()
    try:
        stored = json.loads(text)
        history = History(**{key: stored[key] for key in History._fields if key in stored})
        history = history._replace(tried=tuple(history.tried))
        parse_time(history.at, ANNOTATION)
        sound = stored["format"] == 1 and all(type(ours) is type(usual) for ours, usual in zip(history, History()))
    except (ValueError, TypeError, KeyError, SlipwayError):
        sound = False
    if not sound or history.state not in (REPAIRING, RECOVERED, GAVE_UP):
        raise SlipwayError(
            f"its annotation {ANNOTATION} is damaged, or from a newer release. Remove it to start afresh."
        )
    return history


def on_node(node: Json | None) -> str | None:
    return section(node, "metadata", "annotations").get(ANNOTATION)


def history_of(live: Cluster, name: str) -> History:
    return parse(on_node(live.nodes.get(name)) or live.homeless_histories.get(name))


def has_taint(node: Json) -> bool:
    return any(taint["key"] == OUT_OF_SERVICE for taint in node["spec"].get("taints") or [])


def node_patch(node: Json, old: History, new: History) -> Json:
    """The history and what it says of the taint and the cordon change in one write."""
    marks: dict[str, str | None] = {ANNOTATION: new.text()}
    spec: Json = {}
    if old.tainted != new.tainted:
        spec["taints"] = [taint for taint in node["spec"].get("taints") or [] if taint["key"] != OUT_OF_SERVICE]
        spec["taints"] += [{"key": OUT_OF_SERVICE, "value": "nodeshutdown", "effect": "NoExecute"}] * new.tainted
    if new.state == GAVE_UP and old.state != GAVE_UP:
        # Without our mark no job takes this cordon back, so only a person returns the node to service.
        spec["unschedulable"], marks[CORDON_ANNOTATION] = True, None
    elif old.cordoned and not new.cordoned and is_our_cordon(node) and not why_kept_out(node):
        spec["unschedulable"] = marks[CORDON_ANNOTATION] = None
    if new.state in (RECOVERED, GAVE_UP) and old.state != new.state:
        marks[REMEDIATE] = None
    return {"metadata": {"annotations": marks}, "spec": spec}
