"""Private to slipway.kube. Follows the kubelet as it replaces static pods, and spares it its longest waits."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import re
import socket
import time
from collections.abc import Collection, Iterator
from urllib.parse import urlsplit

from ..._base.addresses import reachable
from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._system.commands import run
from ..._system.files import read_text
from ..._system.waiting import Hopeless
from ..observe import installation
from . import control_plane, manifests, probes

_HASH = "kubernetes.io/config.hash"
_FAILURES = (SlipwayError, OSError, ValueError, KeyError, http.client.HTTPException)
# The kubelet first tries a replaced static pod this long after it has read the manifest, or up to half as long again.
_BACKOFF = 10


class Hastener:
    """Call `poke` often while manifests change. If it fails, the kubelet only takes longer."""

    def __init__(self) -> None:
        self._mirrored: set[tuple[str, float]] = set()
        self._freed = 0.0

    def poke(self) -> None:
        for component in manifests.COMPONENTS:
            with contextlib.suppress(*_FAILURES):
                written = os.stat(manifests.path_of(component)).st_ctime
                age = time.time() - written
                if age > 120 or (component, written) in self._mirrored:
                    continue
                if component == "etcd" and not _etcd_listens():
                    # Only once, since each lost connection doubles the kubelet's pause before it watches again.
                    if written != self._freed and age > _BACKOFF and _is_deleting_etcds_mirror(written):
                        self._freed = written
                        _free_kubelet()
                    return
                # At first the kubelet has the old pod, and its mirror agrees.
                if not _nudge(component) and age > 2 * _BACKOFF:
                    self._mirrored.add((component, written))


def nudge_mirror_pods(components: Collection[str]) -> bool:
    """Whether they were all up to date."""
    with contextlib.suppress(*_FAILURES):
        return not sum(map(_nudge, components))
    return False


def _nudge(component: str) -> bool:
    """A change to an outdated mirror pod makes the kubelet look at the pod now, and not in up to 90 s."""
    wanted = control_plane.static_pods()[component]["metadata"]
    path = f"/api/v1/namespaces/kube-system/pods/{wanted['name']}"
    mirror = json.loads(control_plane.read_api(path))["metadata"]
    if mirror["annotations"][_HASH] == wanted["annotations"][_HASH]:
        return False
    # With the uid, the patch cannot land on the new mirror pod.
    patch = {"metadata": {"uid": mirror["uid"], "annotations": {"slipway.kube/nudge": str(time.time())}}}
    api = control_plane.connect("kube-apiserver")
    api.request("PATCH", path, json.dumps(patch), {"Content-Type": "application/merge-patch+json"})
    api.getresponse().read()
    return True


def _etcd_listens() -> bool:
    url = urlsplit((manifests.flag("etcd", "listen-client-urls") or "https://127.0.0.1:2379").split(",")[0])
    with (
        contextlib.suppress(ConnectionError),
        socket.create_connection((reachable(url.hostname or ""), url.port or 2379), timeout=1),
    ):
        return True
    return False


def _is_deleting_etcds_mirror(since: float) -> bool:
    log = run(["journalctl", "--unit=kubelet", "--output=cat", f"--since=@{since:.0f}"]).stdout
    return bool(re.search(r"Trying to delete pod.*kube-system/etcd-", log))


def _free_kubelet() -> None:
    """It deletes etcd's mirror pod before it starts etcd, and an API server without etcd keeps it waiting for 34 s.

    So this closes its connection. It opens another at once, and deletes the mirror pod later.
    """
    server = re.search(r"server: (\S+)", read_text("/etc/kubernetes/kubelet.conf") or "")
    theirs = ["state", "established", "dport", "=", f":{urlsplit(server[1] if server else '').port or 443}"]
    for line in run(["ss", "-Htnp", *theirs]).stdout.splitlines():
        if '(("kubelet",' in line:
            run(["ss", "-Kt", *theirs, "sport", "=", f":{line.split()[2].rpartition(':')[2]}"])


class Replacement:
    """Notes some components' pods before their manifests change, to tell the new pods from them.

    Only a caller that knows the new pods by their version can do without the kubelet's verdict.
    """

    def __init__(self, components: Collection[str], awaits_kubelet: bool = True) -> None:
        self._awaits_kubelet = awaits_kubelet
        self._components, self._began, self._hastener = components, time.monotonic(), Hastener()
        self._old_hashes = _hashes()
        self._old_logs = {name: container_logs(name) for name in components}
        self._starts: dict[str, set[str]] = {name: set() for name in components}

    def faults(self) -> Iterator[str]:
        self._hastener.poke()
        for name in self._components:
            self._starts[name] |= container_logs(name) - self._old_logs[name]
            if len(self._starts[name]) > 2 and control_plane.ask(name)["error"]:
                raise Hopeless(f"{name} keeps crashing.{control_plane.log_of(name)}")
        # The kubelet reads its manifests every 20 s at the latest. A pod that it keeps after that has not changed.
        if time.monotonic() - self._began < 25:
            hashes = _hashes()
            stale = (name for name in self._components if hashes.get(name) in (None, self._old_hashes.get(name)))
            yield from (f"{name} has not been replaced." for name in stale)
        pods = {} if self._awaits_kubelet else _pods()
        probed = bool(self._components) and all(probes.suffice_for(pods.get(name)) for name in self._components)
        yield from control_plane.faults(None, new_kubelet=not probed)
        yield from (fault for name in self._components if probed for fault in probes.faults(pods[name]))


def _pods() -> dict[str, Json]:
    with contextlib.suppress(*_FAILURES):
        return control_plane.static_pods()
    return {}


def _hashes() -> dict[str, str]:
    return {name: pod["metadata"]["annotations"].get(_HASH) for name, pod in _pods().items()}


def container_logs(component: str) -> set[str]:
    """One for each start of its container."""
    return set(installation.pod_logs(f"kube-system_{component}-*/{component}/*.log"))
