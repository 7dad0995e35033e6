"""Private to slipway.kube. Empties nodes through the Eviction API, so that every PodDisruptionBudget holds."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import listing
from ..._kube.workloads import eviction
from ..._kube.workloads.successors import Successors
from ..._model.node_objects import is_ready
from ..._model.settings import Consent, PodChoice
from .. import nodes, waits
from ..client.connection import ApiError, Connection, ignoring
from ..lock import Lock
from . import indispensable
from .controller_manager import ControllerManager

TERMINATING = "terminating"
# How long a node that was to stay in the cluster may be not Ready, before its drain is given up.
_SILENCE = 30
_WITHOUT_CONTROLLER_MANAGER = (
    "Without kube-controller-manager, requests would go on reaching evicted pods. Bring it back, or set "
    "slipway_bypass_budgets to delete the pods regardless."
)


class Repair(NamedTuple):
    """A repair's drain expects a dead kubelet. If `data_survives`, as in a reboot, pods that need consent just stay."""

    data_survives: bool
    # How long it waits for the controller manager, which may be what needs the repair.
    patience: float = math.inf


def drain(
    lock: Lock,
    names: Sequence[str],
    timeout: float,
    consent: Consent,
    repair: Repair | None = None,
    known_down: Collection[str] = (),
) -> list[str]:
    """Returns the successors that it left. The plan has allowed for the nodes in `known_down`.

    A drain that fails takes back the cordons that it made.
    """
    api = lock.api
    cordoned: list[str] = []
    try:
        for name in names:
            # A cloud's controller deletes the Node of a machine that has died.
            with ignoring(404):
                cordoned += [name] * nodes.cordon(api, name, lock.holder["name"])
        # A node that a run left cordoned may be down for want of the very change that follows.
        needed = [] if repair else [name for name in cordoned if name not in known_down]
        emptying = _Emptying(lock, names, needed, consent, repair)
        waiting = emptying.run(timeout, bypass=False)
        if waiting and emptying.may_bypass():
            waiting = emptying.run(timeout, consent["bypass_budgets"])
        if waiting:
            raise SlipwayError(
                f"After {timeout:g} s, {listing(names)} still has {listing(waiting)}. "
                + (
                    _WITHOUT_CONTROLLER_MANAGER
                    if emptying.absence
                    else "Make room or relax the PDB, or raise slipway_drain_timeout."
                )
                + "".join(
                    f" {each} came back despite the cordon. Steer them to other nodes."
                    for each in sorted(emptying.returning)
                )
            )
    except SlipwayError:
        for name in cordoned:
            with ignoring(404):
                nodes.uncordon(api, name, lock.holder["name"].partition(" ")[0])
        raise
    return emptying.left


class _Emptying:
    """Any node may die meanwhile, but the `needed` ones must be alive."""

    def __init__(
        self, lock: Lock, names: Sequence[str], needed: Collection[str], consent: Consent, repair: Repair | None
    ) -> None:
        self._lock, self._names, self._needed, self._consent, self._repair = lock, names, needed, consent, repair
        self._successors = Successors()
        self._pods: list[Json] = []
        self.left: list[str] = []
        self.returning: set[str] = set()
        self._living: dict[str, Json] = {}
        self._controller_manager = ControllerManager(lock.api)
        self._patient_until = time.monotonic() + (repair.patience if repair else math.inf)
        self.absence = ""

    def may_bypass(self) -> bool:
        return any(
            eviction.is_chosen(pod, self._consent["bypass_budgets"]) and not self._is_awaited(pod) for pod in self._pods
        )

    def run(self, timeout: float, bypass: PodChoice) -> list[str]:
        """Returns what is left when the time is up."""
        waiting: list[str] = []
        last_alive = time.monotonic()
        with ThreadPoolExecutor(16) as pool:
            for _tick in self._lock.ticks(timeout):
                present = self._look()
                if dead := [name for name in self._needed if name not in self._living]:
                    waiting = [f"{name} not Ready" for name in dead]
                    if time.monotonic() - last_alive > _SILENCE:
                        raise SlipwayError(
                            f"{listing(dead)} stopped being Ready, so its pods cannot end. Repair or remove it, or run "
                            "the job again to skip it."
                        )
                    continue
                last_alive = time.monotonic()
                self.absence = self._absence()
                reasons = zip(self._pods, pool.map(partial(self._obstacle, bypass), self._pods))
                waiting = (
                    [f"pod {eviction.pod_name(pod)} ({reason})" for pod, reason in reasons if reason]
                    or [volume for node in self._living.values() for volume in _attached(node, present)]
                    or _detaching(self._lock.api, self._living, present)
                )
                if not waiting:
                    break
                waits.note(waiting)
        return waiting

    def _absence(self) -> str:
        serving = any(is_ready(pod) and not _terminating(pod) and not self._is_awaited(pod) for pod in self._pods)
        is_needed = serving and time.monotonic() < self._patient_until
        return self._controller_manager.absence(self._living.values()) if is_needed else ""

    def _look(self) -> list[Json]:
        """Listed anew each time, which also catches a pod that was placed just before the cordon."""
        api, repair = self._lock.api, self._repair
        read = {name: api.find(f"{nodes.NODES}/{name}") for name in self._names}
        if not repair and (gone := [name for name, node in read.items() if not node]):
            raise SlipwayError(f"The Node {listing(gone)} was deleted. Run the job again, to plan without it.")
        self._living = {name: node for name, node in read.items() if node and is_ready(node)}
        present, erasing = nodes.pods_on(api, self._names), bool(repair and not repair.data_survives)
        leaving = [pod for pod in present if eviction.is_evicted(pod, erasing)]
        originals = {pod["metadata"]["uid"] for pod in self._successors.without_them(leaving)}
        successors = [pod for pod in leaving if pod["metadata"]["uid"] not in originals]
        going = originals | {pod["metadata"]["uid"] for pod in self._must_go(successors, erasing)}
        self._pods = [pod for pod in leaving if pod["metadata"]["uid"] in going]
        self.left = sorted({*map(eviction.pod_name, leaving)} - {*map(eviction.pod_name, self._pods)})
        evicted = (pod for pod in self._pods if not self._is_awaited(pod))
        lost = [message for pod in evicted for _reason, message in eviction.losses(pod, self._consent)]
        if lost and not (repair and repair.data_survives):
            raise SlipwayError(" ".join(lost))
        return present

    def _must_go(self, successors: Sequence[Json], erasing: bool) -> Iterator[Json]:
        """They are evicted again, for the scheduler to have another try."""
        yield from filter(_terminating, successors)
        for pod in filter(_has_claim, successors if erasing else ()):
            self.returning.add(f"Pods with a volume claim, in {pod['metadata']['namespace']},")
            yield pod
        guarded = [pod for pod in successors if not eviction.is_chosen(pod, self._consent["bypass_budgets"])]
        for pod, pdb in indispensable.for_pdbs(self._lock.api, guarded, self._names):
            self.returning.add(f"Pods that PodDisruptionBudget {pdb} cannot spare")
            yield pod

    def _is_awaited(self, pod: Json) -> bool:
        """A dead kubelet would never report its end."""
        return pod["spec"]["nodeName"] in self._living and eviction.is_awaited(pod, self._consent)

    def _obstacle(self, bypass: PodChoice, pod: Json) -> str:
        """A pod that stays is stopped all the same, so its PDB is asked too."""
        stays, alive = any(eviction.losses(pod, self._consent)), pod["spec"]["nodeName"] in self._living
        if terminating := _terminating(pod):
            return terminating if alive else ""
        if self._is_awaited(pod):
            return "it has not finished"
        remove = delete if eviction.is_chosen(pod, bypass) else evict
        if self.absence and is_ready(pod) and remove is evict:
            return self.absence
        if (answer := remove(self._lock.api, pod, stays)) == TERMINATING:
            return answer if alive and not stays else ""
        # A dead kubelet ends no pod and detaches no volume. Only a pod that still serves is worth its PDB.
        return answer if alive or is_ready(pod) else ""


def _keeps_claims(name: str, pods: Sequence[Json]) -> bool:
    """Some pods stay, as a DaemonSet's does, and so may the volumes in use."""
    own = (pod for pod in pods if pod["spec"]["nodeName"] == name and pod["status"].get("phase") == "Running")
    return any(map(_has_claim, own))


def _has_claim(pod: Json) -> bool:
    return any({"persistentVolumeClaim", "ephemeral"} & set(volume) for volume in pod["spec"].get("volumes") or [])


def _detaching(api: Connection, names: Collection[str], pods: Sequence[Json]) -> list[str]:
    """A Node stops listing a volume before its driver has begun to detach it."""
    with ignoring(403, 404):
        return [
            f"volume {each['spec']['source'].get('persistentVolumeName') or each['metadata']['name']} attached"
            for each in api.items("/apis/storage.k8s.io/v1/volumeattachments")
            if (name := each["spec"]["nodeName"]) in names and each.get("status", {}).get("attached")
            if each["metadata"].get("deletionTimestamp") or not _keeps_claims(name, pods)
        ]
    return []


def _attached(node: Json, pods: Sequence[Json]) -> list[str]:
    status, claims = node["status"], _keeps_claims(node["metadata"]["name"], pods)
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
    return f"held by the finalizer {listing(finalizers)}" if finalizers else TERMINATING


def _path(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def _options(pod: Json, dry_run: bool) -> Json:
    """A StatefulSet's replacement has the same name, and must not be taken for this pod."""
    return {"preconditions": {"uid": pod["metadata"]["uid"]}, **({"dryRun": ["All"]} if dry_run else {})}


def delete(api: Connection, pod: Json, dry_run: bool) -> str:
    try:
        api.request("DELETE", _path(pod), _options(pod, dry_run))
    except ApiError as error:
        if error.status not in (404, 409):
            raise
    return TERMINATING


def evict(api: Connection, pod: Json, dry_run: bool) -> str:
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
        # An operator's webhook may refuse with any status, and then move the pod itself.
        if not passing and not str(error.body.get("message")).startswith("admission webhook"):
            raise SlipwayError(f"Pod {eviction.pod_name(pod)} cannot be evicted: {error}") from None
        return " ".join(cause.get("message", "") for cause in causes) or str(error)
    return TERMINATING
