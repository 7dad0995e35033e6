"""Private to slipway.kube. Which release files a node needs, where upstream publishes them, and where they are kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from .._base.json_data import Json
from .._base.versions import parse_version
from .._model.settings import Settings
from .._model.sources import Sources

STORE = "/opt/slipway"
SNAPSHOTS = "/var/lib/slipway/snapshots"
BEFORE_RESTORE = "/var/lib/slipway/before-restore-"
RUNTIME = ("containerd", "runc", "cni_plugins")
PLACES = {
    "release": "kubernetes",
    "containerd": "containerd",
    "runc": "runc",
    "cni_plugins": "cni-plugins",
    "crictl": "crictl",
}
BINARIES = ("kubeadm", "kubelet", "kubectl", "crictl", *RUNTIME)
_UPSTREAM_CHECKSUMS = {
    # kubernetes/kops 268927e2, pkg/assets/assetdata/runc-1.4.yaml, and kubernetes-sigs/kubespray 46dbdd39.
    "runc-1.4.3-amd64": "f6ae8efc0fa40079e1475e97cbe9d1bd3f106a28d6af78a11d9f1bd565515e60",
    "runc-1.4.3-arm64": "633301e2e32f8a5ad54031aab4901eb00308bec677dd15faa2751e8f9dab5ca4",
    # kubernetes/minikube eb25dbc7, cni-plugins-latest.hash of each architecture in deploy/iso/minikube-iso.
    "cni_plugins-1.9.0-amd64": "58c03705426e929658f45a851df15a86d06ef680cacbf3f2dc127731ca265c28",
    "cni_plugins-1.9.0-arm64": "2596ef56329dd1269026f46b8df262f09ba43c92dbfb940e1e69fbccccd30a29",
}
# Older kubeadm talks to the runtime through crictl.
_FIRST_WITHOUT_CRICTL = (1, 31)


def folder(name: str, version: str) -> str:
    """Ends in bin, which SELinux labels as executable under /opt."""
    return f"{STORE}/{name}-{version}/bin"


def wanted_versions(sources: Sources, kubernetes: str, control_plane: bool, runtime_source: str) -> dict[str, str]:
    versions = {"kubeadm": kubernetes, "kubelet": kubernetes}
    if control_plane:
        versions["kubectl"] = kubernetes
    release = parse_version(kubernetes)
    if release[:2] < _FIRST_WITHOUT_CRICTL:
        versions["crictl"] = f"{release.series}.0"
    if runtime_source == "upstream":
        versions.update(sources.runtime_versions)
    return versions


def downloads(sources: Sources, versions: Mapping[str, str], arch: str) -> list[dict[str, str]]:
    return [_download(sources, name, version, arch) for name, version in versions.items()]


def optional_downloads(settings: Settings, versions: Mapping[str, str], arch: str) -> list[dict[str, str]]:
    """A host that has a mirror for Kubernetes, and none for crictl, may have no way to upstream."""
    upstream = Sources()
    is_closed = settings.release_url != upstream.release_url and settings.crictl_url == upstream.crictl_url
    if "crictl" in versions or (is_closed and not settings.push):
        return []
    return [
        {**_download(settings, "crictl", f"{parse_version(versions['kubeadm']).series}.0", arch), "optional": "yes"}
    ]


def _download(sources: Sources, name: str, version: str, arch: str) -> dict[str, str]:
    release = f"{sources.urls.get(name, sources.release_url)}/v{version}"
    url = {
        "containerd": f"{release}/containerd-{version}-linux-{arch}.tar.gz",
        "runc": f"{release}/runc.{arch}",
        "cni_plugins": f"{release}/cni-plugins-linux-{arch}-v{version}.tgz",
        "crictl": f"{release}/crictl-v{version}-linux-{arch}.tar.gz",
    }.get(name, f"{release}/bin/linux/{arch}/{name}")
    checksum_url = {"containerd": f"{url}.sha256sum", "runc": f"{release}/runc.sha256sum"}.get(name, f"{url}.sha256")
    download = {"name": name, "version": version, "arch": arch, "url": url, "checksum_url": checksum_url}
    # Once one release of a binary is pinned, none that is not may take its place: its pin is then empty.
    if any(key.startswith(f"{name}-") for key in sources.checksums):
        return {**download, "sha256": sources.checksums.get(checksum_key(download), "")}
    is_upstreams = sources.urls.get(name) == Sources().urls.get(name)
    known = _UPSTREAM_CHECKSUMS.get(checksum_key(download)) if is_upstreams else None
    return {**download, "sha256": known} if known else download


def checksum_key(download: Mapping[str, str]) -> str:
    return "{name}-{version}-{arch}".format(**download)


def in_folder(sources: Sources, mirror: str) -> Sources:
    """With each at its place in the folder that `mirror` fills."""
    urls: Json = {f"{name}_url": f"{Path(mirror).as_uri()}/{place}" for name, place in PLACES.items()}
    return replace(sources, **urls)


def etcdutl_image(etcd_image: str) -> str | None:
    """For the one release of etcd 3.6 whose image has no etcdutl, which a restore needs: that of the next."""
    repository, _colon, tag = etcd_image.rpartition(":")
    return f"{repository}:3.6.5-0" if tag == "3.6.4-0" else None
