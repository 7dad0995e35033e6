"""Private to slipway.kube. The Nodes of a pool's machines, from joining to leaving."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Collection, Mapping, Sequence

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import listing, with_verb
from ..._kube.workloads.eviction import controller_of, daemon_name, pod_name
from ..._model.node_objects import is_cordoned, is_ready, record_on
from ..._model.owners import RECORD
from .. import nodes, waits
from ..client.connection import Connection
from ..lock import Lock
from . import machine_tokens


def enlist(api: Connection, marks: Mapping[str, Json]) -> None:
    for name, metadata in marks.items():
        api.patch(f"{nodes.NODES}/{name}", {"metadata": metadata})


def await_joined(lock: Lock, marks: Mapping[str, Json], timeout: float) -> None:
    """Each that works is kept, whatever becomes of the others."""
    api, secrets = lock.api, machine_tokens.held(lock.api)
    waiting, failures = dict.fromkeys(marks, ""), {}
    fails_elsewhere = functools.cache(functools.partial(_fails_elsewhere, api, marks))
    for _tick in lock.ticks(timeout):
        for name in list(waiting):
            node = api.find(f"{nodes.NODES}/{name}")
            if node and not marks[name]["labels"].items() <= (node["metadata"].get("labels") or {}).items():
                # Before pods come, which may be placed by their zone.
                enlist(api, {name: {"labels": marks[name]["labels"]}})
            waiting[name] = _fault(api, name, node, fails_elsewhere)
            if not waiting[name]:
                machine_tokens.revoke(api, [name])
                enlist(api, {name: marks[name]})
                del waiting[name]
            elif name in secrets and (failure := machine_tokens.failure(api, secrets[name])):
                failures[name] = f"it reports: {failure}"
                del waiting[name]
        if not waiting:
            break
        waits.note(f"{name} ({fault})" for name, fault in waiting.items())
    failures.update({name: f"after {timeout:g} s, {fault}." for name, fault in waiting.items()})
    if failures:
        causes = "\n".join(f"{name} did not join: {failure}" for name, failure in failures.items())
        raise SlipwayError(causes + nodes.daemons_warnings(api, list(waiting)))


def _fault(api: Connection, name: str, node: Json | None, fails_elsewhere: Callable[[str, str], bool]) -> str:
    if not node:
        return "it has not registered. See that its image runs the user-data, and that it can reach the API"
    if not is_ready(node):
        return "its Node is not Ready"
    if nodes.lacks_proxy(api, name):
        return "its kube-proxy is not Ready"
    for pod in (each for each in nodes.pods_on(api, [name]) if daemon_name(each) and not is_ready(each)):
        if not fails_elsewhere(pod["metadata"]["namespace"], (controller_of(pod) or {})["name"]):
            return f"its DaemonSet pod {pod_name(pod)} is not Ready"
    return ""


def _fails_elsewhere(api: Connection, joining: Collection[str], namespace: str, daemon_set: str) -> bool:
    """One that fails on an older node too says nothing against a new one, unless that node is itself down."""
    pods = api.items(f"/api/v1/namespaces/{namespace}/pods")
    failing = (pod for pod in pods if pod["spec"].get("nodeName") and not is_ready(pod))
    places = {pod["spec"]["nodeName"] for pod in failing if daemon_name(pod).startswith(f"{namespace}/{daemon_set}@")}
    return any(is_ready(api.find(f"{nodes.NODES}/{name}")) for name in places.difference(joining))


def condemn(api: Connection, marks: Mapping[str, Json], others: Sequence[str], floor: int) -> None:
    """The plan may be minutes old, so the `others` are counted again."""
    present = {node["metadata"]["name"]: node for node in api.items(nodes.NODES)}
    serving = {name for name, node in present.items() if is_ready(node) and not is_cordoned(node)}
    if serving.intersection(marks) and len(serving.intersection(others)) < floor:
        raise SlipwayError(
            f"Without {listing(marks)}, fewer than {floor} machines would be in service: "
            f"{with_verb(sorted(set(others) - serving), 'is')} not."
        )
    for name in marks.keys() & present.keys():
        record = {**record_on({"metadata": marks[name]}, RECORD), "leaving": True}
        enlist(api, {name: {"annotations": {RECORD: json.dumps(record)}}})
