"""Private to slipway.kube. Learns who belongs to the cluster, from its Nodes and from etcd, and remembers it."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import random
import re
import ssl
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .rules import Peers

RECORD = "/var/lib/slipway/firewall.json"
_PKI, _KUBECONFIG = "/etc/kubernetes/pki", "/etc/kubernetes/kubelet.conf"
IDENTITY = "/var/lib/kubelet/pki/kubelet-client-current.pem"
# A watch on an API server whose host has died is only silent, so each is short.
_RESYNC_SECONDS, _WATCH_SECONDS = 300, 10


def load() -> Peers:
    if not os.path.exists(RECORD):
        return Peers()
    return Peers(**json.loads(Path(RECORD).read_bytes())["peers"])


def save(peers: Peers) -> None:
    """A host that boots while the API is away must still let in the members that would bring it back."""
    os.makedirs(os.path.dirname(RECORD), exist_ok=True)
    with open(f"{RECORD}.new", "w", encoding="utf-8") as file:
        json.dump({"format": 1, "peers": asdict(peers)}, file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(f"{RECORD}.new", RECORD)
    folder = os.open(os.path.dirname(RECORD), os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def addresses(texts: Iterable[str | None]) -> list[str]:
    """A node says its own address, so anything else is left out."""
    found = set()
    for text in filter(None, texts):
        with contextlib.suppress(ValueError):
            if "%" not in text and not (address := ip_address(text)).is_unspecified:
                found.add(str(address))
    return sorted(found)


def _connect(server: str, credentials: tuple[str, str, str], timeout: int) -> http.client.HTTPSConnection:
    authority, certificate, key = credentials
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(authority)
    context.load_cert_chain(certificate, key)
    return http.client.HTTPSConnection(server, context=context, timeout=timeout)


def _ask(connection: http.client.HTTPSConnection, request: str) -> http.client.HTTPResponse:
    method, path = request.split()
    connection.request(method, path, "{}" if method == "POST" else None)
    if (response := connection.getresponse()).status != 200:
        raise OSError(f"{connection.host}:{connection.port} answered {response.status} {response.reason}")
    return response


def etcd_members() -> list[str]:
    """The member on this host knows them without a quorum too, and whatever happened to their Nodes."""
    credentials = (f"{_PKI}/etcd/ca.crt", f"{_PKI}/etcd/healthcheck-client.crt", f"{_PKI}/etcd/healthcheck-client.key")
    own = re.findall(r"--advertise-client-urls=https://([^\s,\"']+)", _text("/etc/kubernetes/manifests/etcd.yaml"))
    etcd = _connect([*own, "127.0.0.1:2379"][0], credentials, 2)
    members = json.load(_ask(etcd, "POST /v3/cluster/member/list"))["members"]
    return addresses(urlsplit(url).hostname for member in members for url in member["peerURLs"])


def _text(path: str) -> str:
    return Path(path).read_text("utf-8", "replace")


def _server() -> str:
    return re.findall(r"server: *[\"']?https://([^\s\"']+)", _text(_KUBECONFIG))[0]


def follow_nodes() -> Iterator[list[str]]:
    """All their addresses, at once and after each event, until it is time to list them again."""
    credentials = f"{_PKI}/ca.crt", IDENTITY, IDENTITY
    listed = json.load(_ask(_connect(_server(), credentials, 60), "GET /api/v1/nodes"))
    known = {node["metadata"]["name"]: _internal_addresses(node) for node in listed["items"]}
    yield sorted(set().union(*known.values()))
    version = listed["metadata"]["resourceVersion"]
    connection = _connect(_server(), credentials, _WATCH_SECONDS + 5)
    for _watch in range(_RESYNC_SECONDS // _WATCH_SECONDS):
        query = f"watch=1&timeoutSeconds={_WATCH_SECONDS}&resourceVersion={version}"
        try:
            for event in map(json.loads, _ask(connection, f"GET /api/v1/nodes?{query}")):
                if event["type"] == "ERROR":
                    return
                node = event["object"]
                version = node["metadata"]["resourceVersion"]
                known[node["metadata"]["name"]] = [] if event["type"] == "DELETED" else _internal_addresses(node)
                yield sorted(set().union(*known.values()))
        except (OSError, ValueError, http.client.HTTPException):
            # Every node is in the same plight, and their lists would swamp an API that is only slow.
            connection.close()
            time.sleep(random.uniform(0.5, 3))
            connection = _connect(_server(), credentials, _WATCH_SECONDS + 5)


def _internal_addresses(node: Mapping[str, Any]) -> list[str]:
    entries = node.get("status", {}).get("addresses") or ()
    return addresses(entry["address"] for entry in entries if entry["type"] == "InternalIP")
