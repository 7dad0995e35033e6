"""Private to slipway.kube. A new machine's token, and the order that only that token can read."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from collections.abc import Iterable
from datetime import timedelta

from ..._base.json_data import Json
from .. import tokens
from ..client.connection import Connection

_DESCRIPTION = "slipway.kube machine "
_RBAC = "rbac.authorization.k8s.io"
_RIGHTS = f"/apis/{_RBAC}/v1/namespaces/kube-system"
# The machine writes it on its order, so that nobody waits for it in vain.
_FAILURE = "slipway.kube/failure"


def _order_path(token_secret: str) -> str:
    return f"{tokens.SECRETS}/slipway-order-{token_secret.rpartition('-')[2]}"


def held(api: Connection) -> dict[str, str]:
    """By machine, the name of its token's Secret."""
    found = tokens.descriptions(api).items()
    return {text.removeprefix(_DESCRIPTION): name for name, text in found if text.startswith(_DESCRIPTION)}


def issue(api: Connection, machine: str, order: Json, seconds: int) -> Json:
    """The token owns the rest, so all of it goes when the token expires, whatever has become of this run."""
    token, secret = tokens.create(api, _DESCRIPTION + machine, timedelta(seconds=seconds))
    path = _order_path(secret["name"])
    name, packed = path.rpartition("/")[2], gzip.compress(json.dumps(order).encode())
    owner = {"apiVersion": "v1", "kind": "Secret", "name": secret["name"], "uid": secret["uid"]}
    metadata = {"name": name, "ownerReferences": [owner]}
    rule = {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [name], "verbs": ["get", "patch"]}
    binding = {
        "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": name},
        "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": f"system:bootstrap:{token.partition('.')[0]}"}],
    }
    api.request("POST", tokens.SECRETS, {"metadata": metadata, "data": {"order": base64.b64encode(packed).decode()}})
    api.request("POST", f"{_RIGHTS}/roles", {"metadata": metadata, "rules": [rule]})
    api.request("POST", f"{_RIGHTS}/rolebindings", {"metadata": metadata, **binding})
    return {"token": token, "order": path, "order_sha256": hashlib.sha256(packed).hexdigest(), "failure": _FAILURE}


def failure(api: Connection, token_secret: str) -> str:
    order = api.find(_order_path(token_secret)) or {"metadata": {}}
    return (order["metadata"].get("annotations") or {}).get(_FAILURE, "")


def revoke(api: Connection, machines: Iterable[str]) -> bool:
    secrets = held(api)
    return sum(api.delete(f"{tokens.SECRETS}/{secrets[name]}") for name in machines if name in secrets) > 0
