"""Private to slipway.kube. Replaces the pods that hold a cluster's old keys, and has the agents take the new ones."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence

from .._base.errors import SlipwayError
from .._kube.workloads.eviction import daemon_name, is_alive, is_older, pod_name
from .._model.node_objects import record_on
from .._nodespec.agent_protocol import REPORT, TRUST
from . import manifests, nodes
from .client.connection import Connection, ignoring
from .lock import Lock
from .rollout import drain
from .rollout.controller_manager import ControllerManager
from .rollout.settle import await_none

_RECORD = "slipway-rotation"


def pods_are_new_since(api: Connection) -> dict[int, str]:
    """By the API server's clock, as a pod's own time is."""
    record = api.find(f"/api/v1/namespaces/kube-system/configmaps/{_RECORD}")
    return {int(record["data"]["id"]): record["metadata"]["creationTimestamp"]} if record else {}


def long_lived_tokens(api: Connection) -> list[str]:
    return list(map(pod_name, api.items("/api/v1/secrets", fieldSelector="type=kubernetes.io/service-account-token")))


def mark_new_pods(api: Connection, rotation: int | None) -> None:
    if rotation not in pods_are_new_since(api):
        manifests.remember(api, _RECORD, None)
        if rotation:
            manifests.remember(api, _RECORD, {"id": str(rotation)})
            # These times are in whole seconds.
            time.sleep(2)


def _since(api: Connection) -> str:
    if not (times := list(pods_are_new_since(api).values())):
        raise SlipwayError(f"The ConfigMap kube-system/{_RECORD} was deleted. Run rotate again.")
    return times[0]


def renew_pods(lock: Lock, names: Sequence[str], timeout: float) -> None:
    since, daemons = _since(lock.api), set[str]()
    controller_manager = ControllerManager(lock.api)

    def faults() -> Iterator[str]:
        if absence := controller_manager.absence():
            yield absence
            return
        pods = nodes.pods_on(lock.api, names)
        for pod in (each for each in pods if is_older(each, since)):
            daemons.update(filter(None, [daemon_name(pod)]))
            remove = drain.delete if daemon_name(pod) else drain.evict
            obstacle = remove(lock.api, pod, False) if is_alive(pod) else drain.TERMINATING
            yield f"pod {pod_name(pod)} is not replaced ({obstacle})"
        yield from (f"the DaemonSet pod {name} is not back" for name in sorted(daemons - {*map(daemon_name, pods)}))

    await_none(lock, timeout, faults)


def await_new_pods(lock: Lock, timeout: float) -> None:
    since = _since(lock.api)

    def faults() -> Iterator[str]:
        for node in lock.api.items(nodes.NODES):
            old = (pod for pod in nodes.pods_on(lock.api, [node["metadata"]["name"]]) if is_older(pod, since))
            yield from (f"pod {pod_name(pod)} still has the old keys" for pod in old)

    await_none(lock, timeout, faults)


def ask_agents(lock: Lock, names: Sequence[str], trusts: Sequence[int], generation: int | None, timeout: float) -> None:
    def annotate(value: str | None) -> None:
        for name in names:
            with ignoring(404):
                lock.api.patch(f"{nodes.NODES}/{name}", {"metadata": {"annotations": {TRUST: value}}})

    def faults() -> Iterator[str]:
        for name in names:
            report = record_on(lock.api.get(f"{nodes.NODES}/{name}"), REPORT)
            if report.get("trusts") != trusts or generation not in (None, report.get("kubelet_ca")):
                yield f"{name} has not taken the CAs (see `journalctl -u slipway-agent` there)"

    annotate(json.dumps({"format": 1, "trusts": trusts, "generation": generation}))
    await_none(lock, timeout, faults)
    annotate(None)
