"""Private to slipway.kube. Pulls images ahead of need, so that a missing one is found before any node is disturbed."""

from __future__ import annotations

from .._decide.errors import SlipwayError
from .._decide.kubeadm_config import CRI_SOCKET
from . import kubeadm
from .commands import run

_CTR = ("ctr", "--namespace=k8s.io", "images")


def sandbox(version: str, documents: kubeadm.Documents) -> str:
    return next(image for image in kubeadm.images(version, documents) if "/pause:" in image)


def pull(version: str, documents: kubeadm.Documents, control_plane: bool) -> tuple[bool, list[str]]:
    """Whether any was missing, and warnings."""
    named = kubeadm.images(version, documents)
    needed = named if control_plane else [image for image in named if "/pause:" in image or "/kube-proxy:" in image]
    present = run([*_CTR, "list", "--quiet"]).stdout.split()
    if not (missing := [image for image in needed if image not in present]):
        return False, []
    if control_plane:
        # Through the CRI, so with the runtime's own mirrors and credentials.
        words = ["config", "images", "pull", f"--cri-socket={CRI_SOCKET}"]
        kubeadm.ask(version, words, documents, timeout=kubeadm.TIMEOUT)
    else:
        # kubeadm can only pull all of them. ctr lacks the credentials in config.toml, so the kubelet may yet succeed.
        try:
            for image in missing:
                run([*_CTR, "pull", "--hosts-dir=/etc/containerd/certs.d", image], timeout=kubeadm.TIMEOUT)
        except SlipwayError as error:
            return False, [f"An image is left for the kubelet to pull: {str(error).splitlines()[-1]}"]
    # containerd pins only the sandbox image of its present configuration.
    run([*_CTR, "label", sandbox(version, documents), "io.cri-containerd.pinned=pinned"])
    return True, []
