"""Private to slipway.kube. What a host says of itself when it is observed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from .._base.json_data import Json
from .rotation import Rotation
from .trial import Trial

# When the node was built, a firewall was on, or none was. Or its rules were the user's, who has handed it over since.
FirewallMode = Literal["found", "none", "handed over"]


class Component(TypedDict):
    """A control-plane component's own answer. It has an `error` unless it is healthy."""

    version: str | None
    error: str | None


class EtcdMember(TypedDict, total=False):
    """One that has never started has an empty `name`."""

    id: str
    name: str
    addresses: list[str]
    url: str
    learner: bool
    healthy: bool
    # As it says itself, when it is about to be changed.
    state: EtcdState


class EtcdState(TypedDict, total=False):
    """`error` is empty if the member is part of a quorum. The rest is there if it answers at all."""

    url: str
    error: str
    id: str
    revision: int
    leader: bool
    version: str
    size: int
    in_use: int
    alarms: list[str]


class Renewal(TypedDict, total=False):
    """The last renewal: when it was `done`, or else whether the one under way is `urgent`, and has the `kubelet`'s."""

    done: float
    urgent: bool
    kubelet: bool


class Certificates(TypedDict):
    """By name, when each expires, in seconds since 1970."""

    expiries: dict[str, float]
    ca_expiries: dict[str, float]
    can_sign: bool
    renewal: Renewal


class Runtime(TypedDict):
    """`name` is its unit's."""

    name: str
    socket: str


class NodeRecord(TypedDict, total=False):
    """What this collection last wrote about the host, in /etc/slipway/node.json."""

    format: int
    cluster: str
    pod_network: Literal["routes", "manifests", "found"]
    runtime_source: str
    firewall: FirewallMode
    # The runtime that the node had when it was adopted, which stays its owner's.
    adopted: Runtime
    # In an adopted cluster: where its certificates are, and the proxy on loopback that a worker's kubelet uses.
    certificates: str
    api_proxy: str
    versions: dict[str, str]


class Binary(TypedDict):
    path: str
    version: str | None
    package: str | None


class Installation(TypedDict, total=False):
    """How a node is put together, if this collection did not build it."""

    binaries: dict[str, Binary]
    runtime: str
    socket: str
    kubelet_config: str
    fails_on_cgroup_v1: bool | None
    patches: str | None


class MirrorAnswer(TypedDict):
    """`versions` has a patch for each minor from this host's next one up to the target's."""

    versions: list[str]
    problems: list[str]


class Applied(TypedDict):
    """What the node's last apply left on it. `files` has fingerprints, and `readers` who names each file."""

    readers: dict[str, list[str]]
    replaced: list[str]
    encryption_file: str | None
    hostname: str
    files: dict[str, str | None]
    started: dict[str, bool]
    containerd: dict[str, str]
    containerd_release: Sequence[int]


class Checksum(TypedDict):
    path: str
    sha256: str


def _no_certificates() -> Certificates:
    return {"expiries": {}, "ca_expiries": {}, "can_sign": False, "renewal": {}}


@dataclass(frozen=True)
class HostFacts:
    """False, and all defaults, for a host that was not read."""

    was_read: bool = False

    # The machine.
    systemd: bool = False
    arch: str = ""
    cgroup: int = 2
    cpus: int = 0
    memory_mib: int = 0
    swap: list[str] = field(default_factory=list)
    free_mib: dict[str, int] = field(default_factory=dict)
    firewall: str | None = None
    # Why it cannot be opened.
    firewall_obstacle: str = ""
    package_manager: str | None = None
    containerd: str | None = None
    python: str = ""
    services: dict[str, str] = field(default_factory=dict)
    # The least and the most that its clock may be ahead of the controller's.
    clock_offset: Sequence[float] = (0, 0)

    # Its network. `ssh` is Ansible's own command for reaching it.
    addresses: list[str] = field(default_factory=list)
    default_addresses: list[str] = field(default_factory=list)
    route_needs_advertisements: bool = False
    listening: list[int] = field(default_factory=list)
    ssh_address: str | None = None
    ssh: list[str] | None = None
    mirror: MirrorAnswer | None = None

    # The node. `ca` is the fingerprint of the CA that it trusts, and `traces` whether anything of ours is on it.
    ca: str | None = None
    node_name: str | None = None
    joined: bool = False
    api_servers: list[str] = field(default_factory=list)
    # The API servers that a proxy of the user's own on this host knows.
    proxied_servers: list[str] = field(default_factory=list)
    record: NodeRecord | None = None
    traces: bool = False
    installation: Installation | None = None
    has_accepted: bool = False
    accepted_kubelet_flags: str | None = None
    instance_socket: str | None = None
    certificates: Certificates = field(default_factory=_no_certificates)
    agent_token: str | None = None
    # The generations of the CAs in its ca.crt, and the oldest that has signed a certificate of its kubelet.
    trusted_cas: list[int] = field(default_factory=lambda: [0])
    kubelet_ca: int = 0

    # What earlier runs left: a kubeadm command that is `unfinished`, the version that it `attempted`, the one that
    # last finished, and the units that are still `busy`, even though this look has `waited` for them.
    unfinished: str | None = None
    attempted: str | None = None
    migrated: str | None = None
    busy: list[str] = field(default_factory=list)
    waited: bool = False
    lock: Json | None = None

    # Its control plane.
    components: dict[str, Component] = field(default_factory=dict)
    # Static pods that are no YAML, or no Pod. What they would say is missing below.
    damaged_manifests: list[str] = field(default_factory=list)
    # Other files in that folder, such as backups, that the kubelet takes for a component's pod.
    manifest_copies: list[str] = field(default_factory=list)
    api_address: str | None = None
    api_port: int = 6443
    api_image_tag: str = ""
    etcd_tag: str | None = None
    # By component, the digest of each flag's value.
    component_flags: dict[str, dict[str, str]] = field(default_factory=dict)
    component_gates: dict[str, dict[str, bool]] = field(default_factory=dict)
    # By component, the minor that its static pod has it emulate. With a `trial`, that is our doing.
    emulated: dict[str, str] = field(default_factory=dict)
    trial: Trial | None = None
    admin: str | None = field(default=None, repr=False)
    encryption_flag: str | None = None
    encryption_file: Checksum | None = None
    rotation: Rotation | None = None
    # The SHA-256 of each public file that all control-plane hosts share. And the CAs that someone else has signed.
    shared_keys: dict[str, str] = field(default_factory=dict)
    intermediate_cas: list[str] = field(default_factory=list)
    external_etcd: bool = False
    foreign_etcd_data: bool = False
    etcd_states: list[EtcdState] = field(default_factory=list)
    etcd_members: list[EtcdMember] = field(default_factory=list)

    # Read only for an upgrade.
    applied: Applied | None = None
    kubelet_flags: dict[str, list[str]] = field(default_factory=dict)
    # By the file that sets them.
    kubelet_gates: dict[str, dict[str, bool]] = field(default_factory=dict)
    kubelet_config: str | None = None
    containerd_version: str | None = None
    # The new version of each package of a runtime from the distribution, or why that is not known.
    runtime_updates: dict[str, str] = field(default_factory=dict)
    runtime_updates_error: str = ""
    edited_manifests: list[str] = field(default_factory=list)
    unexplained_manifests: list[str] = field(default_factory=list)
    # The folder of kubeadm's patches. Only for an upgrade is it proved to reproduce the static pods.
    patches: str | None = None
    unreadable_after_restart: list[str] = field(default_factory=list)
    removed_apis: dict[str, str] = field(default_factory=dict)
    missing_images: list[str] = field(default_factory=list)
    # The alpha gates and APIs that are on, and the static pods that a trial could not change.
    alpha_features: list[str] = field(default_factory=list)
    untriable: list[str] = field(default_factory=list)

    # Read only for `adopt`: the fields of AsFound.
    as_found: Json = field(default_factory=dict, repr=False)

    def __bool__(self) -> bool:
        return self.was_read


class Identity(TypedDict):
    """`ca` is the fingerprint of the CA that it trusts. An `orphan` is taken to have lost its control plane."""

    ca: str | None
    node_name: str | None
    orphan: bool
