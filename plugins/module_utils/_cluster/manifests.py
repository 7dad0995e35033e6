"""Private to slipway.kube. Applies the pod network's objects, on the server's side."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import quote

from .._decide.errors import SlipwayError
from .._decide.model import Json
from .connection import ApiError, Connection
from .lock import Lock

RECORD = "/api/v1/namespaces/kube-system/configmaps/slipway-network"


def applied_digest(api: Connection) -> str | None:
    return (api.find(RECORD) or {}).get("data", {}).get("digest")


def apply(lock: Lock, documents: Sequence[Json], digest: str, timeout: float) -> None:
    """The digest is recorded last, so that an interrupted run applies them again."""
    first = ("Namespace", "CustomResourceDefinition")
    for document in sorted(documents, key=lambda document: document["kind"] not in first):
        _apply(lock.api, _await_path(lock, document, timeout), document)
    metadata = {"name": RECORD.rpartition("/")[2]}
    _apply(
        lock.api,
        RECORD,
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"format": "1", "digest": digest}},
    )


def _apply(api: Connection, path: str, document: Json) -> None:
    query = "fieldManager=slipway.kube&force=true&fieldValidation=Strict"
    try:
        api.request("PATCH", f"{path}?{query}", document, "application/apply-patch+yaml")
    except ApiError as error:
        raise SlipwayError(f"{document['kind']} {document['metadata']['name']} was not applied: {error}") from error


def _await_path(lock: Lock, document: Json, timeout: float) -> str:
    """A kind may be served only once its definition, or its operator, has started."""
    version, metadata = document["apiVersion"], document["metadata"]
    root = f"/apis/{quote(version)}" if "/" in version else f"/api/{quote(version)}"
    for _tick in lock.ticks(timeout):
        for resource in (lock.api.find(root) or {}).get("resources", []):
            if resource["kind"] == document["kind"] and "/" not in resource["name"]:
                namespace = quote(str(metadata.get("namespace") or "default"), safe="")
                scope = f"/namespaces/{namespace}" if resource["namespaced"] else ""
                return f"{root}{scope}/{resource['name']}/{quote(metadata['name'], safe='')}"
    raise SlipwayError(f"After {timeout:g} s the cluster still has no kind {document['kind']} in {version}.")
