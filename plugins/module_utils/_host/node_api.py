"""Private to slipway.kube. The Kubernetes API from a node, as its kubelet or with a token."""

from __future__ import annotations

import http.client
import json
import re
import ssl
from typing import Any

from .._decide.errors import SlipwayError
from . import certificates
from .files import read_text

IDENTITY = "/var/lib/kubelet/pki/kubelet-client-current.pem"


class NoAnswer(SlipwayError):
    """The API is away, or refuses."""


def node_name() -> str | None:
    """None until the host has joined."""
    name = certificates.common_name(certificates.read(IDENTITY))
    return name.removeprefix("system:node:") if name.startswith("system:node:") else None


def ask(path: str, token: str | None = None, patch: Any = None, timeout: float = 5) -> dict[str, Any]:
    """Empty if there is no such object. Of a watch, the first event."""
    server = re.search(r"server: https://([^\s/]+)", read_text("/etc/kubernetes/kubelet.conf") or "")
    if not server:
        raise NoAnswer("The host has not joined a cluster.")
    headers = {
        "Content-Type": "application/merge-patch+json",
        **({"Authorization": f"Bearer {token}"} if token else {}),
    }
    try:
        # Read each time, since the kubelet rotates its certificate.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.load_verify_locations("/etc/kubernetes/pki/ca.crt")
        if not token:
            tls.load_cert_chain(IDENTITY)
        connection = http.client.HTTPSConnection(server[1], context=tls, timeout=timeout)
        try:
            connection.request("PATCH" if patch else "GET", path, json.dumps(patch) if patch else None, headers)
            response = connection.getresponse()
            if response.status not in (200, 404):
                raise NoAnswer(f"The API answers {response.status} {response.reason} for {path.partition('?')[0]}.")
            return json.loads(response.readline() or "{}") if response.status == 200 else {}
        finally:
            connection.close()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise NoAnswer(f"The API at {server[1]} does not answer: {error}.") from error
