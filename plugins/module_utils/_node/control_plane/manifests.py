"""Private to slipway.kube. Reads kubeadm's static pods on this host, which say where everything else is."""

from __future__ import annotations

import glob
import os
import re

from ..._model.places import PKI
from ..._osc.schema import KUBEADM_OWNS
from ..._system.files import link_atomically, make_folders, read_text
from ..osc.disk import Disk
from ..osc.named_files import COMPONENTS as _COMPONENTS
from ..osc.named_files import View, manifest_of, read_by, uncommented

COMPONENTS = _COMPONENTS


def path_of(component: str) -> str:
    return manifest_of(component)


def text_of(component: str) -> str | None:
    return read_text(path_of(component))


def flag(component: str, name: str) -> str | None:
    values = re.findall(rf"""--{name}(?:=|['"]?\n\s*- ['"]?)([^\s'"]+)""", _uncommented(component))
    return values[-1] if values else None


def image_of(component: str) -> tuple[str, str]:
    """Its name and its tag, or empty texts."""
    found = re.search(r"image: ['\"]?(\S+?):([\w.-]+)(?:@\S+)?['\"]?$", _uncommented(component), re.M)
    return (found[1], found[2]) if found else ("", "")


def _uncommented(component: str) -> str:
    return uncommented(text_of(component) or "")


def copies() -> list[str]:
    """The kubelet runs every file in that folder whose name starts with no dot, whatever it ends in."""
    folder, named = os.path.dirname(path_of("etcd")), rf"\bname\W+({'|'.join(COMPONENTS)})(?![-\w])"
    others = (
        path
        for path in sorted(glob.glob(f"{folder}/*"))
        if path not in map(path_of, COMPONENTS) and os.path.isfile(path)
    )
    return [
        path
        for path in others
        if re.search(named, text := uncommented(read_text(path) or "")) and "control-plane" in text
    ]


def is_kubeadms(path: str, certificates: str) -> bool:
    """Whether kubeadm writes it, on a host that has its certificates in that folder."""
    return bool(
        KUBEADM_OWNS.fullmatch(PKI + path.removeprefix(certificates) if path.startswith(f"{certificates}/") else path)
    )


def link_certificates(folder: str) -> None:
    """Some of kubeadm's commands, and our services, look only in the usual place."""
    if folder != PKI and not os.path.lexists(PKI):
        make_folders(folder)
        link_atomically(PKI, folder)


def named_files() -> list[str]:
    """The files that the components name, and without which they do not start."""
    view = View(Disk("/"))
    return sorted({path for name in COMPONENTS for path in read_by(view, name) if os.path.isfile(path)})


def etcd_data() -> str | None:
    """On the host, which a patch may have moved."""
    volume = re.search(r"path: (\S+)\n(?: +type: \S+\n)? +name: etcd-data\n", text_of("etcd") or "")
    return volume[1] if volume else flag("etcd", "data-dir")


def certificate_folder() -> str:
    if served := flag("kube-apiserver", "tls-cert-file"):
        return os.path.dirname(served)
    return (flag("etcd", "cert-file") or f"{PKI}/etcd/").rpartition("/etcd/")[0]


def has_external_etcd() -> bool:
    servers = flag("kube-apiserver", "etcd-servers")
    return bool(servers) and not text_of("etcd") and not os.path.exists(f"{certificate_folder()}/etcd/peer.crt")
