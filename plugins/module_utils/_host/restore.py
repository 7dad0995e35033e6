"""Private to slipway.kube. Rebuilds one control-plane host from a backup. Nothing of the old one is deleted."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from .. import _archive
from .._decide.errors import SlipwayError
from .._decide.model import Json
from .._decide.places import RECORD
from .._osc.schema import KUBEADM_OWNS
from . import control_plane, etcd, installation, kubeadm, kubeconfigs, manifests, renewal, systemd
from .commands import run, which
from .files import make_folders, read_text, remove, write_atomically

STAGE, _IMAGE = "/var/lib/slipway/restore", "/run/slipway/etcd-image"
_SHARED = r"(ca|front-proxy-ca|etcd/ca)\.(crt|key)|sa\.(key|pub)"


def unpack(archive: str, data: str, version: str, images: Sequence[Json] | None, options: Sequence[str]) -> bool:
    """Everything that can fail for the archive's or the disk's sake, while the old control plane still runs."""

    def target(name: str) -> IO[bytes]:
        os.makedirs(os.path.dirname(f"{STAGE}/{name}"), 0o700, exist_ok=True)
        return _archive.private(f"{STAGE}/{name}")

    shutil.rmtree(STAGE, ignore_errors=True)
    make_folders(os.path.dirname(STAGE))
    os.mkdir(STAGE, 0o700)
    try:
        manifest = _archive.read(archive, "The copy of the backup", target)
        etcd.verify(snapshot := f"{STAGE}/{_archive.SNAPSHOT}")
        named = kubeadm.images(version, images) if images else [":".join(manifests.image_of("etcd"))]
        image = next(name for name in named if "etcd" in name.rpartition("/")[2])
        with _etcdutl(image) as program:
            run([program, "snapshot", "restore", snapshot, f"--data-dir={STAGE}/data", *options], timeout=1200)
        remove(snapshot)
        _check_room(manifests.etcd_data() or data)
        write_atomically(f"{STAGE}/{_archive.MANIFEST}", json.dumps(manifest).encode(), 0o600)
    except BaseException:
        shutil.rmtree(STAGE, ignore_errors=True)
        raise
    return True


def _check_room(data: str) -> None:
    """Where etcd has a disk of its own, the old and the new data change disks."""
    if os.path.isdir(data) and os.stat(data).st_dev != os.stat(STAGE).st_dev:
        old, new = (sum(path.stat().st_size for path in Path(top).rglob("*")) for top in (f"{data}/member", STAGE))
        for folder, needed in ((STAGE, old), (data, new - old)):
            if shutil.disk_usage(folder).free < needed:
                raise SlipwayError(f"The disk of {folder} needs {needed // 2**20 + 1} MiB free.")


@contextlib.contextmanager
def _etcdutl(image: str) -> Iterator[str]:
    """Of the very etcd that will read the data. Kubernetes' images of 3.5 have the command only in etcdctl."""
    if not (ctr := installation.ctr()):
        if not which("etcdutl"):
            raise SlipwayError("Without containerd's ctr, a restore needs etcdutl on each control-plane host.")
        yield "etcdutl"
        return
    program = f"{_IMAGE}/usr/local/bin/{'etcdctl' if ':3.5.' in image.replace(':v', ':') else 'etcdutl'}"
    unmount = [*ctr, "images", "unmount", "--rm", _IMAGE]
    run(unmount, check=False)
    make_folders(_IMAGE)
    try:
        run([*ctr, "images", "mount", image, _IMAGE])
        target = os.readlink(program) if os.path.islink(program) else ""
        yield _IMAGE + target if target.startswith("/") else program
    finally:
        run(unmount, check=False)


def stop() -> bool:
    systemd.systemctl("stop", "kubelet.service", kubeadm.UNIT, check=False)
    control_plane.terminate(manifests.COMPONENTS, patience=0)
    return True


def start(aside: str, data: str, version: str, documents: Sequence[Json] | None, fresh: bool) -> bool:
    """With `documents`, kubeadm writes the host's certificates and static pods anew."""
    data = data if documents else manifests.etcd_data() or data
    os.makedirs(aside, 0o700, exist_ok=True)
    manifest = json.loads(read_text(f"{STAGE}/{_archive.MANIFEST}") or "")
    for name, folder in (("kubernetes", "/etc/kubernetes"), ("certificates", manifest["certificates"])):
        if os.path.isdir(folder):
            shutil.copytree(
                folder, f"{aside}/{name}", symlinks=True, ignore=shutil.ignore_patterns("tmp"), dirs_exist_ok=True
            )
    os.makedirs(data, 0o700, exist_ok=True)
    # Its content, since the folder may be a disk of its own.
    if os.path.exists(f"{data}/member"):
        shutil.move(f"{data}/member", f"{aside}/member")
    shutil.move(f"{STAGE}/data/member", f"{data}/member")
    _put_files(manifest, fresh, aside)
    if documents:
        _rebuild(version, documents, fresh)
    elif min(renewal.observe()["ends"].values()) < time.time():
        renewal.sign_again({}, kubelet=True, urgent=False)
        remove(renewal.RECORD)
    shutil.rmtree(STAGE)
    os.sync()
    systemd.systemctl("restart", "kubelet.service")
    return True


def confirm(version: str, revision: int, timeout: float) -> bool:
    control_plane.await_healthy(version, timeout, new_kubelet=False)
    if etcd.state_of(etcd.serving())["revision"] < revision:
        raise SlipwayError(f"etcd does not run on the restored data, but on {manifests.etcd_data()}.")
    return False


def _put_files(manifest: Json, fresh: bool, aside: str) -> None:
    """The keys that the data needs, and on a fresh host whatever else it lacks that is not one host's own."""
    for name, listed in manifest["members"].items():
        path = name.removeprefix(_archive.FILES)
        needed = path == manifest["encryption"] or re.fullmatch(
            f"{re.escape(manifest['certificates'])}/({_SHARED})", path
        )
        lacking = fresh and not (os.path.exists(path) or KUBEADM_OWNS.fullmatch(path) or path == RECORD)
        if name != _archive.SNAPSHOT and (needed or lacking):
            if path == manifest["encryption"] and os.path.exists(path):
                shutil.copy2(path, f"{aside}/encryption-config")
            write_atomically(path, Path(STAGE, name).read_bytes(), listed["mode"] & 0o777)


def _rebuild(version: str, documents: Sequence[Json], fresh: bool) -> None:
    kubeadm.begin("restore", version)
    for path in Path("/etc/kubernetes").rglob("*"):
        if KUBEADM_OWNS.fullmatch(str(path)) and not re.search(f"/({_SHARED})$", str(path)):
            remove(str(path))
    for phase in ("certs all", "kubeconfig all", "etcd local", "control-plane all"):
        kubeadm.ask(version, ["init", "phase", *phase.split()], documents)
    renewal.adopt_identity(read_text(kubeconfigs.KUBELET) or "")
    if fresh:
        kubeadm.ask(version, ["init", "phase", "kubelet-start"], documents)
    kubeadm.record_manifests(list(map(manifests.path_of, manifests.COMPONENTS)))
    kubeadm.accept()
