"""Private to slipway.kube. What a cluster must show before a fleet's next wave: that it stays healthy for a while."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone

from ..._base.durations import format_time, parse_time
from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import listing
from ..._model.node_objects import is_ready, kubelet_version
from ..._model.owners import controller_of
from ..._rollout.windows import PAUSE_ANNOTATION, reason_to_pause
from .. import manifests, nodes, waits
from ..client.connection import ApiError, Connection
from . import gates

_RECORD = "slipway-rollout"
_STARTING = timedelta(minutes=10)


def pause_note(api: Connection) -> str | None:
    namespace = api.find("/api/v1/namespaces/kube-system") or {"metadata": {}}
    return (namespace["metadata"].get("annotations") or {}).get(PAUSE_ANNOTATION)


def restart(api: Connection) -> None:
    """At each batch. So a soak counts only from the cluster's last disturbance, whichever run made it."""
    manifests.remember(api, _RECORD, None)


def comes_or_goes(node: Json) -> bool:
    metadata = node["metadata"]
    age = datetime.now(timezone.utc) - parse_time(metadata["creationTimestamp"], metadata["name"])
    starting = any(taint["key"] == "node.kubernetes.io/not-ready" for taint in node["spec"].get("taints") or [])
    return bool(controller_of(node)) and ("deletionTimestamp" in metadata or (starting and age < _STARTING))


def _faults(api: Connection, wanted: Sequence[Mapping[str, str]]) -> Iterator[str]:
    try:
        for node in api.items(nodes.NODES):
            if not is_ready(node) and not comes_or_goes(node):
                yield f"{node['metadata']['name']} is not Ready"
        for kind, ready in (("deployments", "availableReplicas"), ("daemonsets", "numberAvailable")):
            for each in api.items(f"/apis/apps/v1/namespaces/kube-system/{kind}"):
                asked = each["status"].get("desiredNumberScheduled", each["spec"].get("replicas"))
                if asked and not each["status"].get(ready):
                    yield f"kube-system/{each['metadata']['name']} has no pod available"
        yield from (gate.words for gate in gates.shut(api, wanted))
    except ApiError:
        yield "the API does not answer"


def _reason_to_pause(api: Connection) -> str:
    with contextlib.suppress(ApiError):
        return reason_to_pause((), pause_note(api), datetime.now(timezone.utc))
    return ""


def soak(api: Connection, seconds: int, wanted: Sequence[Mapping[str, str]], patience: int) -> str:
    """Only healthy time counts, and the rest may add up to `patience`. Returns why it was paused, if it was.

    A soak that failed begins again, and one that was interrupted goes on.
    """
    record = manifests.recall(api, _RECORD)
    kubelets = " ".join(sorted({kubelet_version(node) for node in api.items(nodes.NODES)}))
    # Another tool may have upgraded it since.
    stored = record.get("soaking_since") if record.get("kubelets") == kubelets else None
    looked = datetime.now(timezone.utc)
    began = parse_time(stored, _RECORD) if stored else looked
    lost, was_healthy = timedelta(), True
    while not (reason := _reason_to_pause(api)):
        faults = list(_faults(api, wanted))
        now = datetime.now(timezone.utc)
        if faults or not was_healthy:
            lost += now - looked
        looked, was_healthy = now, not faults
        waits.note(faults or [f"{max(0, seconds - (now - began - lost).total_seconds()):.0f} s of the soak are left"])
        if faults:
            if lost.total_seconds() >= patience:
                restart(api)
                raise SlipwayError(f"It has not been healthy for {patience} s of its soak. Now, {listing(faults)}.")
            time.sleep(2)
            continue
        since = began + lost
        if seconds and stored != format_time(since):
            stored = format_time(since)
            manifests.remember(api, _RECORD, {"soaking_since": stored, "kubelets": kubelets})
        if (left := seconds - (now - since).total_seconds()) <= 0:
            break
        time.sleep(min(5, left))
    return reason
