"""Private to slipway.kube. Asks registries whether they have an image, without pulling it."""

from __future__ import annotations

import http.client
import json
import re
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
        root = url if urlsplit(url).path.endswith("/v2") else f"{url}/v2"
        answers.add(_status(f"{root}/{repository}/manifests/{tag}?{urlencode({'ns': registry})}"))
        if not answers <= {404, None}:
            return False
    return 404 in answers


def _status(url: str, token: str | None = None) -> int | None:
    """None if nothing answers."""
    asking = request.Request(url, method="HEAD", headers={"Accept": ", ".join(_MANIFESTS)})
    if token:
        asking.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        with request.build_opener().open(asking, timeout=5) as response:
            return int(response.status)
    except urllib_error.HTTPError as error:
        error.close()
        if error.code == 401 and not token and (token := _anonymous_token(error.headers.get("WWW-Authenticate", ""))):
            return _status(url, token)
        return error.code
    except (OSError, http.client.HTTPException):
        return None


def _anonymous_token(challenge: str) -> str | None:
    fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
    realm = fields.pop("realm", "")
    if not realm.startswith(("http://", "https://")):
        return None
    try:
        with request.build_opener().open(f"{realm}?{urlencode(fields)}", timeout=5) as response:
            answer = json.loads(response.read(2**16))
    except (OSError, ValueError, http.client.HTTPException):
        return None
    return answer.get("token") or answer.get("access_token") if isinstance(answer, dict) else None
