"""Private to slipway.kube. Reads when a host's certificates expire, and renews them, also once they have."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator, Mapping
from typing import cast

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.facts import Certificates, Renewal
from ..._model.rotation import CAS
from ..._nodespec.kubeadm_config import for_upload
from ..._system.files import (
    link_atomically,
    read_record,
    read_text,
    remove,
    sync_filesystems,
    write_atomically,
    write_record,
)
from ..._system.tls import embedded_credentials
from ..._system.waiting import await_none
from .. import certificates, kubeconfigs, node_api, systemd
from ..kubeadm import kubeadm
from ..observe import installation
from . import component_restart, control_plane, manifests

RECORD = "/var/lib/slipway/renewed.json"
_SIGNED = ("apiserver", "apiserver-kubelet-client", "front-proxy-client")
_SIGNED_FOR_ETCD = ("apiserver-etcd-client", "etcd/server", "etcd/peer", "etcd/healthcheck-client")
KUBECONFIGS = ("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf")


def _ends() -> Iterator[tuple[str, str]]:
    yield "kubelet", node_api.identity()
    if manifests.text_of("kube-apiserver"):
        own_etcd = _SIGNED_FOR_ETCD if manifests.text_of("etcd") else ()
        for name in (*CAS, *_SIGNED, *own_etcd):
            yield name, read_text(f"{manifests.certificate_folder()}/{name}.crt") or ""
        yield from ((name, kubeconfigs.credentials(f"/etc/kubernetes/{name}").certificate) for name in KUBECONFIGS)


def observe() -> Certificates:
    ends = {}
    for name, pem in _ends():
        with contextlib.suppress(IndexError, ValueError):
            ends[name] = certificates.expiry(certificates.parse(pem))
    return {
        "expiries": {name: end for name, end in ends.items() if name not in CAS},
        "ca_expiries": {name: end for name, end in ends.items() if name in CAS},
        "can_sign": os.path.exists(f"{manifests.certificate_folder()}/ca.key"),
        "renewal": cast(Renewal, read_record(RECORD)),
    }


def _documents(stored: Mapping[str, str]) -> list[Json]:
    """With these kubeadm needs no API. It takes the names from the old certificates."""
    address = manifests.flag("kube-apiserver", "advertise-address") or ""
    init, cluster = for_upload(installation.version_of("kubeadm") or "", address)
    return [
        {**init, "nodeRegistration": {"criSocket": installation.runtime_socket()}},
        {**cluster, "certificatesDir": manifests.certificate_folder(), **stored},
    ]


def reissue(stored: Mapping[str, str]) -> None:
    """All but the kubelet's."""
    documents = _documents(stored)
    for name in observe()["expiries"].keys() - {"kubelet"}:
        kubeadm.ask(None, ["certs", "renew", name.replace("/", "-")], documents)
    sync_filesystems(manifests.certificate_folder(), "/etc/kubernetes")


def reissued_files() -> list[str]:
    pairs = (
        f"{manifests.certificate_folder()}/{name}.{end}"
        for name in (*_SIGNED, *_SIGNED_FOR_ETCD)
        for end in ("crt", "key")
    )
    return [*pairs, *(f"/etc/kubernetes/{name}" for name in KUBECONFIGS)]


def sign_again(stored: Mapping[str, str], kubelet: bool, urgent: bool) -> bool:
    """Only the files. A rerun finds them valid, so the record tells it what must still restart."""
    write_record(RECORD, {"urgent": urgent, "kubelet": kubelet})
    reissue(stored)
    if kubelet:
        words = ["kubeconfig", "user", "--org=system:nodes", f"--client-name=system:node:{node_api.node_name()}"]
        signed = kubeadm.ask(None, words, _documents(stored))[0]
        adopt_identity(signed)
    return True


def adopt_identity(kubeconfig: str) -> None:
    """Makes its certificate the kubelet's current one, which the kubelet then rotates."""
    _authority, certificate, key = embedded_credentials(kubeconfig, "kubeadm's kubeconfig")
    folder = installation.kubelet_flag("cert-dir") or os.path.dirname(node_api.IDENTITY)
    dated, current = (
        f"{folder}/kubelet-client-{time.strftime('%Y-%m-%d-%H-%M-%S')}.pem",
        f"{folder}/kubelet-client-current.pem",
    )
    write_atomically(dated, (certificate + key).encode(), 0o600)
    link_atomically(current, dated)
    text = re.sub(
        r"(client-(?:certificate|key))(?:-data)?: \S+", rf"\1: {current}", read_text(kubeconfigs.KUBELET) or ""
    )
    write_atomically(kubeconfigs.KUBELET, text.encode(), 0o600)


def restart(kubelet: bool, urgent: bool, timeout: float) -> bool:
    """etcd reads its files for each connection, so it runs on. `urgent` means that the old ones had ended."""
    if urgent or kubelet:
        control_plane.terminate(manifests.COMPONENTS[1:], patience=0 if urgent else 30)
        # It also forgets how long it meant to wait before it starts a crashed component again.
        systemd.systemctl("restart", "kubelet.service")
    else:
        for component in manifests.COMPONENTS[1:]:
            component_restart.restart(component, timeout, verify=True)
    return True


def confirm(timeout: float) -> bool:
    control_plane.await_healthy(None, timeout, new_kubelet=False)
    await_none(control_plane.certificate_faults, timeout, "The new certificates are not served")
    write_record(RECORD, {"done": int(time.time())})
    return False


def enrol_kubelet(secrets: Mapping[str, str], timeout: float) -> bool:
    """A kubelet whose certificate has expired asks for a new one with a join token. Its key stays on the host."""
    if not (path := installation.kubelet_flag("bootstrap-kubeconfig")) and installation.is_foreign():
        raise SlipwayError("The kubelet has no --bootstrap-kubeconfig, so it cannot ask for a certificate.")
    path = path or "/etc/kubernetes/bootstrap-kubelet.conf"
    kubeconfig = kubeconfigs.with_token(
        kubeconfigs.server(kubeconfigs.KUBELET) or "", secrets["authority"], secrets["token"]
    )

    def faults() -> Iterator[str]:
        if observe()["expiries"].get("kubelet", 0) < time.time():
            yield f"Its journal ends:\n{systemd.journal('kubelet', 5)}"

    write_atomically(path, kubeconfig.encode(), 0o600)
    try:
        systemd.systemctl("restart", "kubelet.service")
        await_none(faults, timeout, "The kubelet has no new certificate")
    finally:
        remove(path)
    return True
