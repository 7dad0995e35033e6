"""A real etcd and kube-apiserver on loopback, from the lab's download cache. It may run beside the lab.

Nothing else runs: no kubelet, scheduler or controller manager. So the tests write every status, and nothing collects
the objects whose owner is gone.
"""

from __future__ import annotations

import base64
import contextlib
import itertools
import json
import os
import secrets
import socket
import ssl
import subprocess
import sys
import tarfile
import tempfile
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from lab_client import LAB, eventually

sys.path.append(str(Path(LAB).parent))

from slipway_lab import cache, debian

Json = dict[str, Any]
_AUDIT = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "Metadata", "users": ["admin"], "omitStages": ["RequestReceived"]}],
}


class Refused(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(f"{status}: {text}")
        self.status = status


def definition(api_version: str, kind: str, namespaced: bool = True, plural: str | None = None) -> Json:
    """The kind's own CRD if the folder SLIPWAY_TEST_CRDS has it, as GROUP_PLURAL.yaml. Or else one without a schema."""
    group, version = api_version.split("/")
    plural = plural or kind.lower() + ("es" if kind.endswith("s") else "s")
    if (folder := os.environ.get("SLIPWAY_TEST_CRDS")) and (path := Path(folder, f"{group}_{plural}.yaml")).exists():
        return yaml.load(path.read_text(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced" if namespaced else "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [served],
        },
    }


class ApiServer:
    """An administrator's client, in raw JSON. Threads may share it."""

    def __init__(self, url: str, store: str, token: str, folder: Path) -> None:
        self.url, self.kubeconfig, self.authority = url, folder / "kubeconfig", folder / "apiserver.crt"
        self._store, self._token, self._audit = store, token, folder / "audit.log"
        self._opener: urllib.request.OpenerDirector | None = None

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Any:
        deadline = time.monotonic() + 30
        while True:
            try:
                return self._send(method, path, body, content_type)
            except Refused as error:
                # A kind that was just defined is refused until its cache has filled.
                if "storage is (re)initializing" not in str(error) or time.monotonic() > deadline:
                    raise
            time.sleep(0.1)

    def _send(self, method: str, path: str, body: Any, content_type: str) -> Any:
        if self._opener is None:
            tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.authority))
            self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        data = None if body is None else json.dumps(body).encode()
        try:
            with self._opener.open(
                urllib.request.Request(self.url + path, data, headers, method=method), None, 30
            ) as f:
                return json.load(f) if f.headers.get_content_type() == "application/json" else f.read()
        except urllib.error.HTTPError as error:
            with error:
                raise Refused(error.code, error.read().decode()) from None

    def get(self, path: str) -> Json:
        return self.request("GET", path)

    def find(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except Refused as error:
            if error.status != 404:
                raise
            return None

    def items(self, path: str) -> list[Json]:
        """Empty too if the kind is not served."""
        return (self.find(path) or {}).get("items", [])

    def path(self, document: Json) -> str:
        version, metadata = document["apiVersion"], document["metadata"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        resource = self._resource(root, document["kind"])
        if resource is None:
            raise LookupError(f"{version} has no kind {document['kind']}")
        scope = f"/namespaces/{metadata.get('namespace', 'default')}" if resource["namespaced"] else ""
        return f"{root}{scope}/{resource['name']}/{metadata['name']}"

    def apply(self, document: Json, status: Json | None = None) -> Json:
        """On the server's side. The status is merged in afterwards."""
        path = self.path(document)
        stored = self.request("PATCH", f"{path}?fieldManager=test&force=true", document, "application/apply-patch+yaml")
        return self.patch(f"{path}/status", {"status": status}) if status else stored

    def patch(self, path: str, changes: Json) -> Json:
        """A merge patch. For a status, end the path in /status."""
        return self.request("PATCH", path, changes, "application/merge-patch+json")

    def delete(self, path: str, grace: int | None = None) -> None:
        """A pod that has a node goes only with a grace of 0, since no kubelet confirms its end."""
        self.request("DELETE", path, None if grace is None else {"gracePeriodSeconds": grace})

    def define(self, api_version: str, kind: str, namespaced: bool = True, plural: str | None = None) -> None:
        """Installs what `definition` gives, and waits until it is served."""
        self.apply(definition(api_version, kind, namespaced, plural))
        eventually(lambda: self._resource(f"/apis/{api_version}", kind), 30)

    def load(self, documents: Iterable[Json]) -> None:
        """Straight into etcd, status and all, which is many times faster than through the API. Nothing is validated."""
        opener, pending = urllib.request.build_opener(urllib.request.ProxyHandler({})), iter(documents)
        while batch := list(itertools.islice(pending, 128)):
            puts = [{"requestPut": {"key": _encode(_key(each)), "value": _encode(_stored(each))}} for each in batch]
            opener.open(f"{self._store}/v3/kv/txn", json.dumps({"success": puts}).encode(), 120).close()

    def requests_seen(self) -> int:
        """With this client's token, so far."""
        return len(self._audit.read_bytes().splitlines())

    def _resource(self, root: str, kind: str) -> Json | None:
        resources = (self.find(root) or {}).get("resources", [])
        return next((each for each in resources if each["kind"] == kind and "/" not in each["name"]), None)


def _fill_cache(version: str) -> None:
    if not all(cache.piece(name).exists() for name in (cache.PACKAGES, cache.kubernetes(version))):
        subprocess.run([LAB, "prepare"], check=True)


def kubectl_binary(version: str = cache.KUBERNETES_VERSIONS[-1]) -> Path:
    _fill_cache(version)
    return cache.piece(cache.kubernetes(version)) / f"site/kubernetes/v{version}/bin/linux/amd64/kubectl"


@contextlib.contextmanager
def api_server(version: str = cache.KUBERNETES_VERSIONS[-1]) -> Iterator[ApiServer]:
    _fill_cache(version)
    with tempfile.TemporaryDirectory(prefix="api-server-") as name, contextlib.ExitStack() as running:
        folder, token = Path(name), secrets.token_hex(16)
        clients, peers, port = _free_ports(3)
        store, url = f"http://127.0.0.1:{clients}", f"https://127.0.0.1:{port}"
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        (folder / "audit.json").write_text(json.dumps(_AUDIT))
        subprocess.run(["openssl", "ecparam", "-name", "prime256v1", "-genkey", "-out", folder / "key"], check=True)
        etcd = [
            *debian.with_host_libraries(debian.tree() / "usr/bin/etcd"),
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls=http://127.0.0.1:{peers}",
            "--unsafe-no-fsync",
        ]
        apiserver: list[str | Path] = [
            _unpack_apiserver(version, folder),
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            # Without these two it looks for a default route.
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--cert-dir={folder}",
            f"--token-auth-file={folder}/tokens.csv",
            "--authorization-mode=RBAC",
            f"--audit-policy-file={folder}/audit.json",
            f"--audit-log-path={folder}/audit.log",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={folder}/key",
            f"--service-account-signing-key-file={folder}/key",
            "--service-cluster-ip-range=10.96.0.0/24",
            # Each waits for a controller: to make the service accounts, and to lift the taint of a new Node.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        ]
        processes = [running.enter_context(_process(argv, folder / "log")) for argv in (etcd, apiserver)]
        api = ApiServer(url, store, token, folder)
        deadline = time.monotonic() + 120
        while not _is_ready(api):
            if time.monotonic() > deadline or any(process.poll() is not None for process in processes):
                raise RuntimeError(f"The API server did not start:\n{(folder / 'log').read_text()[-4000:]}")
            time.sleep(0.2)
        _write_kubeconfig(api.kubeconfig, url, token, api.authority)
        yield api


def _key(document: Json) -> str:
    kind, metadata = document["kind"].lower(), document["metadata"]
    folder = "minions" if kind == "node" else f"{kind}s/{metadata['namespace']}"
    return f"/registry/{folder}/{metadata['name']}"


def _stored(document: Json) -> str:
    given = {"uid": str(uuid.uuid4()), "creationTimestamp": "2026-01-01T00:00:00Z", **document["metadata"]}
    return json.dumps({**document, "metadata": given})


def _encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _each in range(count)]


def _unpack_apiserver(version: str, folder: Path) -> Path:
    """The cache has it only as the top layer of its image."""
    store = cache.piece(cache.kubernetes(version)) / "images"
    images = json.loads((store / "index.json").read_text())
    digest = next(digest for name, digest in images.items() if "/kube-apiserver:" in name)
    layer = json.loads((store / digest.removeprefix("sha256:")).read_text())["layers"][-1]["digest"]
    with tarfile.open(store / layer.removeprefix("sha256:")) as archive:
        archive.extract("usr/local/bin/kube-apiserver", folder, filter="data")
    return folder / "usr/local/bin/kube-apiserver"


@contextlib.contextmanager
def _process(argv: Sequence[str | Path], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("ab") as output:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _write_kubeconfig(path: Path, url: str, token: str, authority: Path) -> None:
    encoded = base64.b64encode(authority.read_bytes()).decode()
    content = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority-data": encoded}}],
        "users": [{"name": "admin", "user": {"token": token}}],
    }
    path.write_text(json.dumps(content))


def _is_ready(api: ApiServer) -> bool:
    try:
        api.get("/readyz")
        api.get("/api/v1/namespaces/default")
    except (OSError, Refused):
        return False
    return True
