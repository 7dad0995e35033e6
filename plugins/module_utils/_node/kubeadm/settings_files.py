"""Private to slipway.kube. Has kubeadm say which of its files on this host new settings would change."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..._model.places import KUBELET_CONFIG, PKI
from ..._system.files import read_text
from .. import certificates
from ..control_plane import manifests
from ..osc.named_files import View, uncommented
from . import kubeadm, kubelet_edits

# For each certificate, by its path below PKI without the ending, the names that are `wanted` and `dropped`.
Names = Mapping[str, Mapping[str, Sequence[str]]]


@contextlib.contextmanager
def with_patches_of(view: View, documents: kubeadm.Documents) -> Iterator[kubeadm.Documents]:
    """The same run may bring other patches, and is not done until the node has what they ask for."""
    init, *others = documents
    folder = init.get("patches", {}).get("directory", "").rstrip("/")
    if not view.changes_in(folder):
        yield documents
        return
    with tempfile.TemporaryDirectory(dir="/run") as scratch:
        for path in view.files_in(folder):
            linked = (entry := view.entry(path)) and entry.link
            Path(scratch, os.path.basename(path)).write_text(view.text(os.path.join(folder, linked or path)), "utf-8")
        yield [{**init, "patches": {"directory": scratch}}, *others]


def kubelet_config(version: str, documents: kubeadm.Documents, asked_before: Sequence[str]) -> kubelet_edits.Merged:
    new = kubeadm.rehearse(version, ["kubelet-start"], documents)["config.yaml"].decode()
    return kubelet_edits.merge(new, read_text(KUBELET_CONFIG) or "", [*asked_before, *kubelet_edits.given_before()])


def changed_files(version: str, documents: kubeadm.Documents, components: bool, kubelet: str) -> dict[str, bytes]:
    texts = {KUBELET_CONFIG: kubelet}
    if components:
        written = {
            **kubeadm.rehearse(version, ["control-plane", "all"], documents),
            **kubeadm.rehearse(version, ["etcd", "local"], documents),
        }
        for name in manifests.COMPONENTS:
            text = keep_identity(written[f"{name}.yaml"].decode(), manifests.text_of(name) or "")
            texts[manifests.path_of(name)] = text
    return {path: text.encode() for path, text in texts.items() if _meant(text) != _meant(read_text(path) or "")}


def _meant(text: str) -> list[str]:
    """A comment is no drift."""
    return list(filter(str.strip, uncommented(text).splitlines()))


def keep_identity(new: str, old: str) -> str:
    """`init` knows no other etcd member. And only an upgrade changes a version."""
    for pattern in (r"(?m)^()((?: +- --initial-cluster(?:-state)?=.*\n)+)", r"(?m)^( +image: \S+:)(\S+)$"):
        if (kept := re.search(pattern, old)) and (place := re.search(pattern, new)):
            new = new[: place.start(2)] + kept[2] + new[place.end(2) :]
    return new


def outdated_certificates(names: Names) -> list[str]:
    def is_outdated(name: str) -> bool:
        covered = set(map(_spelling, certificates.names(certificates.read(f"{PKI}/{name}.crt"))))
        wanted, dropped = (set(map(_spelling, names[name][key])) for key in ("wanted", "dropped"))
        return not wanted <= covered or bool(dropped & covered)

    return list(filter(is_outdated, names))


def _spelling(name: str) -> str:
    try:
        return str(ipaddress.ip_address(name))
    except ValueError:
        return name.lower()


def issue(version: str, documents: kubeadm.Documents, name: str) -> dict[str, bytes]:
    """A new certificate and key, made in a folder that has only the CA."""
    with tempfile.TemporaryDirectory(dir="/run") as scratch:
        os.mkdir(f"{scratch}/etcd")
        for authority in ("ca.crt", "ca.key", "etcd/ca.crt", "etcd/ca.key"):
            os.symlink(f"{PKI}/{authority}", f"{scratch}/{authority}")
        moved = [
            {**each, "certificatesDir": scratch} if each["kind"] == "ClusterConfiguration" else each
            for each in documents
        ]
        kubeadm.ask(version, ["init", "phase", "certs", name.replace("/", "-")], moved)
        return {f"{PKI}/{name}.{end}": Path(f"{scratch}/{name}.{end}").read_bytes() for end in ("key", "crt")}
