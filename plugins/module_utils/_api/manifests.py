"""Private to slipway.kube. Applies objects on the server's side: the pod network's, and our own records."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import quote

from .._base.errors import SlipwayError
from .._base.json_data import Json
from .client.connection import ApiError, Connection
from .lock import Lock

_RECORDS = "/api/v1/namespaces/kube-system/configmaps"
NETWORK_RECORD, UPGRADE_RECORD, SETTINGS_RECORD = "slipway-network", "slipway-upgrade", "slipway-settings"


def recall(api: Connection, name: str) -> dict[str, str]:
    return (api.find(f"{_RECORDS}/{name}") or {}).get("data", {})


def remember(api: Connection, name: str, data: dict[str, str] | None) -> None:
    if data is None:
        api.delete(f"{_RECORDS}/{name}")
    else:
        record = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"format": "1", **data}}
        _apply(api, f"{_RECORDS}/{name}", record)


def apply(lock: Lock, documents: Sequence[Json], timeout: float) -> None:
    first = ("Namespace", "CustomResourceDefinition")
    for document in sorted(documents, key=lambda document: document["kind"] not in first):
        _apply(lock.api, _await_path(lock, document, timeout), document)


def _apply(api: Connection, path: str, document: Json) -> None:
    try:
        api.apply(path, document)
    except ApiError as error:
        raise SlipwayError(f"{document['kind']} {document['metadata']['name']} was not applied: {error}") from None


def object_path(api: Connection, version: str, kind: str, namespace: str | None, name: str) -> str | None:
    """None if the cluster does not serve that kind."""
    root = f"/apis/{quote(version)}" if "/" in version else f"/api/{quote(version)}"
    for resource in (api.find(root) or {}).get("resources", []):
        if resource["kind"] == kind and "/" not in resource["name"]:
            scope = f"/namespaces/{quote(str(namespace or 'default'), safe='')}" if resource["namespaced"] else ""
            return f"{root}{scope}/{resource['name']}/{quote(name, safe='')}"
    return None


def _await_path(lock: Lock, document: Json, timeout: float) -> str:
    """A kind may be served only once its definition, or its operator, has started."""
    version, kind, metadata = document["apiVersion"], document["kind"], document["metadata"]
    for _tick in lock.ticks(timeout):
        if path := object_path(lock.api, version, kind, metadata.get("namespace"), metadata["name"]):
            return path
    raise SlipwayError(f"After {timeout:g} s the cluster still has no kind {kind} in {version}.")
