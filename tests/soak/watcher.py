"""watcher.py FOLDER: in the lab's network, looks at the cluster and writes to it, about once a second.

It reads the fault of the moment from FOLDER/state.json, and appends to `breaches`, `written` and `looks` there.
"""

from __future__ import annotations

import contextlib
import http.client
import itertools
import json
import socket
import ssl
import sys
import tempfile
import time
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import rules
import yaml

sys.path.append(str(Path(__file__).parents[1] / "lab"))

from slipway_lab import disk, topology

_SILENCE = (OSError, ValueError, KeyError, http.client.HTTPException)


class Watcher:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._addresses = {host.name: host.address for host in topology.load() if topology.CONTROL_PLANE in host.groups}
        self._voters: list[str] = []
        while not self._read_credentials():
            time.sleep(1)

    def _read_credentials(self) -> bool:
        """The newest, since a rotation ends the old ones."""
        with contextlib.suppress(*_SILENCE):
            folders = [disk.etc_of(topology.find(name)) / "kubernetes" for name in self._addresses]
            present = (folder for folder in folders if (folder / "admin.conf").exists())
            self._api, self._etcd = _credentials(max(present, key=lambda each: (each / "admin.conf").stat().st_mtime))
            return True
        return False

    def _ask(self, host: str, port: int, path: str, body: Any = None) -> Any:
        """None if it gives no good answer."""
        tls = self._etcd if port == 2379 else self._api
        connection = http.client.HTTPSConnection(self._addresses[host], port, context=tls, timeout=2)
        with contextlib.suppress(*_SILENCE), contextlib.closing(connection):
            text = None if body is None else json.dumps(body)
            connection.request("GET" if body is None else "POST", path, text, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return json.load(response) if response.status < 300 else None
        return None

    def _listens(self, host: str, port: int = 2379) -> bool:
        with contextlib.suppress(OSError), socket.create_connection((self._addresses[host], port), timeout=1):
            return True
        return False

    def look(self, number: int) -> rules.Look:
        with ThreadPoolExecutor() as pool:
            versions = pool.map(partial(self._ask, port=6443, path="/version"), self._addresses)
            up = dict(zip(self._addresses, pool.map(self._listens, self._addresses)))
        servers = {name: rules.behaves_as(seen) for name, seen in zip(self._addresses, versions) if seen}
        for name in filter(up.get, up):
            if listed := self._ask(name, 2379, "/v3/cluster/member/list", {"linearizable": True}):
                members = (each for each in listed["members"] if not each.get("isLearner"))
                self._voters = [each["name"] for each in members if "name" in each]
                break
        look = rules.Look({name: up[name] for name in self._voters}, servers)
        for name in servers:
            nodes = self._ask(name, 6443, "/api/v1/nodes")
            if pods := nodes and self._ask(name, 6443, "/api/v1/namespaces/default/pods?labelSelector=app=web"):
                look.nodes, look.pods = ({i["metadata"]["name"]: i for i in each["items"]} for each in (nodes, pods))
                if self._ask(name, 6443, "/api/v1/namespaces/default/configmaps", {"metadata": {"name": f"w{number}"}}):
                    self._note("written", f"w{number}")
                break
        return look

    def _note(self, file: str, line: str) -> None:
        with (self._folder / file).open("a") as stream:
            print(line, file=stream)

    def watch(self) -> None:
        last, last_read = rules.Look(), rules.Look()
        minors: dict[str, int] = {}
        # So that a later watcher of the same cluster writes under new names.
        for number in itertools.count(int(time.time())):
            self._read_credentials()
            now, state = self.look(number), json.loads((self._folder / "state.json").read_text())
            found = [*rules.quorum(last, now, state["victim"], time.time() - state["since"]), *rules.skew(now)]
            found += rules.hops(minors, now)
            minors.update(now.servers)
            if now.nodes is not None:
                victims = (state["victim"], state["ill"])
                found += rules.availability(last_read, now, state["floors"], victims)
                found += rules.budget(last_read, now, state["least_pods"], victims)
                found += rules.evictions(last_read, now, victims)
                last_read = now
            for breach in found:
                self._note("breaches", f"{time.strftime('%X')} {breach}")
            down = [name for name, up in now.voters.items() if not up]
            self._note(
                "looks", f"{time.strftime('%X')} voters={len(now.voters)} down={down} api={now.nodes is not None}"
            )
            last = now
            time.sleep(1)


def _credentials(folder: Path) -> tuple[ssl.SSLContext, ssl.SSLContext]:
    api, etcd = (ssl.create_default_context(cafile=folder / f"pki/{name}.crt") for name in ("ca", "etcd/ca"))
    user = yaml.safe_load((folder / "admin.conf").read_text())["users"][0]["user"]
    with tempfile.NamedTemporaryFile() as file:
        file.write(b64decode(user["client-certificate-data"]) + b64decode(user["client-key-data"]))
        file.flush()
        api.load_cert_chain(file.name)
    etcd.load_cert_chain(folder / "pki/etcd/healthcheck-client.crt", folder / "pki/etcd/healthcheck-client.key")
    return api, etcd


if __name__ == "__main__":
    Watcher(Path(sys.argv[1])).watch()
