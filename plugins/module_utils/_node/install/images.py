"""Private to slipway.kube. Pulls images ahead of need, so that a missing one is found before any node is disturbed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..._base.errors import SlipwayError
from ..._nodespec.closed_network import AUTHORITIES
from ..._system.commands import run
from ..control_plane import manifests
from ..kubeadm import kubeadm
from ..observe import installation
from . import network, registry

_VERSIONED = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
_PINNED = "io.cri-containerd.pinned=pinned"


def _crictl() -> list[str] | None:
    program = installation.path_of("crictl")
    return [program, f"--runtime-endpoint={installation.runtime_socket()}"] if program else None


def absent(images: Sequence[str]) -> list[str]:
    """All of them, if the runtime cannot be asked."""
    if ctr := installation.ctr():
        present = run([*ctr, "images", "list", "--quiet"], check=False).stdout.split()
        return [image for image in images if image not in present]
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
    lacking, ctr, crictl = absent(needed(version, documents, control_plane)), installation.ctr(), _crictl()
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
    run([*ctr, "images", "import", archive], timeout=kubeadm.TIMEOUT)
    for image in images:
        run([*ctr, "images", "label", image, _PINNED])
