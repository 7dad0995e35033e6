"""Private to slipway.kube. Packs etcd's snapshot with the files that a control plane cannot be rebuilt without."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator

from .. import _archive
from .._decide.model import Json
from .._decide.places import RECORD
from . import etcd, installation, manifests, transfer

SCRATCH = "/var/lib/slipway/backup"
# kubeadm keeps whole copies of etcd's data there.
_SKIPPED = "/etc/kubernetes/tmp"


def _files(patches: str | None) -> Iterator[str]:
    for top in filter(None, ("/etc/kubernetes", manifests.certificate_folder(), patches)):
        for folder, _folders, names in os.walk(top):
            if not f"{folder}/".startswith(f"{_SKIPPED}/"):
                yield from (f"{folder}/{name}" for name in names if os.path.isfile(f"{folder}/{name}"))
    log = manifests.flag("kube-apiserver", "audit-log-path")
    yield from (path for path in manifests.named_files() if path != log)
    yield from filter(os.path.isfile, (RECORD, installation.kubelet_config()))


def pack(about: Json, patches: str | None) -> str:
    """The archive's path, in the folder for transfers."""
    shutil.rmtree(SCRATCH, ignore_errors=True)
    try:
        revision = etcd.state_of(etcd.serving())["revision"]
        etcd.snapshot(snapshot := f"{SCRATCH}/{_archive.SNAPSHOT}")
        sources = {_archive.SNAPSHOT: snapshot, **{_archive.FILES + path: path for path in sorted(_files(patches))}}
        own = {
            "revision": revision,
            "certificates": manifests.certificate_folder(),
            "encryption": manifests.flag("kube-apiserver", "encryption-provider-config"),
        }
        _archive.write(f"{SCRATCH}/backup.tar.gz", {**about, **own}, sources)
        return transfer.hand_over(f"{SCRATCH}/backup.tar.gz")
    finally:
        shutil.rmtree(SCRATCH, ignore_errors=True)
