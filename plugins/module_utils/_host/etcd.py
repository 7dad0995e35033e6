"""Private to slipway.kube. Talks to this host's etcd member through its JSON gateway, so no etcdctl is needed."""

from __future__ import annotations

import base64
import contextlib
import glob
import hashlib
import http.client
import json
import os
import ssl
from collections import defaultdict
from typing import Any
from urllib.parse import urlsplit

from .._decide.errors import SlipwayError
from .control_plane import flag

_PKI = "/etc/kubernetes/pki/etcd"
KEPT_VERSIONS = 3


def _post(path: str) -> http.client.HTTPResponse:
    tls = ssl.create_default_context(cafile=f"{_PKI}/ca.crt")
    # Python 3.13's strict mode wants extensions that older kubeadm certificates lack.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    tls.load_cert_chain(f"{_PKI}/healthcheck-client.crt", f"{_PKI}/healthcheck-client.key")
    address = (flag("etcd", "advertise-client-urls") or "").split(",")[0].removeprefix("https://")
    connection = http.client.HTTPSConnection(address, context=tls, timeout=30)
    connection.request("POST", path, "{}")
    response = connection.getresponse()
    if response.status != 200:
        raise SlipwayError(
            f"etcd answered {path} with {response.status}: {response.read(300).decode(errors='replace')}"
        )
    return response


def members() -> list[dict[str, Any]]:
    return [
        {
            "name": member.get("name", ""),
            "addresses": [urlsplit(url).hostname for url in member["peerURLs"]],
            "learner": member.get("isLearner", False),
        }
        for member in json.load(_post("/v3/cluster/member/list"))["members"]
    ]


def snapshot(path: str) -> int:
    """Returns its size. It holds every Secret, so only root may read it."""
    folder, partial = os.path.dirname(path), f"{os.path.dirname(path)}/.partial"
    os.makedirs(folder, mode=0o700, exist_ok=True)
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            for message in map(json.loads, _post("/v3/maintenance/snapshot")):
                if "result" not in message:
                    raise SlipwayError(f"etcd broke off the snapshot: {message.get('error')}")
                file.write(base64.b64decode(message["result"].get("blob", "")))
            file.flush()
            os.fsync(file.fileno())
        verify(partial)
        os.replace(partial, path)
    except (ValueError, http.client.HTTPException) as error:
        raise SlipwayError(f"etcd's snapshot was cut short: {error}") from error
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(partial)
    _prune(folder)
    return os.path.getsize(path)


def _prune(folder: str) -> None:
    """Of the tries at one version, only the first is sure to predate every change."""
    tries = defaultdict(list)
    for path in sorted(glob.glob(f"{glob.escape(folder)}/etcd-*.db")):
        tries[path.rpartition("-before-")[2]].append(path)
    kept = {path for paths in list(tries.values())[-KEPT_VERSIONS:] for path in (paths[0], paths[-1])}
    for path in {path for paths in tries.values() for path in paths} - kept:
        os.unlink(path)


def verify(path: str) -> None:
    """etcd ends a snapshot with the SHA-256 of all that came before."""
    remaining, digest = os.path.getsize(path) - 32, hashlib.sha256()
    with open(path, "rb") as file:
        while remaining > 0:
            chunk = file.read(min(remaining, 2**20))
            digest.update(chunk)
            remaining -= len(chunk)
        if file.read() != digest.digest():
            raise SlipwayError("etcd's snapshot does not match its own checksum.")
