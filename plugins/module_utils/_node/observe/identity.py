"""Private to slipway.kube. Which node of which cluster this host is, by its own certificates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypedDict
from urllib.parse import urlsplit

from ..._base.errors import SlipwayError
from ..._model.places import BALANCER
from ..._system.files import read_text
from ..._system.tls import fingerprint
from .. import kubeconfigs, node_api, node_health
from ..control_plane import manifests


class Identity(TypedDict):
    """`authority` is the fingerprint of the CA that it trusts. An `orphan` is taken to have lost its control plane."""

    authority: str | None
    node_name: str | None
    orphan: bool


def presented() -> dict[str, str | None]:
    ca = read_text(f"{manifests.certificate_folder()}/ca.crt") or kubeconfigs.credentials(kubeconfigs.KUBELET).authority
    return {"authority": fingerprint(ca) if ca else None, "node_name": node_api.node_name()}


def api_servers() -> list[str]:
    """Where its kubelet looks for the API."""
    balanced = re.findall(r"(?m)^ +server (\S+)", read_text(BALANCER) or "")
    return balanced or list(filter(None, [urlsplit(kubeconfigs.server(kubeconfigs.KUBELET) or "").hostname]))


def prove(expected: Identity) -> None:
    """Just before it is erased, since an address may pass to another host at any time."""

    def describe(each: Mapping[str, object]) -> str:
        known = each["authority"] or each["node_name"]
        return f"{each['node_name'] or 'no node'} of the CA {each['authority']}" if known else "a bare host"

    now = presented()
    if (now["authority"], now["node_name"]) != (expected["authority"], expected["node_name"]):
        raise SlipwayError(
            f"This address now leads to {describe(now)}, and the plan was made for {describe(expected)}. "
            "It was left as it is. Check the inventory's addresses, and run again."
        )
    if expected["orphan"] and node_health.reachable_node():
        raise SlipwayError(
            f"It is the Node {now['node_name']} of a running cluster, which no control-plane host of this inventory "
            "has been seen to serve. Nothing was erased. Reset it from that cluster's inventory."
        )
