"""Private to slipway.kube. Which node of which cluster this host is, by its own certificates."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from ..._base.errors import SlipwayError
from ..._model.facts import Identity
from ..._model.places import BALANCER
from ..._system.files import read_text
from ..._system.tls import fingerprint
from .. import kubeconfigs, node_api, node_health
from ..control_plane import manifests


def presented() -> tuple[str | None, str | None]:
    """The fingerprint of its CA, and its Node's name."""
    ca = read_text(f"{manifests.certificate_folder()}/ca.crt") or kubeconfigs.credentials(kubeconfigs.KUBELET).authority
    return fingerprint(ca) if ca else None, node_api.node_name()


def api_servers() -> list[str]:
    """Where its kubelet looks for the API."""
    balanced = re.findall(r"(?m)^ +server (\S+)", read_text(BALANCER) or "")
    return balanced or list(filter(None, [urlsplit(kubeconfigs.server(kubeconfigs.KUBELET) or "").hostname]))


def prove(expected: Identity) -> None:
    """Just before it is erased, since an address may pass to another host at any time."""

    def describe(ca: str | None, node_name: str | None) -> str:
        return f"{node_name or 'no node'} of the CA {ca}" if ca or node_name else "a bare host"

    now, planned = presented(), (expected["ca"], expected["node_name"])
    if now != planned:
        raise SlipwayError(
            f"This address now leads to {describe(*now)}, and the plan was made for {describe(*planned)}. "
            "It was left as it is. Check the inventory's addresses, and run again."
        )
    if expected["orphan"] and node_health.reachable_node():
        raise SlipwayError(
            f"It is the Node {expected['node_name']} of a running cluster, which no control-plane host of this "
            "inventory has been seen to serve. Nothing was erased. Reset it from that cluster's inventory."
        )
