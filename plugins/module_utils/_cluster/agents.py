"""Private to slipway.kube. The node agents' objects in the cluster, and the release of a node to its agent."""

from __future__ import annotations

import base64
import hashlib
import json
import secrets
from collections.abc import Iterator, Mapping

from .._decide.agent_protocol import NAMESPACE, RELEASE, REPORT, SECRETS, offers_in, pack
from .._decide.errors import IN_DOUBT, ROLLED_BACK, SlipwayError
from .._decide.model import Json, is_ready, listing, record_on
from . import manifests, nodes
from .connection import Connection, ignoring
from .lock import Lock

_RBAC = "rbac.authorization.k8s.io"
_POOL = "slipway.kube/agent-pool"


def read_offers(api: Connection) -> dict[str, Json]:
    offers: dict[str, Json] = {}
    for secret in api.items(SECRETS, labelSelector=_POOL):
        token = base64.b64decode((secret.get("data") or {}).get("token", ""))
        found = {"token": hashlib.sha256(token).hexdigest()} if token else offers_in(secret)
        offers.setdefault(secret["metadata"]["labels"][_POOL], {}).update(found)
    return offers


def _objects(name: str) -> list[Json]:
    """The token comes last, so that where it exists, all do."""
    metadata = {"name": name, "namespace": NAMESPACE, "labels": {_POOL: name}}
    rule = {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [name], "verbs": ["get"]}
    return [
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata, "automountServiceAccountToken": False},
        {"apiVersion": f"{_RBAC}/v1", "kind": "Role", "metadata": metadata, "rules": [rule]},
        {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "RoleBinding",
            "metadata": metadata,
            "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": NAMESPACE}],
        },
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "kubernetes.io/service-account-token",
            "metadata": {
                **metadata,
                "name": f"{name}.token",
                "annotations": {"kubernetes.io/service-account.name": name},
            },
        },
    ]


def offer(lock: Lock, name: str, documents: Mapping[str, Json]) -> None:
    """By slot. A new `current` ends the rollout, and so takes `next` away."""
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}
    manifests.apply(lock, [namespace, *_objects(name)], timeout=0)
    if documents:
        lock.api.patch(
            f"{SECRETS}/{name}", {"data": {"next": None, **{slot: pack(each) for slot, each in documents.items()}}}
        )


def withdraw(api: Connection, name: str) -> None:
    for each in reversed(_objects(name)):
        api.delete(
            manifests.object_path(api, each["apiVersion"], each["kind"], NAMESPACE, each["metadata"]["name"]) or ""
        )


def token(lock: Lock, name: str) -> str:
    for _tick in lock.ticks(60):
        if encoded := (lock.api.get(f"{SECRETS}/{name}.token").get("data") or {}).get("token"):
            return base64.b64decode(encoded).decode()
    raise SlipwayError(f"The controller manager has put no token in the Secret {NAMESPACE}/{name}.token.")


def release(lock: Lock, releases: Mapping[str, Json], reboot_timeout: int) -> None:
    """Lets each Node's agent apply the document with that `hash`, up to the disruption in `allow`. Waits for all."""
    order, failures = secrets.token_hex(8), {}
    rebooting = any(each["allow"] == "reboot" for each in releases.values())
    timeout = max(each["timeout"] for each in releases.values()) * 2 + 60 + (reboot_timeout if rebooting else 0)

    def unanswered() -> Iterator[str]:
        for name in waiting:
            node = lock.api.get(f"{nodes.NODES}/{name}")
            report = record_on(node, REPORT)
            if report.get("release") == order and report.get("error"):
                failures[name] = report["error"]
            elif (
                report.get("release") != order
                or report["boot"] != node["status"]["nodeInfo"]["bootID"]
                or not is_ready(node)
            ):
                yield name

    waiting = list(releases)
    try:
        for name, each in releases.items():
            _annotate(lock.api, name, json.dumps({"format": 1, "id": order, **each}))
        for _tick in lock.ticks(timeout, pause=1):
            if not (waiting := list(unanswered())):
                break
    finally:
        # An agent that comes back later must not take a drain for granted.
        for name in releases:
            with ignoring(404):
                _annotate(lock.api, name, None)
    if waiting:
        failures[listing(waiting)] = (
            f"No answer from the agent after {timeout} s. See `journalctl -u slipway-agent` there."
        )
    if failures:
        lines = [f"{name}: {error}" for name, error in failures.items()]
        if doubtful := [name for name, error in failures.items() if ROLLED_BACK not in error]:
            lines.append(f"{listing(doubtful)} {IN_DOUBT}.")
        raise SlipwayError("\n".join(lines))


def _annotate(api: Connection, name: str, value: str | None) -> None:
    api.patch(f"{nodes.NODES}/{name}", {"metadata": {"annotations": {RELEASE: value}}})
