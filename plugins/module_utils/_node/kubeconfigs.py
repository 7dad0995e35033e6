"""Private to slipway.kube. Reads the kubeconfigs that kubeadm and the kubelet write, one field to a line."""

from __future__ import annotations

import json
import re

from .._base.json_data import Json
from .._system.files import read_text
from .._system.tls import FIELDS, Credentials, embedded, encoded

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
    return json.dumps(for_user(url, authority, {"token": token}))


def for_user(url: str, authority: str, user: dict[str, str]) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {"name": "kubernetes", "cluster": {"server": url, "certificate-authority-data": encoded(authority)}}
        ],
        "users": [{"name": "token", "user": user}],
        "contexts": [{"name": "token", "context": {"cluster": "kubernetes", "user": "token"}}],
        "current-context": "token",
    }
