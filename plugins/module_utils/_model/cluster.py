"""Private to slipway.kube. A running cluster, as its API shows it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from .._base.json_data import Json
from .addon_objects import AddonState
from .trial import LastUpgrade


@dataclass
class Owners:
    """The objects of the controllers that own nodes. Each list is read only if a Node names that controller."""

    node_pools: dict[str, Json] = field(default_factory=dict)
    claims: list[Json] = field(default_factory=list)
    deployments: list[Json] = field(default_factory=list)
    machines: list[Json] = field(default_factory=list)
    # The Clusters that the MachineDeployments are in, and the machine templates of the kinds that they use.
    clusters: list[Json] = field(default_factory=list)
    templates: list[Json] = field(default_factory=list)


@dataclass
class Watch:
    """A health check, and what the cluster holds for it. `operated` means that a controller there runs it too."""

    policy: Json
    machines: list[Json] = field(default_factory=list)
    cluster: Json | None = None
    operated: bool = False
    operated_targets: frozenset[str] = frozenset()
    template: Json = field(default_factory=dict)
    template_fault: str = ""
    requests_path: str = ""
    requests: dict[str, Json] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str((self.policy.get("metadata") or {}).get("name") or "unnamed")

    @property
    def title(self) -> str:
        return f"Health check {self.name}"


@dataclass
class ShutGate:
    words: str
    # No wait will open it.
    for_good: bool


class LocalVolume(NamedTuple):
    """A bound PersistentVolume whose data is on a node's own disk. `affinity` is its required node selector."""

    name: str
    claim: str
    affinity: Json


class SystemAddon(TypedDict):
    """kube-proxy or CoreDNS. `text` is its configuration, and `original` what that was before the inventory's."""

    text: str
    image: str
    original: str
    asked: Json
    unfinished: bool
    # The cluster's creation has yet to try the inventory's text.
    owed: bool


class ServingRequest(NamedTuple):
    """A kubelet's request for a serving certificate that waits. Without a `fault`, it may be approved."""

    name: str
    node: str
    fault: str


@dataclass
class PastRuns:
    # The last that changed the cluster, oldest first.
    runs: list[dict[str, str]] = field(default_factory=list)
    # By kind, how long a step took on average, in the last run that had one.
    step_seconds: dict[str, float] = field(default_factory=dict)


@dataclass
class Cluster:
    """A running cluster, as its API shows it."""

    nodes: dict[str, Json]
    # The fingerprint of its CA.
    ca: str = ""
    configuration: Json = field(default_factory=dict)
    kube_proxy: str | None = None
    network_digest: str | None = None
    leftover_tokens: bool = False
    lock_holder: str | None = None
    stale_lock: bool = False
    pods: list[Json] = field(default_factory=list)
    pdbs: list[Json] = field(default_factory=list)
    webhooks: list[Json] = field(default_factory=list)
    jobs: list[Json] = field(default_factory=list)
    kubelet_configuration: Json = field(default_factory=dict)
    route: list[str] = field(default_factory=list)
    serves_machines: bool = False
    watches: list[Watch] = field(default_factory=list)
    homeless_histories: dict[str, str] = field(default_factory=dict)
    shut_gates: list[ShutGate] = field(default_factory=list)
    proxy_configuration: Json = field(default_factory=dict)
    # By kind, what slipway_kubeadm_config asked for when it was last stored.
    asked_before: dict[str, Json] = field(default_factory=dict)
    # By the name of each agent pool's Secret: its `current` and `next` documents, and the digest of its `token`.
    offers: dict[str, Json] = field(default_factory=dict)
    # For `coredns` and `kube-proxy`, unless it is as kubeadm made it: `absent`, `own`, `pinned` by a digest,
    # or `dormant`, with only its ConfigMap left.
    addons: dict[str, str] = field(default_factory=dict)
    # By add-on, its hand edits in words. And the kubeadm patch that keeps CoreDNS's, if one can.
    addon_edits: dict[str, str] = field(default_factory=dict)
    coredns_patch: Json = field(default_factory=dict)
    # Asked for only if no host can say.
    server_version: str = ""
    # The machines that hold a token to join with.
    with_tokens: list[str] = field(default_factory=list)
    owners: Owners = field(default_factory=Owners)
    pause: str | None = None
    local_volumes: list[LocalVolume] = field(default_factory=list)
    # By hook, after_node or after_batch: the nodes for which an earlier run of this job did not get to it.
    owed_hooks: dict[str, list[str]] = field(default_factory=dict)
    addon_state: AddonState = field(default_factory=AddonState)
    past: PastRuns = field(default_factory=PastRuns)
    # By Node, the boot that an unfinished `reboot` was to end.
    reboots: dict[str, str] = field(default_factory=dict)
    system_addons: dict[str, SystemAddon] = field(default_factory=dict)
    serving_requests: list[ServingRequest] = field(default_factory=list)
    # By a rotation's id: a pod that was made after this time has its keys.
    rotated_since: dict[int, str] = field(default_factory=dict)
    long_lived_tokens: list[str] = field(default_factory=list)
    last_upgrade: LastUpgrade | None = None
