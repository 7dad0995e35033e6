"""Private to slipway.kube. What the controller and the node agents agree on."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from collections.abc import Mapping

from .._base.json_data import Json
from .._osc.document import content_of
from .._osc.schema import AGENT_CONFIG

NAMESPACE = "slipway-system"
SECRETS = f"/api/v1/namespaces/{NAMESPACE}/secrets"
UNIT, PROGRAM = "slipway-agent.service", "/etc/slipway/agent.pyz"
# The configuration that holds a pool's token, on a host that an earlier release set up.
TOKEN_OWNER = "agent-token"
FOLDER = "/var/lib/slipway/agent"
LAST_GOOD = f"{FOLDER}/good.pyz"
# Annotations of a Node. The agent writes the first two, and the controller the third.
HASH, REPORT, RELEASE = "slipway.kube/osc-hash", "slipway.kube/agent", "slipway.kube/release"
# The controller asks with this that the node take the CAs of cluster-info.
TRUST = "slipway.kube/trust"
# An agent follows `current`, and takes `next` only once a rollout has released its node.
SLOTS = ("current", "next")


def node_secret(node: str) -> str:
    """The one Secret that a node may read. A Node's name may be as long as a Secret's."""
    return f"node.{node}" if len(node) <= 248 else f"node-{hashlib.sha256(node.encode()).hexdigest()}"


def uses_token(report: Json) -> bool:
    """Whether the agent is of an earlier release, and reads a Secret that its pool shares."""
    return bool(report) and "reads" not in report


def pack(document: Json) -> str:
    text = json.dumps({"format": 1, "document": document})
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()


def offers_in(secret: Mapping[str, Json]) -> dict[str, Json]:
    data = secret.get("data") or {}
    return {
        slot: json.loads(gzip.decompress(base64.b64decode(data[slot])))["document"] for slot in SLOTS if slot in data
    }


def config_of(document: Json | None) -> Json:
    """The pool's key as `secret`, its `rules` and `own_files`, and the `hash` of the pool's document."""
    files = document["spec"]["files"] if document else []
    return next((json.loads(content_of(file)) for file in files if file["path"] == AGENT_CONFIG), {})
