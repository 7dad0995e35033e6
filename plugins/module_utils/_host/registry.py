"""Private to slipway.kube. Talks to image registries, without containerd."""

from __future__ import annotations

import http.client
import json
import re
import ssl
from collections.abc import Mapping, Sequence
from urllib import error as urllib_error
from urllib import request
from urllib.parse import urlencode, urlsplit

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
    """Takes the anonymous token that public registries insist on. No header follows a redirect to their storage."""
    asking = request.Request(url, method=method, headers={"Accept": ", ".join(_MANIFESTS)})
    for name, value in (headers or {}).items():
        asking.add_unredirected_header(name, value)
    opener = request.build_opener(request.HTTPSHandler(context=tls))
    try:
        return opener.open(asking, timeout=5 if method == "HEAD" else 20)
    except urllib_error.HTTPError as error:
        error.close()
        challenged = error.code == 401 and not asking.has_header("Authorization")
        if challenged and (token := _anonymous_token(error.headers.get("WWW-Authenticate", ""), opener)):
            return ask(url, method, tls, {**(headers or {}), "Authorization": f"Bearer {token}"})
        raise


def _anonymous_token(challenge: str, opener: request.OpenerDirector) -> str | None:
    fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
    realm = fields.pop("realm", "")
    if not realm.startswith(("http://", "https://")):
        return None
    try:
        with opener.open(f"{realm}?{urlencode(fields)}", timeout=5) as response:
            answer = json.loads(response.read(2**16))
    except (OSError, ValueError, http.client.HTTPException):
        return None
    return answer.get("token") or answer.get("access_token") if isinstance(answer, dict) else None
