"""Private to slipway.kube. Talks to etcd through its JSON gateway, so no etcdctl is needed."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import http.client
import json
import os
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.facts import EtcdMember, EtcdState
from . import manifests
from .manifests import flag

# A linearizable read of it passes only within a quorum. Unlike /health, it passes under an alarm.
PROBE = {"key": base64.b64encode(b"health").decode()}


def endpoints() -> list[str]:
    """This host's member, or the external ones."""
    if manifests.text_of("etcd"):
        return (flag("etcd", "advertise-client-urls") or "").split(",")[:1]
    return (flag("kube-apiserver", "etcd-servers") or "").split(",")


def tls() -> ssl.SSLContext:
    if authority := flag("etcd", "trusted-ca-file"):
        certificate, key = (f"{os.path.dirname(authority)}/healthcheck-client.{end}" for end in ("crt", "key"))
    else:
        authority, certificate, key = (
            flag("kube-apiserver", f"etcd-{name}file") or "" for name in ("ca", "cert", "key")
        )
    context = ssl.create_default_context(cafile=authority or None)
    # Python 3.13's strict mode wants extensions that older kubeadm certificates lack.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if certificate:
        context.load_cert_chain(certificate, key)
    return context


def connect(url: str, timeout: float = 5) -> http.client.HTTPConnection:
    scheme, _separator, address = url.rstrip("/").partition("://")
    if scheme == "http":
        return http.client.HTTPConnection(address, timeout=timeout)
    return http.client.HTTPSConnection(address, context=tls(), timeout=timeout)


def _post(url: str, path: str, body: Json | None = None, timeout: float = 30) -> http.client.HTTPResponse:
    connection = connect(url, timeout)
    connection.request("POST", f"/v3/{path}", json.dumps(body or {}))
    response = connection.getresponse()
    if response.status != 200:
        raise SlipwayError(
            f"etcd at {url} answered {path} with {response.status}: {response.read(300).decode(errors='replace')}"
        )
    return response


def ask(url: str, path: str, body: Json | None = None, timeout: float = 5) -> Json:
    try:
        return json.load(_post(url, path, body, timeout))
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise SlipwayError(f"etcd at {url} does not answer: {error}.") from error


def state_of(url: str) -> EtcdState:
    seen: EtcdState = {"url": url, "error": ""}
    try:
        status = ask(url, "maintenance/status")
        seen |= EtcdState(
            id=status["header"]["member_id"],
            revision=int(status["header"].get("revision", 0)),
            leader=status.get("leader") == status["header"]["member_id"],
            version=status["version"],
            size=int(status.get("dbSize", 0)),
            in_use=int(status.get("dbSizeInUse", 0)),
            alarms=sorted({text.split("alarm:")[1].strip() for text in status.get("errors", ()) if "alarm:" in text}),
        )
        ask(url, "kv/range", PROBE)
    except SlipwayError as error:
        seen["error"] = str(error)
    return seen


def states(urls: list[str] | None = None) -> list[EtcdState]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(state_of, urls or endpoints()))


def serving() -> str:
    found = states()
    for state in found:
        if not state["error"]:
            return state["url"]
    raise SlipwayError(" ".join(state["error"] for state in found))


def external_version() -> str:
    """An error unless etcd serves this host, and any member that runs on it is well."""
    found = states()
    for state in found:
        if state["error"] and (all(each["error"] for each in found) or _is_here(state["url"])):
            raise SlipwayError(state["error"])
        if state.get("alarms"):
            raise SlipwayError(f"etcd has the alarm {', '.join(state['alarms'])}.")
    return next(state["version"] for state in found if not state["error"])


def _is_here(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with contextlib.suppress(OSError), socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return True
    return False


def members(url: str) -> list[EtcdMember]:
    return [
        {
            "id": member["ID"],
            "name": member.get("name", ""),
            "addresses": [urlsplit(peer).hostname or "" for peer in member["peerURLs"]],
            "url": (member.get("clientURLs") or [""])[0],
            "learner": member.get("isLearner", False),
        }
        for member in ask(url, "cluster/member/list", timeout=30)["members"]
    ]


def snapshot(path: str) -> None:
    """It holds every Secret, so the path should be one of `_scratch`."""
    try:
        with open(path, "wb") as file:
            for message in map(json.loads, _post(serving(), "maintenance/snapshot")):
                if "result" not in message:
                    raise SlipwayError(f"etcd broke off the snapshot: {message.get('error')}")
                file.write(base64.b64decode(message["result"].get("blob", "")))
    except (ValueError, http.client.HTTPException) as error:
        raise SlipwayError(f"etcd's snapshot was cut short: {error}") from error
    verify(path)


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
