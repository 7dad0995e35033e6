"""Private to slipway.kube. What a cluster must show before a fleet's next wave: that it stays healthy for a while."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timezone

from .._decide.durations import format_time, parse_time
from .._decide.errors import SlipwayError
from .._decide.model import is_ready, listing
from .._decide.owners import controller_of
from .._decide.windows import PAUSE_ANNOTATION
from . import gates, manifests, nodes
from .connection import ApiError, Connection

_RECORD = "slipway-rollout"


def pause_note(api: Connection) -> str | None:
    namespace = api.find("/api/v1/namespaces/kube-system") or {"metadata": {}}
    return (namespace["metadata"].get("annotations") or {}).get(PAUSE_ANNOTATION)


def restart(api: Connection) -> None:
    """At each batch. So a soak counts only from the cluster's last disturbance, whichever run made it."""
    manifests.remember(api, _RECORD, None)


def _faults(api: Connection, wanted: Sequence[Mapping[str, str]]) -> Iterator[str]:
    try:
        for node in api.items(nodes.NODES):
            # A controller's nodes come and go.
            if not is_ready(node) and not (controller_of(node) and node["metadata"].get("deletionTimestamp")):
                yield f"{node['metadata']['name']} is not Ready"
        for kind, ready in (("deployments", "availableReplicas"), ("daemonsets", "numberAvailable")):
            for each in api.items(f"/apis/apps/v1/namespaces/kube-system/{kind}"):
                asked = each["status"].get("desiredNumberScheduled", each["spec"].get("replicas"))
                if asked and not each["status"].get(ready):
                    yield f"kube-system/{each['metadata']['name']} has no pod available"
        yield from (gate.words for gate in gates.shut(api, wanted))
    except ApiError:
        yield "the API does not answer"


def soak(api: Connection, seconds: int, wanted: Sequence[Mapping[str, str]], patience: int) -> None:
    """Fails if a fault outlasts `patience`. A soak that failed begins again, and one that was interrupted goes on."""
    now = datetime.now(timezone.utc)
    if not (since := manifests.recall(api, _RECORD).get("soaking_since")) and seconds:
        manifests.remember(api, _RECORD, {"soaking_since": format_time(now)})
    end = time.monotonic() + seconds - ((now - parse_time(since, _RECORD)).total_seconds() if since else 0)
    first_seen: dict[str, float] = {}
    while True:
        first_seen = {fault: first_seen.get(fault, time.monotonic()) for fault in _faults(api, wanted)}
        if not first_seen and time.monotonic() >= end:
            return
        if lasting := [fault for fault, seen in first_seen.items() if time.monotonic() - seen >= patience]:
            restart(api)
            raise SlipwayError(f"It is not healthy after its rollout. For {patience} s, {listing(lasting)}.")
        time.sleep(2 if first_seen else max(0, min(15, end - time.monotonic())))
