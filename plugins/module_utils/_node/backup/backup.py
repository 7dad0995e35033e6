"""Private to slipway.kube. Packs etcd's snapshot with the files that a control plane cannot be rebuilt without."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from ..._base.json_data import Json
from ..._jobs.backup_files import surplus_snapshots
from ..._kube import encryption
from ..._model.places import RECORD
from ..._nodespec.artifacts import SNAPSHOTS
from ..._system import archive as archives
from ..._system.files import publish, remove
from ..._system.scratch import erase, erased_afterwards, unnamed
from .. import transfer
from ..control_plane import control_plane, etcd, manifests, trial
from ..observe import identity, installation
from ..osc.disk import Disk
from ..osc.named_files import View, flagged
from . import handover, restore

# Where earlier releases packed.
SCRATCH = "/var/lib/slipway/backup"
# kubeadm keeps whole copies of etcd's data there.
_SKIPPED = "/etc/kubernetes/tmp"
_PARTIAL = ".partial"


def _files(patches: str | None) -> Iterator[str]:
    for top in filter(None, ("/etc/kubernetes", manifests.certificate_folder(), patches)):
        for folder, _folders, names in os.walk(top):
            if not f"{folder}/".startswith(f"{_SKIPPED}/"):
                yield from (f"{folder}/{name}" for name in names if os.path.isfile(f"{folder}/{name}"))
    log = manifests.flag("kube-apiserver", "audit-log-path")
    yield from (path for path in manifests.named_files() if path != log)
    yield from filter(os.path.isfile, (RECORD, installation.kubelet_config()))


def clear_leftovers() -> bool:
    """What a power cut has left, or a killed run of an earlier release."""
    found = list(filter(os.path.lexists, (SCRATCH, restore.STAGE, transfer.FOLDER, f"{SNAPSHOTS}/{_PARTIAL}")))
    for path in found:
        erase(path)
    return bool(found)


def _pack(target: str, folder: str, about: Json, patches: str | None) -> None:
    """`folder` is on the target's disk."""
    identity.prove({"ca": about["authority"], "node_name": about["node"], "orphan": False})
    state, files = etcd.state_of(etcd.serving()), sorted(set(_files(patches)))
    # The snapshot, and an archive that may be no smaller.
    handover.require_room(folder, 2 * state["size"] + sum(map(os.path.getsize, files)), "the backup")
    # An upgrade is planned before its first minor, so only the host knows the version by now.
    running = control_plane.ask("kube-apiserver")["version"] or manifests.image_of("kube-apiserver")[1]
    tried = trial.observe()
    own = {
        # During a trial, the data is that of the old version.
        "version": tried["base"] if tried else running.removeprefix("v"),
        **({"trial": tried["version"]} if tried else {}),
        "revision": state["revision"],
        "certificates": manifests.certificate_folder(),
        "encryption": manifests.flag("kube-apiserver", encryption.FLAG),
        "encryption_file": flagged(View(Disk("/")), "kube-apiserver", encryption.FLAG),
    }
    with unnamed(folder) as snapshot:
        etcd.snapshot(snapshot)
        sources = {archives.SNAPSHOT: snapshot, **{archives.FILES + path: path for path in files}}
        archives.write(target, {**about, **own}, sources)


def take(about: Json, patches: str | None, login: Sequence[int]) -> handover.Held:
    """For the controller to fetch."""
    clear_leftovers()
    os.makedirs(handover.FOLDER, 0o755, exist_ok=True)
    with unnamed(handover.FOLDER) as archive:
        _pack(archive, handover.FOLDER, about, patches)
        return handover.hold(archive, login)


def keep(path: str, about: Json, patches: str | None) -> int:
    """On this host, for root alone. Returns its size."""
    clear_leftovers()
    os.makedirs(folder := os.path.dirname(path), 0o700, exist_ok=True)
    with erased_afterwards(f"{folder}/{_PARTIAL}") as partial:
        _pack(partial, folder, about, patches)
        archives.read(partial, "The snapshot")
        with open(partial, "rb") as file:
            os.fsync(file.fileno())
        publish(partial, path)
    for name in set(surplus_snapshots(os.listdir(folder))) - {os.path.basename(path)}:
        remove(f"{folder}/{name}")
    return os.path.getsize(path)
