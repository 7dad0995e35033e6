"""Private to slipway.kube. Where a node's binaries come from. A host is told only this part of its settings."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypedDict

from .._base.json_data import Json


@dataclass(frozen=True)
class Sources:
    release_url: str = "https://dl.k8s.io/release"
    runtime_source: str = "upstream"
    containerd_version: str = "2.3.6"
    containerd_url: str = "https://github.com/containerd/containerd/releases/download"
    runc_version: str = "1.4.3"
    runc_url: str = "https://github.com/opencontainers/runc/releases/download"
    cni_plugins_version: str = "1.9.0"
    cni_plugins_url: str = "https://github.com/containernetworking/plugins/releases/download"
    crictl_url: str = "https://github.com/kubernetes-sigs/cri-tools/releases/download"
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def runtime_versions(self) -> dict[str, str]:
        return {
            "containerd": self.containerd_version,
            "runc": self.runc_version,
            "cni_plugins": self.cni_plugins_version,
        }

    @property
    def urls(self) -> dict[str, str]:
        """By what is published there. `release` has Kubernetes' own binaries."""
        return {
            "release": self.release_url,
            "containerd": self.containerd_url,
            "runc": self.runc_url,
            "cni_plugins": self.cni_plugins_url,
            "crictl": self.crictl_url,
        }


class MirrorQuery(TypedDict):
    """What a host looks for on its mirror while it is observed. `sources` has the fields of Sources."""

    # Empty for `rollback`, which learns its versions from the cluster.
    version: str
    versions: dict[str, str]
    registry_mirrors: dict[str, list[str]]
    push: bool
    control_plane: bool
    upgrade: bool
    sources: Json
