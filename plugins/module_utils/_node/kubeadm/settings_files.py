"""Private to slipway.kube. Has kubeadm say which of its files on this host new settings would change."""

from __future__ import annotations

import contextlib
import hashlib
import ipaddress
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..._base import setting_changes
from ..._model.places import ADOPTION, KUBELET_CONFIG, KUBELET_FLAGS
from ..._system.files import read_record, read_text
from .. import certificates
from ..control_plane import manifests, trial_pods
from ..osc.named_files import View, uncommented
from . import kubeadm, kubelet_edits, kubelet_flags

# For each certificate, by its path in their folder without the ending, the names that are `wanted` and `dropped`.
Names = Mapping[str, Mapping[str, Sequence[str]]]
_VARIABLE = re.compile(r"(?m)^\s*- name: (\w+)\n\s+value: (.*)$")
_FLAG = re.compile(r"""(?m)^\s*- ["']?--([\w-]+)=(.*?)["']?$""")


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
    given, overruled = [*asked_before, *kubelet_edits.given_before()], read_record(ADOPTION).get("overruled", {})
    return kubelet_edits.merge(new, read_text(KUBELET_CONFIG) or "", given, overruled)


def changed_files(version: str, documents: kubeadm.Documents, components: bool, kubelet: str) -> dict[str, bytes]:
    texts = {KUBELET_CONFIG: kubelet, **(static_pods(version, documents) if components else {})}
    # An adopted static pod was proved to mean what kubeadm writes, though its owner has written it otherwise.
    alike = read_record(ADOPTION).get("alike", {})
    present = {path: read_text(path) or "" for path in texts}
    differing = (path for path, text in texts.items() if _meant(text) != _meant(present[path]))
    return {path: texts[path].encode() for path in differing if alike.get(path) != digest(texts[path], present[path])}


def static_pods(version: str, documents: kubeadm.Documents) -> dict[str, str]:
    """By path."""
    written = kubeadm.static_pods(version, documents)
    return {
        manifests.path_of(name): keep_identity(text, manifests.text_of(name) or "") for name, text in written.items()
    }


def values(path: str, new: str) -> list[setting_changes.Change]:
    """The settings that differ in one of the files."""

    def settings(text: str) -> dict[str, str]:
        if path == KUBELET_CONFIG:
            return {".".join(key): value.strip() for key, value in kubelet_edits.settings_in(text).items()}
        flags = kubelet_flags.values_in(text) if path == KUBELET_FLAGS else dict(_FLAG.findall(uncommented(text)))
        # A variable may hold anything, and with this word it has no shape that is shown.
        variables = {f"${name}": f"{setting_changes.HIDDEN} {value}" for name, value in _VARIABLE.findall(text)}
        return {**variables, **{f"--{name}": value for name, value in flags.items()}}

    owner = "kubelet" if path in (KUBELET_CONFIG, KUBELET_FLAGS) else Path(path).stem
    return setting_changes.between(settings(read_text(path) or ""), settings(new), f"{owner} ")


def digest(written: str, present: str) -> str:
    return hashlib.sha256(repr([_meant(written), _meant(present)]).encode()).hexdigest()


def _meant(text: str) -> list[str]:
    """A comment is no drift, and nor is a trial."""
    return list(filter(str.strip, uncommented(trial_pods.plain(text)).splitlines()))


def keep_identity(new: str, old: str) -> str:
    """`init` knows no other etcd member. And only an upgrade changes a version, or ends a trial."""
    for pattern in (r"(?m)^()((?: +- --initial-cluster(?:-state)?=.*\n)+)", r"(?m)^( +image: \S+:)(\S+)$"):
        if (kept := re.search(pattern, trial_pods.plain(old))) and (place := re.search(pattern, new)):
            new = new[: place.start(2)] + kept[2] + new[place.end(2) :]
    return trial_pods.like(new, old)


def outdated_certificates(names: Names) -> list[str]:
    def is_outdated(name: str) -> bool:
        covered = set(
            map(_spelling, certificates.names(certificates.read(f"{manifests.certificate_folder()}/{name}.crt")))
        )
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
    folder = manifests.certificate_folder()
    with tempfile.TemporaryDirectory(dir="/run") as scratch:
        os.mkdir(f"{scratch}/etcd")
        for authority in ("ca.crt", "ca.key", "etcd/ca.crt", "etcd/ca.key"):
            os.symlink(f"{folder}/{authority}", f"{scratch}/{authority}")
        moved = [
            {**each, "certificatesDir": scratch} if each["kind"] == "ClusterConfiguration" else each
            for each in documents
        ]
        kubeadm.ask(version, ["init", "phase", "certs", name.replace("/", "-")], moved)
        return {f"{folder}/{name}.{end}": Path(f"{scratch}/{name}.{end}").read_bytes() for end in ("key", "crt")}
