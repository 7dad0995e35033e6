"""Private to slipway.kube. Reads what runs on a cluster, live or from a saved list, without holding it all at once."""

from __future__ import annotations

import codecs
import json
import os
import re
from collections.abc import Iterator
from typing import IO, Any

from .._base.documents import MAX_BYTES, typed
from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._kube.workloads import local_volumes
from .._kube.workloads.eviction import controller_of, is_alive
from .._kube.workloads.trimming import sort_objects, trim
from .._model.cluster import LocalVolume
from .._system.document_files import read_documents
from .client.connection import Connection, ignoring

MAX_DUMP_BYTES = 4 * 2**30
_VOLUMES = "/api/v1/persistentvolumes"
_CHUNK = 2**22
_COMMAND = "kubectl get nodes,pods,pdb -A -o json"
_OPENING = re.compile(r'\s*\{\s*(?:"\w+"\s*:\s*(?:"[^"]*"|\{[^{}]*\})\s*,\s*)*"items"\s*:\s*\[\s*')
_ENDING = re.compile(r"\s*([,\]])\s*")


class _Trimming(Connection):
    """Lets `items` page as usual, but shrinks each page as it arrives."""

    def __init__(self, api: Connection, kind: str) -> None:
        self._api, self._kind = api, kind

    def get(self, path: str) -> Json:
        page = self._api.get(path)
        return {**page, "items": [trim(self._kind, item, "the cluster") for item in page.get("items") or ()]}


def read_pods(api: Connection) -> list[Json]:
    return _Trimming(api, "Pod").items("/api/v1/pods")


def read_workloads(api: Connection) -> dict[str, list[Json]]:
    """`pods`, `budgets`, `webhooks`, `jobs` and `volumes`, with only the fields that a plan reads."""
    pods = read_pods(api)
    running = list(filter(is_alive, pods))
    has_jobs = any((controller_of(pod) or {}).get("kind") == "Job" for pod in running)
    has_claims = any(any(local_volumes.claims_of(pod)) for pod in running)
    return {
        "pods": pods,
        "budgets": _Trimming(api, "PodDisruptionBudget").items("/apis/policy/v1/poddisruptionbudgets"),
        "webhooks": _webhooks(api),
        "jobs": _if_allowed(_Trimming(api, "Job"), "/apis/batch/v1/jobs") if has_jobs else [],
        "volumes": _if_allowed(_Trimming(api, "PersistentVolume"), _VOLUMES) if has_claims else [],
    }


def read_local_volumes(api: Connection) -> list[LocalVolume]:
    return local_volumes.among(api.items(_VOLUMES))


def _webhooks(api: Connection) -> list[Json]:
    webhooks = []
    replicas: dict[str, list[str]] = {}
    for kind in ("mutating", "validating"):
        for configuration in _if_allowed(api, f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"):
            for webhook in configuration.get("webhooks") or ():
                if service := webhook["clientConfig"].get("service"):
                    name = f"{service['namespace']}/{service['name']}"
                    if name not in replicas:
                        replicas[name] = _replica_nodes(api, service)
                    policy = webhook.get("failurePolicy", "Fail")
                    webhooks.append(
                        {"name": webhook["name"], "service": name, "failure_policy": policy, "nodes": replicas[name]}
                    )
    return webhooks


def _replica_nodes(api: Connection, service: Json) -> list[str]:
    path = f"/apis/discovery.k8s.io/v1/namespaces/{service['namespace']}/endpointslices"
    # By pod, because a dual-stack Service lists each one in two slices.
    nodes = {
        endpoint.get("targetRef", {}).get("name") or endpoint["addresses"][0]: endpoint.get("nodeName", "")
        for each in _if_allowed(api, path, labelSelector=f"kubernetes.io/service-name={service['name']}")
        for endpoint in each.get("endpoints") or ()
        if endpoint.get("conditions", {}).get("ready") is not False
    }
    return sorted(nodes.values())


def _if_allowed(api: Connection, path: str, **query: str) -> list[Json]:
    """For lists that only lead to a warning, which is not worth refusing a reader with few rights."""
    with ignoring(403, 404):
        return api.items(path, **query)
    return []


def read_dump(path: str) -> dict[str, list[Json]]:
    """The lists that `sort_objects` gives. A small file may be YAML too; a large one is read an item at a time."""
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    if size > MAX_DUMP_BYTES:
        raise SlipwayError(f"{path}: larger than the limit of {MAX_DUMP_BYTES // 2**30} GiB. Read the cluster live.")
    items = _stream(path) if size > MAX_BYTES else read_documents(path)
    return sort_objects((item.get("kind"), item, f"{path}, item {number}") for number, item in enumerate(items, 1))


def _stream(path: str) -> Iterator[Json]:
    with open(path, "rb") as raw:
        wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    with open(path, encoding="utf-16" if wide else "utf-8-sig", newline="") as file:
        try:
            yield from _list_items(file)
        except (ValueError, RecursionError) as error:
            raise SlipwayError(
                f"{path}: damaged or cut short ({getattr(error, 'msg', error)}). "
                f"A file over {MAX_BYTES // 2**20} MiB must be the whole output of: {_COMMAND}"
            ) from None


def _list_items(file: IO[str]) -> Iterator[Any]:
    text = file.read(_CHUNK)
    opening = _OPENING.match(text)
    if not opening:
        raise ValueError("it does not begin as a JSON List")
    [kind, *_more] = [*re.findall(r'"kind"\s*:\s*"(\w*List)"', opening[0]), "List"]
    decode, position = json.JSONDecoder().raw_decode, opening.end()
    while True:
        try:
            item, end = decode(text, position)
            ending = _ENDING.match(text, end)
            if not ending or not isinstance(item, dict):
                raise ValueError("an item is not an object followed by a comma")
        except ValueError:
            more = file.read(_CHUNK)
            if not more or len(text) - position > MAX_BYTES:
                raise
            text, position = (text[position:] + more).lstrip(), 0
            continue
        yield typed(item, kind)
        position = ending.end()
        if ending[1] == "]":
            # Anything but the List's own last fields would be objects that go unread.
            json.loads('{"items": []' + text[position:] + file.read(_CHUNK))
            return
