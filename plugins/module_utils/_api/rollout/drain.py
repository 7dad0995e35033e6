"""Private to slipway.kube. Empties nodes through the Eviction API, so that every PodDisruptionBudget holds."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import listing
from ..._kube.workloads import eviction
from ..._model.node_objects import is_ready
from ..._model.settings import Consent
from .. import nodes
from ..client.connection import ApiError, Connection, ignoring
from ..lock import Lock

_TERMINATING = "terminating"
# How long a node that was to stay in the cluster may be not Ready, before its drain is given up.
_SILENCE = 30


class Repair(NamedTuple):
    """A repair's drain expects a dead kubelet. If `data_survives`, as in a reboot, pods that need consent just stay."""

    data_survives: bool


def drain(
    lock: Lock,
    names: Sequence[str],
    timeout: float,
    consent: Consent,
    repair: Repair | None = None,
    known_down: Collection[str] = (),
) -> None:
    """A drain that fails takes back the cordons that it made. The plan has allowed for the nodes in `known_down`."""
    api = lock.api
    cordoned: list[str] = []
    try:
        for name in names:
            # A cloud's controller deletes the Node of a machine that has died.
            with ignoring(404):
                cordoned += [name] * nodes.cordon(api, name, lock.holder["name"])
        # A node that a run left cordoned may be down for want of the very change that follows.
        needed = [] if repair else [name for name in cordoned if name not in known_down]
        waiting = _empty(lock, names, needed, timeout, consent, repair, _evict)
        if waiting and consent["bypass_budgets"]:
            waiting = _empty(lock, names, needed, timeout, consent, repair, _delete)
        if waiting:
            raise SlipwayError(
                f"After {timeout:g} s, {listing(names)} still has {listing(waiting)}. Make room or relax the PDB, "
                "or raise slipway_drain_timeout."
            )
    except SlipwayError:
        for name in cordoned:
            with ignoring(404):
                nodes.uncordon(api, name, lock.holder["name"].partition(" ")[0])
        raise


def _empty(
    lock: Lock,
    names: Sequence[str],
    needed: Collection[str],
    timeout: float,
    consent: Consent,
    repair: Repair | None,
    remove: Callable[[Connection, Json, bool], str],
) -> list[str]:
    """Returns what is left when the time is up. Any node may die meanwhile, but the `needed` ones must be alive."""
    waiting: list[str] = []
    last_alive = time.monotonic()

    def losses(pod: Json) -> list[str]:
        return list(eviction.losses(pod, consent["evict_bare_pods"], consent["evict_emptydir_pods"]))

    def obstacle(pod: Json) -> str:
        """A pod that stays is stopped all the same, so its PDB is asked too."""
        stays, alive = bool(losses(pod)), pod["spec"]["nodeName"] in living
        if terminating := _terminating(pod):
            return terminating if alive else ""
        if (answer := remove(lock.api, pod, stays)) == _TERMINATING:
            return answer if alive and not stays else ""
        # A dead kubelet ends no pod and detaches no volume. Only a pod that still serves is worth its PDB.
        return answer if alive or is_ready(pod) else ""

    with ThreadPoolExecutor(16) as pool:
        for _tick in lock.ticks(timeout):
            # Listed anew each time, which also catches a pod that was placed just before the cordon.
            present = nodes.pods_on(lock.api, names)
            pods = [pod for pod in present if eviction.is_evicted(pod)]
            if not (repair and repair.data_survives) and (lost := [loss for pod in pods for loss in losses(pod)]):
                raise SlipwayError(" ".join(lost))
            read = {name: lock.api.find(f"{nodes.NODES}/{name}") for name in names}
            if not repair and (gone := [name for name, node in read.items() if not node]):
                raise SlipwayError(f"The Node {listing(gone)} was deleted. Run the job again, to plan without it.")
            living = {name: node for name, node in read.items() if node and is_ready(node)}
            if dead := [name for name in needed if name not in living]:
                waiting = [f"{name} not Ready" for name in dead]
                if time.monotonic() - last_alive > _SILENCE:
                    raise SlipwayError(
                        f"{listing(dead)} stopped being Ready, so its pods cannot end. Repair or remove it, or run "
                        "the job again to skip it."
                    )
                continue
            last_alive = time.monotonic()
            waiting = [
                f"pod {eviction.pod_name(pod)} ({reason})"
                for pod, reason in zip(pods, pool.map(obstacle, pods))
                if reason
            ] or [volume for node in living.values() for volume in _attached(node, present)]
            if not waiting:
                break
    return waiting


def _attached(node: Json, pods: Sequence[Json]) -> list[str]:
    """A DaemonSet's pod stays, and so may the volumes in use."""
    name, status = node["metadata"]["name"], node["status"]
    own = (pod for pod in pods if pod["spec"]["nodeName"] == name and pod["status"].get("phase") == "Running")
    claims = any(
        {"persistentVolumeClaim", "ephemeral"} & set(volume)
        for pod in own
        for volume in pod["spec"].get("volumes") or []
    )
    staying = status.get("volumesInUse") or [] if claims else []
    return [
        f"volume {volume['name']} attached"
        for volume in status.get("volumesAttached") or []
        if volume["name"] not in staying
    ]


def _terminating(pod: Json) -> str:
    if not pod["metadata"].get("deletionTimestamp"):
        return ""
    finalizers = pod["metadata"].get("finalizers")
    return f"held by the finalizer {listing(finalizers)}" if finalizers else _TERMINATING


def _path(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def _options(pod: Json, dry_run: bool) -> Json:
    """A StatefulSet's replacement has the same name, and must not be taken for this pod."""
    return {"preconditions": {"uid": pod["metadata"]["uid"]}, **({"dryRun": ["All"]} if dry_run else {})}


def _delete(api: Connection, pod: Json, dry_run: bool) -> str:
    try:
        api.request("DELETE", _path(pod), _options(pod, dry_run))
    except ApiError as error:
        if error.status not in (404, 409):
            raise
    return _TERMINATING


def _evict(api: Connection, pod: Json, dry_run: bool) -> str:
    """Returns what the pod is waiting for."""
    metadata = pod["metadata"]
    request = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
        "deleteOptions": _options(pod, dry_run),
    }
    try:
        api.request("POST", f"{_path(pod)}/eviction", request)
    except ApiError as error:
        causes = (error.body.get("details") or {}).get("causes") or []
        passing = error.status in (404, 409, 429, 500, 502, 503, 504) or any(
            cause.get("reason") == "NamespaceTerminating" for cause in causes
        )
        if not passing:
            raise SlipwayError(f"Pod {eviction.pod_name(pod)} cannot be evicted: {error}") from None
        return " ".join(cause.get("message", "") for cause in causes) or str(error)
    return _TERMINATING
