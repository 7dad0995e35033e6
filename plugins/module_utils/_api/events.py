"""Private to slipway.kube. Leaves Kubernetes Events."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone

from .._base.durations import format_time
from .client.connection import ApiError, Connection

# Where events about objects without a namespace go.
_EVENTS = "/api/v1/namespaces/default/events"


def note(api: Connection, nodes: Sequence[str], reason: str, message: str, kind: str = "Normal") -> None:
    """About each of the nodes, or else the cluster. A run that may not leave Events goes on without."""
    # `kubectl describe node` finds events whose uid is the Node's name.
    subjects = [{"kind": "Node", "name": name, "uid": name} for name in nodes]
    with contextlib.suppress(ApiError):
        for subject in subjects or [{"apiVersion": "v1", "kind": "Namespace", "name": "kube-system"}]:
            warn(api, subject, reason, message, kind)


def warn(api: Connection, subject: Mapping[str, str], reason: str, message: str, kind: str = "Warning") -> None:
    """The same again only raises a count, so a job that runs every minute leaves one Event."""
    now = format_time(datetime.now(timezone.utc))
    digest = hashlib.sha256(repr((sorted(subject.items()), reason, message)).encode()).hexdigest()
    name = f"slipway.{digest[:20]}"
    if earlier := api.find(f"{_EVENTS}/{name}"):
        api.patch(f"{_EVENTS}/{name}", {"count": earlier.get("count", 1) + 1, "lastTimestamp": now})
        return
    event = {
        "metadata": {"name": name},
        "involvedObject": dict(subject),
        "type": kind,
        "reason": reason,
        "message": message[:1024],
        "source": {"component": "slipway.kube"},
        "count": 1,
        "firstTimestamp": now,
        "lastTimestamp": now,
    }
    api.request("POST", _EVENTS, event)
