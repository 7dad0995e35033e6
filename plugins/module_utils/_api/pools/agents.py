"""Private to slipway.kube. The node agents' objects in the cluster, and the release of a node to its agent."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterator, Mapping

from ..._base.errors import RolledBack, SlipwayError
from ..._base.json_data import Json
from ..._base.wording import listing
from ..._model.node_objects import is_ready, record_on
from ..._model.steps.agents import Release
from ..._nodespec.agent_config import host_files
from ..._nodespec.agent_protocol import NAMESPACE, RELEASE, REPORT, SECRETS, node_secret, offers_in, pack
from ..._osc.wanted import for_host
from .. import nodes, waits
from ..client.connection import Connection, ignoring
from ..lock import Lock

_RBAC = "rbac.authorization.k8s.io"
ROLES, BINDINGS = (f"/apis/{_RBAC}/v1/namespaces/{NAMESPACE}/{kind}" for kind in ("roles", "rolebindings"))
_NODE, _POOL = "slipway.kube/agent-node", "slipway.kube/agent-pool"
# Longer than an agent's turn.
_REPORT_SECONDS = 45


def read_offers(api: Connection) -> dict[str, Json]:
    """Each Secret's documents by slot. A node's also has the uid of its `owner`, unlike an earlier release's pool's."""
    offers: dict[str, Json] = {}
    for secret in api.items(SECRETS, labelSelector=_POOL):
        offers.setdefault(secret["metadata"]["labels"][_POOL], {}).update(offers_in(secret))
    for secret in api.items(SECRETS, labelSelector=_NODE):
        owners = secret["metadata"].get("ownerReferences") or [{"uid": ""}]
        offers[secret["metadata"]["name"]] = {**offers_in(secret), "owner": owners[0]["uid"]}
    return offers


def _objects(node: Json) -> dict[str, Json]:
    """By path. They go with the Node, whoever deletes it. The Secret comes last, so that where it exists, all do."""
    name, secret = node["metadata"]["name"], node_secret(node["metadata"]["name"])
    owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]}
    metadata = {"name": secret, "namespace": NAMESPACE, "labels": {_NODE: ""}, "ownerReferences": [owner]}
    rule = {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [secret], "verbs": ["get"]}
    return {
        f"{ROLES}/{secret}": {"apiVersion": f"{_RBAC}/v1", "kind": "Role", "metadata": metadata, "rules": [rule]},
        f"{BINDINGS}/{secret}": {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "RoleBinding",
            "metadata": metadata,
            "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": secret},
            "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": f"system:node:{name}"}],
        },
        f"{SECRETS}/{secret}": {"apiVersion": "v1", "kind": "Secret", "metadata": metadata},
    }


def offer(lock: Lock, slot: str, document: Json, hostnames: Mapping[str, str | None]) -> list[str]:
    """Gives each Node its part of the document. Returns those left out, since no agent told their host name."""
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}
    lock.api.apply(f"/api/v1/namespaces/{NAMESPACE}", namespace)
    waiting = list(hostnames)
    for _tick in lock.ticks(_REPORT_SECONDS):
        if not (waiting := [name for name in waiting if not _offer(lock.api, name, hostnames[name], slot, document)]):
            break
    return waiting


def _offer(api: Connection, name: str, hostname: str | None, slot: str, document: Json) -> bool:
    node = api.find(f"{nodes.NODES}/{name}")
    hostname = hostname or record_on(node, REPORT).get("hostname")
    if not node or (not hostname and host_files(document)):
        return False
    for path, each in _objects(node).items():
        api.apply(path, each)
    # A new `current` ends the rollout, and so takes `next` away.
    api.patch(f"{SECRETS}/{node_secret(name)}", {"data": {"next": None, slot: pack(for_host(document, str(hostname)))}})
    return True


def withdraw(api: Connection, node: str) -> None:
    for collection in (BINDINGS, ROLES, SECRETS):
        api.delete(f"{collection}/{node_secret(node)}")


def release(lock: Lock, releases: Mapping[str, Release], reboot_timeout: int) -> None:
    """Lets each Node's agent apply the document with that `hash`, up to the disruption in `allow`. Waits for all."""
    order, failures, undone = secrets.token_hex(8), {}, set[str]()
    rebooting = any(each["allow"] == "reboot" for each in releases.values())
    timeout = max(each["timeout"] for each in releases.values()) * 2 + 60 + (reboot_timeout if rebooting else 0)

    def unanswered() -> Iterator[str]:
        for name in waiting:
            node = lock.api.get(f"{nodes.NODES}/{name}")
            report = record_on(node, REPORT)
            if report.get("release") == order and report.get("error"):
                failures[name] = report["error"]
                undone.update([name] if report.get("code") == RolledBack.code else [])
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
            waits.note(f"the agent on {name} has not answered" for name in waiting)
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
        if doubtful := [name for name in failures if name not in undone]:
            lines.append(f"{listing(doubtful)} may be half changed.")
        raise (SlipwayError if doubtful else RolledBack)("\n".join(lines))


def _annotate(api: Connection, name: str, value: str | None) -> None:
    api.patch(f"{nodes.NODES}/{name}", {"metadata": {"annotations": {RELEASE: value}}})
