"""Private to slipway.kube. Pulls images ahead of need, so that a missing one is found before any node is disturbed."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from .._decide.errors import SlipwayError
from .._decide.kubeadm_config import CRI_SOCKET
from . import control_plane, kubeadm, registry
from .commands import run

_CTR = ("ctr", "--namespace=k8s.io", "images")
_VERSIONED = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")


def missing(versions: Sequence[str], mirrors: Mapping[str, Sequence[str]]) -> list[str]:
    """Of the images named after their release. Only that release's kubeadm knows the tags of the others."""
    running = re.search(r"image: (\S+)/kube-apiserver:v([^@\s]+)", control_plane.manifest("kube-apiserver") or "")
    if not running:
        return []
    present = run([*_CTR, "list", "--quiet"], check=False).stdout.split()
    named = (f"{running[1]}/{name}:v{version}" for version in versions if version != running[2] for name in _VERSIONED)
    wanted = [image for image in named if image not in present]
    with ThreadPoolExecutor(8) as pool:
        verdicts = pool.map(lambda image: registry.is_missing(image, mirrors), wanted)
        return [image for image, is_missing in zip(wanted, verdicts) if is_missing]


def sandbox(version: str, documents: kubeadm.Documents) -> str:
    return next(image for image in kubeadm.images(version, documents) if "/pause:" in image)


def pull(
    version: str, documents: kubeadm.Documents, control_plane: bool, mirrors: Mapping[str, Sequence[str]]
) -> tuple[bool, list[str]]:
    """Whether any was missing, and warnings."""
    named = kubeadm.images(version, documents)
    needed = named if control_plane else [image for image in named if "/pause:" in image or "/kube-proxy:" in image]
    present = run([*_CTR, "list", "--quiet"]).stdout.split()
    if not (absent := [image for image in needed if image not in present]):
        return False, []
    if control_plane:
        # Through the CRI, so with the runtime's own mirrors and credentials.
        words = ["config", "images", "pull", f"--cri-socket={CRI_SOCKET}"]
        kubeadm.ask(version, words, documents, timeout=kubeadm.TIMEOUT)
    else:
        # kubeadm can only pull all of them. ctr lacks the credentials in config.toml, so the kubelet may yet succeed.
        try:
            for image in absent:
                run([*_CTR, "pull", "--hosts-dir=/etc/containerd/certs.d", image], timeout=kubeadm.TIMEOUT)
        except SlipwayError as error:
            if registry.is_missing(image, mirrors):
                raise SlipwayError(f"no registry has {image}. Check slipway_registry_mirrors.") from error
            return False, [f"An image is left for the kubelet to pull: {str(error).splitlines()[-1]}"]
    # containerd pins only the sandbox image of its present configuration.
    run([*_CTR, "label", sandbox(version, documents), "io.cri-containerd.pinned=pinned"])
    return True, []
