"""Private to slipway.kube. The Kubernetes API from a node, as its kubelet."""

from __future__ import annotations

import http.client
import json
from typing import Any

from .._base.errors import SlipwayError
from .._system.files import read_text
from .._system.tls import client_context
from . import certificates, kubeconfigs

IDENTITY = "/var/lib/kubelet/pki/kubelet-client-current.pem"


class NoAnswer(SlipwayError):
    """The API is away, or refuses."""


class Forbidden(NoAnswer):
    """The kubelet has no right to that."""


def identity() -> str:
    """The kubelet's client certificate."""
    return kubeconfigs.credentials(kubeconfigs.KUBELET).certificate or read_text(IDENTITY) or ""


def node_name() -> str | None:
    """None until the host has joined."""
    name = certificates.common_name(certificates.parse(identity()))
    return name.removeprefix("system:node:") if name.startswith("system:node:") else None


def own_node() -> dict[str, Any]:
    """Read as the kubelet. Empty if the host has none."""
    return ask(f"/api/v1/nodes/{name}") if (name := node_name()) else {}


def ask(path: str, patch: Any = None, timeout: float = 5, anonymous: bool = False) -> dict[str, Any]:
    """Empty if there is no such object. Of a watch, the first event."""
    if not (server := (kubeconfigs.server(kubeconfigs.KUBELET) or "").removeprefix("https://")):
        raise NoAnswer("The host has not joined a cluster.")
    headers = {"Content-Type": "application/merge-patch+json"}
    try:
        # Read each time, since the kubelet rotates its certificate.
        own = kubeconfigs.credentials(kubeconfigs.KUBELET)
        tls = client_context(own._replace(certificate="") if anonymous else own)
        connection = http.client.HTTPSConnection(server, context=tls, timeout=timeout)
        try:
            connection.request("PATCH" if patch else "GET", path, json.dumps(patch) if patch else None, headers)
            response = connection.getresponse()
            if response.status not in (200, 404):
                kind = Forbidden if response.status == 403 else NoAnswer
                raise kind(f"The API answers {response.status} {response.reason} for {path.partition('?')[0]}.")
            return json.loads(response.readline() or "{}") if response.status == 200 else {}
        finally:
            connection.close()
    except NoAnswer:
        raise
    except (SlipwayError, OSError, ValueError, http.client.HTTPException) as error:
        raise NoAnswer(f"The API at {server} does not answer: {error}.") from error
