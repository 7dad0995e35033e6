"""Private to slipway.kube. Moves this host's etcd member from its service into a static pod.

It stays the same member, on the same data, at the same address and under the same CA:

1. Note the service's settings, which is the sign that the move has begun.
2. Have kubeadm make the member's certificates.
3. Write the pod, and stop the service. The pod cannot start before that, so a kill in between takes nothing away.
4. Wait until the member serves again, or else go back to the service.
5. Point the API server at it.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.adoption import HOSTS_OWN, SHARED, EtcdService
from ..._model.places import ADOPTION
from ..._osc.unit_rules import FOLDER
from ..._system.files import (
    link_atomically,
    locked,
    read_record,
    remove,
    sync_filesystems,
    write_atomically,
    write_record,
)
from ..._system.waiting import await_none
from .. import systemd
from ..control_plane import control_plane, etcd, manifests
from ..install import images
from ..kubeadm import kubeadm, settings_change, settings_files
from ..os import cri
from . import etcd_service, services
from .takeover import LOCK

_CERTIFICATES = ("etcd-server", "etcd-peer", "etcd-healthcheck-client", "apiserver-etcd-client")


def fetch(version: str, documents: Sequence[Json]) -> bool:
    image = next(name for name in kubeadm.images(version, documents) if "etcd" in name.rpartition("/")[2])
    running = etcd.state_of(etcd.serving())["version"]
    old, new = (tuple(map(int, re.findall(r"\d+", text)[:3])) for text in (running, image.rpartition(":")[2]))
    if new[:2] != old[:2] and not (new[:2] == (3, 6) and (3, 5, 20) <= old < (3, 6)):
        raise SlipwayError(f"etcd {running} cannot be replaced by {image}. Bring the service to that minor first.")
    if lacking := images.absent([image]):
        cri.pull(image, 600)
    return bool(lacking)


def move(version: str, documents: Sequence[Json], timeout: float) -> bool:
    with locked(LOCK):
        if not (service := etcd_service.find()):
            raise SlipwayError(f"{etcd_service.UNIT} no longer runs. Start it, and run this again.")
        if not os.path.isdir(f"{service['flags']['data-dir']}/member/wal"):
            raise SlipwayError(f"{service['flags']['data-dir']} does not hold the member's data.")
        write_record(ADOPTION, {**read_record(ADOPTION), "etcd_service": service})
        if os.path.realpath(f"{FOLDER}/{etcd_service.UNIT}") == os.devnull:
            return _point_api_server(version, documents, timeout)
        try:
            if not _pod_serves():
                _certify(service, version, documents)
                _replace_service(version, documents, timeout)
        except SlipwayError as error:
            raise SlipwayError(f"{error}\n{_go_back()}") from None
        kubeadm.record_manifests([manifests.path_of("etcd")])
        _retire_service()
        _point_api_server(version, documents, timeout)
    return True


def _certify(service: EtcdService, version: str, documents: Sequence[Json]) -> None:
    folder = f"{manifests.certificate_folder()}/etcd"
    write_atomically(f"{folder}/ca.crt", Path(service["flags"]["trusted-ca-file"]).read_bytes(), 0o644)
    write_atomically(f"{folder}/ca.key", Path(service["ca_key"] or "").read_bytes(), 0o600)
    for name in _CERTIFICATES:
        kubeadm.ask(version, ["init", "phase", "certs", name], documents)
    sync_filesystems(folder)


def _replace_service(version: str, documents: Sequence[Json], timeout: float) -> None:
    pod = kubeadm.rehearse(version, ["etcd", "local"], documents)["etcd.yaml"].decode()
    # Should it find no data, it then fails, and does not found a cluster of its own.
    pod = re.sub(r"(?m)^( +- )--initial-cluster=.*\n", r"\g<0>\1--initial-cluster-state=existing\n", pod)
    write_atomically(manifests.path_of("etcd"), pod.encode(), 0o600)
    systemd.systemctl("disable", "--now", etcd_service.UNIT)

    def faults() -> Iterator[str]:
        if error := control_plane.ask("etcd")["error"]:
            yield f"{error}{control_plane.log_of('etcd')}"

    await_none(faults, timeout, "etcd's static pod does not serve", steady=3)


def _pod_serves() -> bool:
    stopped = systemd.systemctl("is-active", etcd_service.UNIT, check=False).returncode
    return bool(manifests.text_of("etcd") and stopped and not control_plane.ask("etcd")["error"])


def _go_back() -> str:
    """Says what is left."""
    systemd.systemctl("enable", etcd_service.UNIT)
    if pod := manifests.text_of("etcd"):
        remove(manifests.path_of("etcd"))
        await_none(lambda: ["Its pod runs on."] * ("etcd" in control_plane.static_pods()), 120, "etcd does not stop")
    if systemd.systemctl("start", etcd_service.UNIT, check=False).returncode and pod:
        # A newer etcd may have raised the data's version.
        write_atomically(manifests.path_of("etcd"), pod.encode(), 0o600)
        systemd.systemctl("disable", "--now", etcd_service.UNIT)
        return f"{etcd_service.UNIT} does not start either, so the static pod stays. Once it serves, run this again."
    # It is the sign of a member in a static pod.
    for name in ("peer.crt", "peer.key"):
        remove(f"{manifests.certificate_folder()}/etcd/{name}")
    write_record(ADOPTION, {key: value for key, value in read_record(ADOPTION).items() if key != "etcd_service"})
    return f"The member is back in {etcd_service.UNIT}."


def _retire_service() -> None:
    """Masked, since whatever starts it would fight the pod for the data."""
    services.keep_copy(path := f"{FOLDER}/{etcd_service.UNIT}")
    link_atomically(path, os.devnull)
    systemd.systemctl("daemon-reload")


def _point_api_server(version: str, documents: Sequence[Json], timeout: float) -> bool:
    folder = documents[0].get("patches", {}).get("directory") or "/nonexistent"
    for mark in (HOSTS_OWN, SHARED):
        for patch in glob.glob(f"{glob.escape(folder)}/kube-apiserver{mark}-etcd-*file+*"):
            remove(patch)
    path = manifests.path_of("kube-apiserver")
    pod = settings_files.static_pods(version, documents)[path]
    if due := pod != manifests.text_of("kube-apiserver") or bool(settings_change.unfinished()):
        settings_change.change({path: pod.encode()}, timeout)
    return due
