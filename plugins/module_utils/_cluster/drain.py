"""Private to slipway.kube. Empties nodes through the Eviction API, so that every PodDisruptionBudget holds."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from .._decide import eviction
from .._decide.errors import SlipwayError
from .._decide.model import Json, listing
from . import nodes
from .connection import ApiError, Connection
from .lock import Lock


def pods_on(api: Connection, names: Sequence[str]) -> list[Json]:
    return [pod for name in names for pod in api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={name}")]


def drain(lock: Lock, names: Sequence[str], timeout: float, bare_pods: bool, emptydir_pods: bool) -> None:
    """A drain that fails takes back the cordons that it made: nothing has happened to those nodes."""
    cordoned = [name for name in names if nodes.cordon(lock.api, name, lock.holder["name"])]
    try:
        _evict_all(lock, names, timeout, bare_pods, emptydir_pods)
    except SlipwayError:
        for name in cordoned:
            nodes.uncordon(lock.api, name)
        raise


def _evict_all(lock: Lock, names: Sequence[str], timeout: float, bare_pods: bool, emptydir_pods: bool) -> None:
    waiting: list[str] = []
    with ThreadPoolExecutor(16) as pool:
        for _tick in lock.ticks(timeout):
            # Listed anew each time, which also catches a pod that was placed just before the cordon.
            pods = [pod for pod in pods_on(lock.api, names) if eviction.is_evicted(pod)]
            if not pods:
                return
            if losses := [loss for pod in pods for loss in eviction.losses(pod, bare_pods, emptydir_pods)]:
                raise SlipwayError(" ".join(losses))
            reasons = pool.map(lambda pod: _evict(lock.api, pod), pods)
            waiting = [f"{eviction.pod_name(pod)} ({reason})" for pod, reason in zip(pods, reasons)]
    raise SlipwayError(
        f"{listing(names)} still runs {listing(waiting)} after {timeout:g} s. Make room or relax the budget, or raise "
        "slipway_drain_timeout, and run again."
    )


def _evict(api: Connection, pod: Json) -> str:
    """Returns what the pod is waiting for."""
    metadata = pod["metadata"]
    if metadata.get("deletionTimestamp"):
        finalizers = metadata.get("finalizers")
        return f"held by the finalizer {listing(finalizers)}" if finalizers else "terminating"
    request = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
        # A StatefulSet's replacement has the same name, and must not be taken for this pod.
        "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
    }
    try:
        api.request("POST", f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/eviction", request)
    except ApiError as error:
        causes = (error.body.get("details") or {}).get("causes") or []
        passing = error.status in (404, 409, 429, 500, 502, 503, 504) or any(
            cause.get("reason") == "NamespaceTerminating" for cause in causes
        )
        if not passing or "more than one PodDisruptionBudget" in str(error):
            raise SlipwayError(f"Pod {eviction.pod_name(pod)} cannot be evicted: {error}") from error
        return " ".join(cause.get("message", "") for cause in causes) or str(error)
    return "terminating"
