"""Private to slipway.kube. The secrets that let a host join, which live only as long as one run."""

from __future__ import annotations

import base64
import secrets
import string
from datetime import datetime, timedelta, timezone

from .._decide.errors import SlipwayError
from .._decide.kubeadm_config import TOKEN_DESCRIPTION
from .connection import Connection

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
        raise SlipwayError("The cluster's certificate authority is unknown, so no host can verify it.")
    name, secret = ("".join(secrets.choice(string.ascii_lowercase + string.digits) for _i in range(n)) for n in (6, 16))
    fields = {
        "description": TOKEN_DESCRIPTION,
        "token-id": name,
        "token-secret": secret,
        "expiration": f"{datetime.now(timezone.utc) + LIFETIME:%Y-%m-%dT%H:%M:%SZ}",
        "usage-bootstrap-authentication": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    api.request("POST", SECRETS, {"metadata": {"name": f"bootstrap-token-{name}"}, "type": _TYPE, "stringData": fields})
    return {"token": f"{name}.{secret}", "certificate_key": secrets.token_hex(32), "authority": certificate_authority}


def described_as(api: Connection, description: str = TOKEN_DESCRIPTION) -> list[str]:
    encoded = base64.b64encode(description.encode()).decode()
    found = api.items(SECRETS, fieldSelector=f"type={_TYPE}")
    return [token["metadata"]["name"] for token in found if token.get("data", {}).get("description") == encoded]


def revoke(api: Connection) -> bool:
    """Our tokens go last: while one is left, the next run knows that there is something to remove."""
    if not (ours := described_as(api)):
        return False
    for name in ("kubeadm-certs", *described_as(api, _CERTIFICATES_TIMER), *ours):
        api.delete(f"{SECRETS}/{name}")
    return True
