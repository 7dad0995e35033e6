"""Private to slipway.kube. The secrets that let a host join, which live only as long as one run."""

from __future__ import annotations

import base64
import secrets
import string
from datetime import datetime, timedelta, timezone

from .._base.durations import format_time
from .._base.errors import SlipwayError
from .._nodespec.kubeadm_config import TOKEN_DESCRIPTION
from .client.connection import Connection

SECRETS = "/api/v1/namespaces/kube-system/secrets"
_TYPE = "bootstrap.kubernetes.io/token"
# kubeadm makes one such token each time that it shares the certificates.
_CERTIFICATES_TIMER = "Proxy for managing TTL for the kubeadm-certs secret"
LIFETIME = timedelta(minutes=30)


def authority(api: Connection) -> str:
    """Every pod is given this. A new cluster publishes it within moments."""
    published = api.find("/api/v1/namespaces/kube-system/configmaps/kube-root-ca.crt")
    return published["data"]["ca.crt"] if published else ""


def issue(api: Connection, certificate_authority: str) -> dict[str, str]:
    if not certificate_authority:
        raise SlipwayError("The cluster's CA is unknown, so no host can verify it.")
    token = create(api, TOKEN_DESCRIPTION, LIFETIME)[0]
    return {"token": token, "certificate_key": secrets.token_hex(32), "authority": certificate_authority}


def create(api: Connection, description: str, lifetime: timedelta) -> tuple[str, dict[str, str]]:
    """The token, and its Secret's metadata."""
    name, secret = ("".join(secrets.choice(string.ascii_lowercase + string.digits) for _i in range(n)) for n in (6, 16))
    fields = {
        "description": description,
        "token-id": name,
        "token-secret": secret,
        "expiration": format_time(datetime.now(timezone.utc) + lifetime),
        "usage-bootstrap-authentication": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    body = {"metadata": {"name": f"bootstrap-token-{name}"}, "type": _TYPE, "stringData": fields}
    return f"{name}.{secret}", api.request("POST", SECRETS, body)["metadata"]


def descriptions(api: Connection) -> dict[str, str]:
    """By the name of each token's Secret."""
    found = api.items(SECRETS, fieldSelector=f"type={_TYPE}")
    encoded = {token["metadata"]["name"]: token.get("data", {}).get("description", "") for token in found}
    return {name: base64.b64decode(text).decode(errors="replace") for name, text in encoded.items()}


def described_as(api: Connection, description: str = TOKEN_DESCRIPTION) -> list[str]:
    return [name for name, text in descriptions(api).items() if text == description]


def revoke(api: Connection) -> bool:
    """Our tokens go last: while one is left, the next run knows that there is something to remove."""
    if not (ours := described_as(api)):
        return False
    for name in ("kubeadm-certs", *described_as(api, _CERTIFICATES_TIMER), *ours):
        api.delete(f"{SECRETS}/{name}")
    return True
