"""Private to slipway.kube. Rebuilds one control-plane host from a backup. Nothing of the old one is deleted."""

from __future__ import annotations

import contextlib
import io
import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._kube import encryption
from ..._model.adoption import HOSTS_OWN
from ..._model.facts import Identity
from ..._model.places import RECORD
from ..._model.work import Recipe
from ..._nodespec import artifacts
from ..._osc.entry import Entry
from ..._system import archive as archives
from ..._system.commands import run, which
from ..._system.files import make_folders, read_text, remove, write_atomically, write_record
from ..._system.scratch import erase, erased_afterwards, unnamed
from .. import kubeconfigs, systemd
from ..control_plane import control_plane, etcd, etcd_data, manifests, renewal, trial
from ..install import images
from ..kubeadm import kubeadm
from ..observe import installation
from ..observe.identity import presented, prove
from ..os import cri
from ..osc import named_files
from ..osc.disk import Disk
from ..rotation import stages
from . import handover

STAGE, _IMAGE = "/var/lib/slipway/restore", "/run/slipway/etcd-image"
_SHARED = r"(ca|front-proxy-ca|etcd/ca)\.(crt|key)|sa\.(key|pub)"


class _Unpacked(NamedTuple):
    manifest: Json
    files: dict[str, bytes]


def refuse_foreign_data(data: str) -> bool:
    """A host that trusts no CA has no etcd of the cluster's, unless a restore was cut short on it."""
    ca, _node_name = presented()
    ours = ca or kubeadm.unfinished().get("command") == "restore"
    if not ours and etcd_data.holds_anything(data):
        raise SlipwayError(f"{data} holds data that is not this cluster's. Move it away, or use another host.")
    return False


def expect(identity: Identity, size: int, login: Sequence[int]) -> handover.Held:
    """The cluster's keys are sent to no other host."""
    prove(identity)
    return handover.expect(size, login)


@contextlib.contextmanager
def _unpacked(archive: handover.Held, identity: Identity, recipe: Recipe) -> Iterator[_Unpacked]:
    """etcd's data is in STAGE meanwhile. Nothing else gets a name."""
    members: dict[str, io.BytesIO] = {}
    erase(STAGE)
    make_folders(os.path.dirname(STAGE))
    with erased_afterwards(STAGE):
        os.mkdir(STAGE, 0o700)
        with unnamed(STAGE) as snapshot:

            def target(name: str) -> contextlib.AbstractContextManager[IO[bytes]]:
                if name == archives.SNAPSHOT:
                    return archives.private(snapshot)
                return contextlib.nullcontext(members.setdefault(name.removeprefix(archives.FILES), io.BytesIO()))

            with handover.claimed(archive) as path:
                manifest = archives.read(path, "The copy of the backup", target)
            etcd.verify(snapshot)
            files = {path: content.getvalue() for path, content in members.items()}
            with contextlib.ExitStack() as mounts:
                program = _etcdutl(_etcd_image(recipe, files), mounts)
                argv = [program, "snapshot", "restore", snapshot, f"--data-dir={STAGE}/data", *recipe["options"]]
                run(argv, timeout=1200)
        _check_room(manifests.etcd_data() or recipe["data"])
        # Last, since all this may have taken minutes.
        prove(identity)
        if identity["ca"] not in (None, manifest["authority"]):
            raise SlipwayError("The host trusts another CA than the backup's, so it was left as it is.")
        refuse_foreign_data(recipe["data"])
        yield _Unpacked(manifest, files)


def _etcd_image(recipe: Recipe, files: dict[str, bytes]) -> str:
    if recipe["images"]:
        named = kubeadm.images(recipe["version"], recipe["images"])
    elif recipe["reverted"]:
        named = re.findall(r"image: ([^\s@]+)", files[manifests.path_of("etcd")].decode())
    else:
        named = [":".join(manifests.image_of("etcd"))]
    return next(name for name in named if "etcd" in name.rpartition("/")[2])


def rehearse(archive: handover.Held, identity: Identity, recipe: Recipe) -> bool:
    """Everything that can fail for the archive's or the disk's sake, while the old control plane still runs."""
    with _unpacked(archive, identity, recipe):
        return True


def _check_room(data: str) -> None:
    """Where etcd has a disk of its own, the old and the new data change disks."""
    if os.path.isdir(data) and os.stat(data).st_dev != os.stat(STAGE).st_dev:
        old, new = (sum(path.stat().st_size for path in Path(top).rglob("*")) for top in (f"{data}/member", STAGE))
        for folder, needed in ((STAGE, old), (data, new - old)):
            if shutil.disk_usage(folder).free < needed:
                raise SlipwayError(f"The disk of {folder} needs {needed // 2**20 + 1} MiB free.")


def _etcdutl(image: str, mounts: contextlib.ExitStack) -> str:
    """Of the very etcd that will read the data, or else the host's own, or else that of the next release."""
    ctr = installation.ctr()
    if program := (ctr and _etcdutl_in(ctr, image, mounts)) or which("etcdutl"):
        return program
    if ctr and (other := artifacts.etcdutl_image(image)):
        if images.absent([other]):
            cri.pull(other, 600)
        if program := _etcdutl_in(ctr, other, mounts):
            return program
    cause = f"{image} has no etcdutl" if ctr else "Without containerd's ctr, no image can be opened"
    raise SlipwayError(f"{cause}, so a restore needs etcdutl on each control-plane host.")


def _etcdutl_in(ctr: Sequence[str], image: str, mounts: contextlib.ExitStack) -> str | None:
    """Kubernetes' images of 3.5 have the command only in etcdctl."""
    unmount = [*ctr, "images", "unmount", "--rm", _IMAGE]
    run(unmount, check=False)
    make_folders(_IMAGE)
    mounts.callback(run, unmount, check=False)
    run([*ctr, "images", "mount", image, _IMAGE])
    program = f"{_IMAGE}/usr/local/bin/{'etcdctl' if ':3.5.' in image.replace(':v', ':') else 'etcdutl'}"
    target = os.readlink(program) if os.path.islink(program) else ""
    program = _IMAGE + target if target.startswith("/") else program
    return program if os.path.exists(program) else None


def stop(identity: Identity) -> bool:
    prove(identity)
    systemd.systemctl("stop", "kubelet.service", kubeadm.UNIT, check=False)
    control_plane.terminate(manifests.COMPONENTS, patience=0)
    return True


def start(
    archive: handover.Held,
    identity: Identity,
    recipe: Recipe,
    aside: str,
    documents: Sequence[Json] | None,
    fresh: bool,
) -> bool:
    """With `documents`, kubeadm writes the host's certificates and static pods anew."""
    data, version = recipe["data"] if documents else manifests.etcd_data() or recipe["data"], recipe["version"]
    with _unpacked(archive, identity, recipe) as backup:
        if fresh:
            # Or the next run would take the data for a stranger's.
            kubeadm.begin("restore", version)
        os.makedirs(aside, 0o700, exist_ok=True)
        for name, folder in (("kubernetes", "/etc/kubernetes"), ("certificates", backup.manifest["certificates"])):
            if os.path.isdir(folder):
                shutil.copytree(
                    folder, f"{aside}/{name}", symlinks=True, ignore=shutil.ignore_patterns("tmp"), dirs_exist_ok=True
                )
        os.makedirs(data, 0o700, exist_ok=True)
        # Its content, since the folder may be a disk of its own.
        if os.path.exists(f"{data}/member"):
            shutil.move(f"{data}/member", f"{aside}/member")
        shutil.move(f"{STAGE}/data/member", f"{data}/member")
    _put_files(backup, fresh, bool(documents) or recipe["reverted"], recipe["keeps_keys"], aside)
    if recipe["reverted"]:
        _revert(backup, version)
    trial.abandon()
    if documents:
        _rebuild(version, documents, fresh, backup.manifest["certificates"])
    elif min(renewal.observe()["expiries"].values()) < time.time():
        renewal.sign_again({}, kubelet=True, urgent=False)
        remove(renewal.RECORD)
    stages.start_over()
    os.sync()
    systemd.systemctl("restart", "kubelet.service")
    return True


def confirm(version: str, revision: int, timeout: float) -> bool:
    control_plane.await_healthy(version, timeout, new_kubelet=False)
    if etcd.state_of(etcd.serving())["revision"] < revision:
        raise SlipwayError(f"etcd does not run on the restored data, but on {manifests.etcd_data()}.")
    return False


def _put_files(backup: _Unpacked, fresh: bool, new_pods: bool, keeps_keys: bool, aside: str) -> None:
    """The keys that the data needs. Where the host lacks them, also what its new static pods name, or if fresh, all."""
    manifest = backup.manifest
    manifests.link_certificates(manifest["certificates"])
    then = named_files.View(Disk("/"), {path: Entry(content) for path, content in backup.files.items()})
    # The flag has the path in the container, which may be mounted from anywhere.
    keys = named_files.flagged(then, "kube-apiserver", encryption.FLAG)
    named = {path for name in manifests.COMPONENTS for path in named_files.read_by(then, name)} if new_pods else set()
    for path, content in backup.files.items():
        shared = re.fullmatch(f"{re.escape(manifest['certificates'])}/({_SHARED})", path)
        needed = path == keys or (shared and not keeps_keys)
        own = (
            path == RECORD
            or HOSTS_OWN in os.path.basename(path)
            or manifests.is_kubeadms(path, manifest["certificates"])
        )
        lacking = not (os.path.exists(path) or own)
        if needed or (lacking and (fresh or path in named)):
            if path == keys and os.path.exists(path):
                shutil.copy2(path, f"{aside}/encryption-config")
            write_atomically(path, content, manifest["members"][archives.FILES + path]["mode"] & 0o777)


def _revert(backup: _Unpacked, version: str) -> None:
    """The API server's goes last, since its version tells the next run whether this was done."""
    for component in sorted(manifests.COMPONENTS, key=lambda name: name == "kube-apiserver"):
        write_atomically(path := manifests.path_of(component), backup.files[path], 0o600)
    remove(kubeadm.CHECKSUMS)
    write_record(kubeadm.FINISHED, {"command": "restore", "version": version})
    remove(kubeadm.UNFINISHED)


def _rebuild(version: str, documents: Sequence[Json], fresh: bool, certificates: str) -> None:
    kubeadm.begin("restore", version)
    for path in [*Path("/etc/kubernetes").rglob("*"), *Path(certificates).rglob("*")]:
        if manifests.is_kubeadms(str(path), certificates) and not re.search(f"/({_SHARED})$", str(path)):
            remove(str(path))
    for phase in ("certs all", "kubeconfig all", "etcd local", "control-plane all"):
        kubeadm.ask(version, ["init", "phase", *phase.split()], documents)
    renewal.adopt_identity(read_text(kubeconfigs.KUBELET) or "")
    if fresh:
        kubeadm.ask(version, ["init", "phase", "kubelet-start"], documents)
    kubeadm.record_manifests(list(map(manifests.path_of, manifests.COMPONENTS)))
    kubeadm.accept()
