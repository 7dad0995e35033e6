"""Private to slipway.kube. What a host says of itself when it is to be adopted, and what it is then told."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypedDict

from .._base.json_data import Json

# kubeadm's patches that `adopt` writes have one of these after their target's name. The first are in the variables,
# the second may hold a secret and go from host to host, and the third are right on one host only.
DESCRIBED, SHARED, HOSTS_OWN = "~adopted", "~shared", "~host"
DEFAULT_PATCHES = "/etc/kubernetes/patches"


class EtcdService(TypedDict):
    """An etcd that systemd runs. Once its move has `begun`, this is as it was before."""

    flags: dict[str, str]
    ca_key: str | None
    begun: bool


@dataclass(frozen=True)
class AsFound:
    """Texts are whole files, and may hold secrets."""

    # What kept the host from saying all of this.
    faults: list[str] = field(default_factory=list)
    # Of the running kubelet, and those of them that KUBELET_EXTRA_ARGS gives.
    kubelet_arguments: list[str] = field(default_factory=list)
    extra_arguments: list[str] = field(default_factory=list)
    kubelet_config: str = ""
    # The URL in its kubelet's kubeconfig.
    server: str = ""
    # The address that /etc/hosts has for each name.
    named_addresses: dict[str, str] = field(default_factory=dict)
    # By component: as it is, and as kubeadm writes it from the cluster's settings and the user's `patches`.
    static_pods: dict[str, str] = field(default_factory=dict)
    rehearsed: dict[str, str] = field(default_factory=dict)
    patches: str | None = None
    containerd_config: str = ""
    containerd_defaults: str = ""
    # By registry, its hosts.toml.
    registries: dict[str, str] = field(default_factory=dict)
    etcd_service: EtcdService | None = None
    # The static pods that were edited since we last wrote them.
    edited: list[str] = field(default_factory=list)


class Rehearsal(TypedDict):
    """What kubeadm is to write a host's static pods from. `patches` has ours, by file name."""

    version: str
    documents: list[Json]
    patches: dict[str, str]


class Takeover(TypedDict):
    """`document` is the node's OperatingSystemConfig, merged."""

    rehearsal: Rehearsal
    kubelet_config: str
    # Its settings that the cluster asks for too. kubeadm omits some, such as a port of 0.
    shared_settings: list[str]
    kubelet_flags: list[str]
    document: Json
