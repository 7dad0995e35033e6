"""Private to slipway.kube. Reads the kubeconfigs that kubeadm and the kubelet write, one field to a line."""

from __future__ import annotations

import base64
import json
import re

from .._system.files import read_text
from .._system.tls import FIELDS, Credentials, embedded

KUBELET, ADMIN = "/etc/kubernetes/kubelet.conf", "/etc/kubernetes/admin.conf"


def server(path: str) -> str | None:
    found = re.search(r"server: (https://[^\s/]+)", read_text(path) or "")
    return found[1] if found else None


def credentials(path: str) -> Credentials:
    """Embedded, or from the files that it names. What is missing is empty."""
    text = read_text(path) or ""

    def from_file(field: str) -> str:
        named = re.search(rf"{field}: (/\S+)", text)
        return (read_text(named[1]) or "") if named else ""

    return Credentials(*(embedded(text, field) or from_file(field) for field in FIELDS))


def with_token(url: str, authority: str, token: str) -> str:
    cluster = {"server": url, "certificate-authority-data": base64.b64encode(authority.encode()).decode()}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "kubernetes", "cluster": cluster}],
        "users": [{"name": "token", "user": {"token": token}}],
        "contexts": [{"name": "token", "context": {"cluster": "kubernetes", "user": "token"}}],
        "current-context": "token",
    }
    return json.dumps(config)
