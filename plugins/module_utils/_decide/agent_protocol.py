"""Private to slipway.kube. What the controller and the node agents agree on."""

from __future__ import annotations

import base64
import gzip
import json
from collections.abc import Mapping

from .._osc.document import content_of
from .._osc.schema import AGENT_CONFIG
from .model import Json

NAMESPACE = "slipway-system"
SECRETS = f"/api/v1/namespaces/{NAMESPACE}/secrets"
UNIT, PROGRAM = "slipway-agent.service", "/etc/slipway/agent.pyz"
# The token has a configuration of its own, since the pool's Secret must not hold it.
TOKEN_OWNER = "agent-token"
FOLDER = "/var/lib/slipway/agent"
LAST_GOOD = f"{FOLDER}/good.pyz"
# Annotations of a Node. The agent writes the first two, and the controller the third.
HASH, REPORT, RELEASE = "slipway.kube/osc-hash", "slipway.kube/agent", "slipway.kube/release"
# Every agent follows `current`. `next` is for the nodes that a rollout has released.
SLOTS = ("current", "next")


def pack(document: Json) -> str:
    text = json.dumps({"format": 1, "document": document})
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()


def offers_in(secret: Mapping[str, Json]) -> dict[str, Json]:
    data = secret.get("data") or {}
    return {
        slot: json.loads(gzip.decompress(base64.b64decode(data[slot])))["document"] for slot in SLOTS if slot in data
    }


def config_of(document: Json | None) -> Json:
    """The agent's `secret`, `rules` and `own_files`, and the `hash` of the pool's document."""
    files = document["spec"]["files"] if document else []
    return next((json.loads(content_of(file)) for file in files if file["path"] == AGENT_CONFIG), {})
