"""Private to slipway.kube. Talks to image registries, without containerd."""

from __future__ import annotations

import http.client
import json
import re
import ssl
from collections.abc import Mapping, Sequence
from urllib import error as urllib_error
from urllib.parse import urlencode, urlsplit

from . import network

_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


def is_missing(image: str, mirrors: Mapping[str, Sequence[str]]) -> bool:
    """Only if a registry says so. One that wants credentials may have it, since containerd may have those."""
    name, _colon, tag = image.rpartition(":")
    registry, _slash, repository = name.partition("/")
    answers = set()
    for url in (*mirrors.get(registry, mirrors.get("_default", ())), f"https://{registry}"):
        answers.add(_status(f"{api_root(url)}/{repository}/manifests/{tag}?{urlencode({'ns': registry})}"))
        if not answers <= {404, None}:
            return False
    return 404 in answers


def api_root(url: str) -> str:
    url = url.rstrip("/")
    return url if urlsplit(url).path.endswith("/v2") else f"{url}/v2"


def _status(url: str) -> int | None:
    """None if nothing answers."""
    try:
        with ask(url, "HEAD") as response:
            return int(response.status)
    except urllib_error.HTTPError as error:
        return error.code
    except (OSError, http.client.HTTPException):
        return None


def ask(
    url: str, method: str = "GET", tls: ssl.SSLContext | None = None, headers: Mapping[str, str] | None = None
) -> http.client.HTTPResponse:
    """Answers a challenge with the registry's credentials, or with the anonymous token that public ones insist on."""
    try:
        return network.open_url(
            url, 5 if method == "HEAD" else 20, method, {"Accept": ", ".join(_MANIFESTS), **(headers or {})}, tls
        )
    except urllib_error.HTTPError as error:
        error.close()
        challenged = error.code == 401 and "authorization" not in map(str.lower, headers or {})
        if challenged and (answer := _answer(error.headers.get("WWW-Authenticate", ""), url, tls)):
            return ask(url, method, tls, {**(headers or {}), **answer})
        raise


def _answer(challenge: str, url: str, tls: ssl.SSLContext | None) -> dict[str, str]:
    fields, own = dict(re.findall(r'(\w+)="([^"]*)"', challenge)), network.authorization(url)
    realm = fields.pop("realm", "")
    if challenge.lower().startswith("basic") or not realm.startswith(("http://", "https://")):
        return own
    try:
        with network.open_url(f"{realm}?{urlencode(fields)}", 5, headers=own, context=tls) as response:
            answer = json.loads(response.read(2**16))
    except (OSError, ValueError, http.client.HTTPException):
        return {}
    token = answer.get("token") or answer.get("access_token") if isinstance(answer, dict) else None
    return {"Authorization": f"Bearer {token}"} if token else {}
