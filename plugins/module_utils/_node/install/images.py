"""Private to slipway.kube. Pulls images ahead of need, so that a missing one is found before any node is disturbed."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..._base.errors import SlipwayError
from ..._model.places import CONTAINERD_CONFIG
from ..._nodespec.closed_network import AUTHORITIES
from ..._system.commands import run
from ..._system.files import read_record, read_text, remove, sync_filesystems, write_record
from ..control_plane import manifests
from ..kubeadm import kubeadm
from ..observe import installation
from ..os import boot
from . import network, registry

_VERSIONED = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
_PINNED = "io.cri-containerd.pinned=pinned"
# containerd records an image before its files are on the disk. These are the ones that may not be there yet.
UNSYNCED = "/var/lib/slipway/unsynced-images.json"


def _doubtful() -> list[str]:
    """Those that were coming in when the host last went down."""
    record = read_record(UNSYNCED)
    return record["images"] if record and record["boot"] != boot.identity() else []


@contextlib.contextmanager
def _durably(images: Sequence[str]) -> Iterator[None]:
    if not images or not (ctr := installation.ctr()):
        yield
        return
    if doubtful := _doubtful():
        _discard(ctr, doubtful)
    write_record(UNSYNCED, {"images": list(images), "boot": boot.identity()})
    try:
        yield
    finally:
        root = re.findall(r"(?m)^root = .(/.*).$", read_text(CONTAINERD_CONFIG) or "")
        sync_filesystems("/var/lib/containerd", *root)
        remove(UNSYNCED)


def _discard(ctr: Sequence[str], images: Sequence[str]) -> None:
    """containerd would go on believing in a lost layer while any name or lease holds it."""
    rows = [line.split() for line in run([*ctr, "images", "list"]).stdout.splitlines()[1:]]
    # The CRI adds an image's id and digest as names.
    digests = {row[2] for row in rows if row[0] in images}
    names = sorted({*images, *(row[0] for row in rows if row[2] in digests)})
    booted = time.gmtime(time.time() - time.clock_gettime(time.CLOCK_BOOTTIME))
    leases = re.findall(r"(?m)^(\S+) +(\S+) .*gc\.expire", run([*ctr, "leases", "list"]).stdout)
    if dead := [name for name, created in leases if created < time.strftime("%Y-%m-%dT%H:%M:%SZ", booted)]:
        run([*ctr, "leases", "delete", "--sync", *dead], timeout=600)
    run([*ctr, "images", "remove", "--sync", *names], timeout=600)


def _crictl() -> list[str] | None:
    program = installation.path_of("crictl")
    return [program, f"--runtime-endpoint={installation.runtime_socket()}"] if program else None


def absent(images: Sequence[str]) -> list[str]:
    """All of them, if the runtime cannot be asked."""
    if ctr := installation.ctr():
        present = run([*ctr, "images", "list", "--quiet"], check=False).stdout.split()
        return [image for image in images if image not in present or image in _doubtful()]
    crictl = _crictl()
    return [image for image in images if not crictl or run([*crictl, "inspecti", image], check=False).returncode]


def missing(versions: Sequence[str], mirrors: Mapping[str, Sequence[str]]) -> list[str]:
    """Of the images named after their release. Only that release's kubeadm knows the tags of the others."""
    server, tag = manifests.image_of("kube-apiserver")
    if not server:
        return []
    repository, others = server.rpartition("/")[0], (version for version in versions if f"v{version}" != tag)
    wanted = absent([f"{repository}/{name}:v{version}" for version in others for name in _VERSIONED])
    with ThreadPoolExecutor(8) as pool:
        verdicts = pool.map(lambda image: registry.is_missing(image, mirrors), wanted)
        return [image for image, is_missing in zip(wanted, verdicts) if is_missing]


def sandbox(version: str, documents: kubeadm.Documents) -> str:
    return next(image for image in kubeadm.images(version, documents) if "/pause:" in image)


def needed(version: str, documents: kubeadm.Documents, control_plane: bool, dns: bool = False) -> list[str]:
    everywhere = ("/pause:", "/kube-proxy:", *["/coredns:"] * dns)
    return [image for image in kubeadm.images(version, documents) if control_plane or any(map(image.count, everywhere))]


def lacking(versions: Mapping[str, kubeadm.Documents], control_plane: bool, others: Sequence[str]) -> list[str]:
    """All that a host without a registry needs."""
    named = (
        image
        for version, documents in versions.items()
        for image in needed(version, documents, control_plane, dns=True)
    )
    return absent(sorted({*named, *others}))


def pull(
    version: str, documents: kubeadm.Documents, control_plane: bool, mirrors: Mapping[str, Sequence[str]]
) -> tuple[bool, list[str]]:
    """Whether any was missing, and warnings."""
    lacking = absent(needed(version, documents, control_plane))
    with _durably(lacking):
        return _pull(lacking, version, documents, control_plane, mirrors)


def _pull(
    lacking: Sequence[str],
    version: str,
    documents: kubeadm.Documents,
    control_plane: bool,
    mirrors: Mapping[str, Sequence[str]],
) -> tuple[bool, list[str]]:
    ctr, crictl = installation.ctr(), _crictl()
    if lacking and (control_plane or network.has_credentials() or not (ctr or crictl)):
        # Through the CRI, so with the runtime's own mirrors and credentials. kubeadm can only pull all of them.
        # Beside --config, it ignores --cri-socket.
        registration = {"criSocket": installation.runtime_socket()}
        init = {"apiVersion": documents[0]["apiVersion"], "kind": "InitConfiguration", "nodeRegistration": registration}
        kubeadm.ask(version, ["config", "images", "pull"], [init, *documents], timeout=kubeadm.TIMEOUT)
    else:
        argv = [*ctr, "images", "pull", "--hosts-dir=/etc/containerd/certs.d"] if ctr else [*(crictl or ()), "pull"]
        # ctr lacks the settings in config.toml, so the kubelet may yet succeed.
        try:
            for image in lacking:
                run([*argv, image], timeout=kubeadm.TIMEOUT, env={"SSL_CERT_DIR": f"/etc/ssl/certs:{AUTHORITIES}"})
        except SlipwayError as error:
            # ctr names an image before it unpacks it, and the kubelet would take it for whole.
            if ctr:
                _discard(ctr, [image])
            if registry.is_missing(image, mirrors):
                raise SlipwayError(f"no registry has {image}. Check slipway_registry_mirrors.") from error
            return False, [f"An image is left for the kubelet to pull: {str(error).splitlines()[-1]}"]
    if ctr:
        # containerd pins only the sandbox image of its present configuration, and a pod may have pulled this one.
        run([*ctr, "images", "label", sandbox(version, documents), _PINNED])
    return bool(lacking), []


def load(archive: str, images: Sequence[str]) -> None:
    """Pinned, since the kubelet could not pull them again."""
    if not (ctr := installation.ctr()):
        raise SlipwayError("slipway_push needs containerd and its ctr, to load images.")
    with _durably(images):
        run([*ctr, "images", "import", archive], timeout=kubeadm.TIMEOUT)
    for image in images:
        run([*ctr, "images", "label", image, _PINNED])
