"""Private to slipway.kube. Changes Nodes, and waits for them."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from .._base.errors import SlipwayError
from .._base.json_data import Json, field_at
from .._base.wording import listing
from .._kube.workloads.eviction import daemon_name, pod_name
from .._kube.workloads.placement import Placement
from .._model.node_objects import (
    CONTROL_PLANE_LABEL,
    CORDON_ANNOTATION,
    KEPT_ANNOTATION,
    MAINTENANCE_ANNOTATION,
    cordoned_by,
    cordons_as,
    is_cordoned,
    is_our_cordon,
    is_ready,
    kubelet_version,
    taint_name,
)
from . import addons, waits
from .client.connection import ApiError, Connection, ignoring
from .lock import Lock

NODES = "/api/v1/nodes"
_HEARTBEATS = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_SHOWN = 5


class _Judging(Connection):
    """Lets `items` page as usual. It drops the managedFields, which tell whose a cordon is, so that is read first."""

    def __init__(self, api: Connection) -> None:
        self._api = api

    def get(self, path: str) -> Json:
        page = self._api.get(path)
        for node in filter(_is_void, page.get("items") or ()):
            del node["metadata"]["annotations"][CORDON_ANNOTATION]
        return page


def _is_void(node: Json) -> bool:
    return CORDON_ANNOTATION in (node["metadata"].get("annotations") or {}) and not is_our_cordon(node)


def listed(api: Connection) -> list[Json]:
    return _Judging(api).items(NODES)


def all_serve(api: Connection, besides: Collection[str]) -> bool:
    """Whether the other Nodes are known to be Ready and schedulable. Far cheaper than listing them."""
    rows = api.table(NODES)
    return rows is not None and all(row["Status"] == "Ready" or row["Name"] in besides for row in rows)


def pods_on(api: Connection, names: Sequence[str]) -> list[Json]:
    return [pod for name in names for pod in api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={name}")]


def delete_api_server_pods(api: Connection, names: Sequence[str]) -> None:
    """They outlast their Node by a minute, and kubeadm upgrades no add-on while it sees one of an old version."""
    for name in names:
        with ignoring(404):
            api.request(
                "DELETE", f"/api/v1/namespaces/kube-system/pods/kube-apiserver-{name}", {"gracePeriodSeconds": 0}
            )


def update(api: Connection, name: str, change: Callable[[Json], Json | None]) -> bool:
    """Decides on what it reads, so that a change by someone else in between is never overwritten."""
    for _attempt in range(10):
        node = api.get(f"{NODES}/{name}")
        if not (patch := change(node)):
            return False
        patch.setdefault("metadata", {})["resourceVersion"] = node["metadata"]["resourceVersion"]
        try:
            api.patch(f"{NODES}/{name}", patch)
        except ApiError as error:
            if error.status != 409:
                raise
        else:
            return True
    raise SlipwayError(f"Node {name} changes too often to be updated.")


def cordon(api: Connection, name: str, holder: str) -> bool:
    """A cordon that is already there stays its owner's."""
    mark = {"annotations": {CORDON_ANNOTATION: json.dumps({"format": 1, "by": holder}), MAINTENANCE_ANNOTATION: None}}
    return update(
        api, name, lambda node: None if is_cordoned(node) else {"metadata": mark, "spec": {"unschedulable": True}}
    )


def uncordon(api: Connection, name: str, job: str) -> bool:
    """Whether it is schedulable again. The cordon of another job, or of a person, stays."""
    freed = False

    def patch(node: Json) -> Json | None:
        nonlocal freed
        unmarked = {"metadata": {"annotations": {CORDON_ANNOTATION: None}}}
        if freed := cordoned_by(node) == cordons_as(job):
            return {**unmarked, "spec": {"unschedulable": None}}
        return unmarked if _is_void(node) else None

    return update(api, name, patch) and freed


def relabel(api: Connection, name: str, change: Mapping[str, Any]) -> bool:
    def patch(node: Json) -> Json:
        taints = node["spec"].get("taints") or []
        if "tainted" in change:
            taints = [taint for taint in taints if taint["key"] != CONTROL_PLANE_LABEL]
            taints += [{"key": CONTROL_PLANE_LABEL, "effect": "NoSchedule"}] if change["tainted"] else []
        replaced = {*change.get("untainted", ()), *map(taint_name, change.get("taints", ()))}
        taints = [*(each for each in taints if taint_name(each) not in replaced), *change.get("taints", ())]
        present = node["metadata"].get("annotations") or {}
        lacking = {key: value for key, value in change.get("annotations", {}).items() if key not in present}
        lacking |= {KEPT_ANNOTATION: json.dumps({"format": 1, **change["kept"]})} if "kept" in change else {}
        return {"metadata": {"labels": change.get("labels", {}), "annotations": lacking}, "spec": {"taints": taints}}

    return update(api, name, patch)


def await_ready(
    lock: Lock, names: Sequence[str], timeout: float, version: str | None, heartbeat: bool, ailing: Sequence[str]
) -> None:
    """With a version, DaemonSet pods must be Ready too, but for the `ailing` ones."""
    api = lock.api

    def last_beat(name: str) -> str | None:
        return (api.find(f"{_HEARTBEATS}/{name}") or {}).get("spec", {}).get("renewTime")

    def fault(name: str) -> str | None:
        if not (node := api.find(f"{NODES}/{name}")):
            return "it has not registered"
        if version and kubelet_version(node) != version:
            return f"it reports kubelet {kubelet_version(node)}, not {version}"
        if not is_ready(node):
            conditions = node["status"].get("conditions") or []
            reason = next((item.get("message") for item in conditions if item["type"] == "Ready"), None)
            return f"it is not Ready: {reason}"
        if heartbeat and last_beat(name) == beats[name]:
            return "its kubelet has gone silent"
        daemons = (pod for pod in pods_on(api, [name]) if daemon_name(pod) not in ("", *ailing)) if version else ()
        return next((f"its DaemonSet pod {pod_name(pod)} is not Ready" for pod in daemons if not is_ready(pod)), None)

    beats = {name: last_beat(name) for name in names if heartbeat}
    faults = dict.fromkeys(names, "")
    for _tick in lock.ticks(timeout):
        faults = {name: found for name in faults if (found := fault(name))}
        if not faults:
            return
        waits.note(f"{name} ({found})" for name, found in faults.items())
    details = listing(f"{name} ({found})" for name, found in faults.items())
    raise SlipwayError(
        f"Still waiting after {timeout:g} s for {details}. See `journalctl -u kubelet` there."
        f"{daemons_warnings(api, list(faults))}"
    )


def daemons_warnings(api: Connection, names: Sequence[str]) -> str:
    """For an error: a line with the last Warning event of each DaemonSet pod there that is not Ready."""
    lines = []
    # The error matters more than its details.
    with contextlib.suppress(ApiError):
        for pod in [each for each in pods_on(api, names[:_SHOWN]) if daemon_name(each) and not is_ready(each)][:_SHOWN]:
            namespace, uid = pod["metadata"]["namespace"], pod["metadata"]["uid"]
            path = f"/api/v1/namespaces/{namespace}/events"
            if events := api.items(path, fieldSelector=f"involvedObject.uid={uid},type=Warning"):
                last = max(events, key=lambda event: event.get("lastTimestamp") or "")
                lines.append(f"\nPod {pod_name(pod)}: {last.get('reason')}: {last.get('message', '')[:500]}")
    return "".join(lines)


def _proxies_on(api: Connection, name: str) -> list[Json]:
    return [pod for pod in pods_on(api, [name]) if daemon_name(pod) == f"kube-system/kube-proxy@{name}"]


def lacks_proxy(api: Connection, name: str) -> bool:
    pods = _proxies_on(api, name)
    if any(map(is_ready, pods)) or not (proxy := api.find(addons.KUBE_PROXY)):
        return False
    # The user's own kube-proxy may leave some nodes out.
    return bool(pods or Placement([api.get(f"{NODES}/{name}")]).accepting(proxy["spec"]["template"]["spec"]))


def retry_early_proxy(api: Connection, name: str) -> None:
    """A new kubelet may try a pod before it has listed the Services, and then rests 10 s unless the pod changes."""
    for pod in _proxies_on(api, name):
        causes = (field_at(each, "state.waiting.message") or "" for each in pod["status"].get("containerStatuses", ()))
        if any("services have not yet been read" in cause for cause in causes):
            touch = {"metadata": {"annotations": {"slipway.kube/nudge": str(time.time())}}}
            # It only saves time.
            with contextlib.suppress(ApiError):
                api.patch(f"/api/v1/namespaces/kube-system/pods/{pod['metadata']['name']}", touch)


def await_proxies(lock: Lock, names: Sequence[str], timeout: float) -> None:
    """Until then a Ready node reaches no Service."""
    waiting = list(names)
    for _tick in lock.ticks(timeout):
        if not (waiting := [name for name in waiting if lacks_proxy(lock.api, name)]):
            return
        for name in waiting:
            retry_early_proxy(lock.api, name)
        waits.note(f"kube-proxy is not Ready on {name}" for name in waiting)
    raise SlipwayError(
        f"After {timeout:g} s, kube-proxy is not Ready on {listing(waiting)}. See its pods in kube-system."
        f"{daemons_warnings(lock.api, waiting)}"
    )


def await_dns(lock: Lock, timeout: float) -> None:
    for _tick in lock.ticks(timeout):
        dns = lock.api.find(addons.COREDNS)
        if not dns or dns["status"].get("availableReplicas", 0) >= min(1, dns["spec"]["replicas"]):
            return
    raise SlipwayError(
        f"CoreDNS is not available after {timeout:g} s. It does not start on a host whose resolv.conf has no "
        "nameserver. For other causes, see `kubectl -n kube-system logs deployment/coredns`."
    )
