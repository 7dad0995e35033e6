"""Private to slipway.kube. Which release files a node needs, where upstream publishes them, and where they are kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from .._base.versions import parse_version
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


def _download(sources: Sources, name: str, version: str, arch: str) -> dict[str, str]:
    release = f"{sources.urls.get(name, sources.release_url)}/v{version}"
    url = {
        "containerd": f"{release}/containerd-{version}-linux-{arch}.tar.gz",
        "runc": f"{release}/runc.{arch}",
        "cni_plugins": f"{release}/cni-plugins-linux-{arch}-v{version}.tgz",
        "crictl": f"{release}/crictl-v{version}-linux-{arch}.tar.gz",
    }.get(name, f"{release}/bin/linux/{arch}/{name}")
    checksum_url = {"containerd": f"{url}.sha256sum", "runc": f"{release}/runc.sha256sum"}.get(name, f"{url}.sha256")
    return {"name": name, "version": version, "arch": arch, "url": url, "checksum_url": checksum_url}


def in_folder(sources: Sources, mirror: str) -> Sources:
    """With each at its place in the folder that `mirror` fills."""
    return replace(sources, **{f"{name}_url": f"{Path(mirror).as_uri()}/{place}" for name, place in PLACES.items()})
