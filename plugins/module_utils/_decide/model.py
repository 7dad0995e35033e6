"""Private to slipway.kube. What a job knows when it decides, and what it decides."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from .amounts import parse_amount

Json = dict[str, Any]

CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
POOL_LABEL = "slipway.kube/pool"
ZONE_LABEL = "topology.kubernetes.io/zone"
CORDON_ANNOTATION = "slipway.kube/cordon"
# The API server takes it from our User-Agent.
FIELD_MANAGER = "slipway.kube"


@dataclass
class Host:
    """An inventory host. `facts` is empty when it was not observed, and `error` then says why."""

    name: str
    settings: Json
    control_plane: bool = False
    worker: bool = False
    selected: bool = True
    facts: Json = field(default_factory=dict)
    error: str = ""
    # How the host differs from its work, once it has compared them. Or why it could not.
    survey: Json = field(default_factory=dict)
    # It belongs to a machine pool that this run may change.
    replaceable: bool = False
    # A pool's worker is no host of the inventory, and has none.
    ssh: bool = True
    # Where the inventory says that it is.
    address: str = ""
    # The Node that answers there in its place, if one does. That host's facts are not this one's.
    displaced_by: str = ""

    @property
    def observed(self) -> bool:
        """`remediate` leaves out the hosts that it has no reason to look at."""
        return bool(self.facts or self.error or not self.ssh)

    @property
    def record(self) -> Json:
        """What this collection last wrote about the host, in /etc/slipway/node.json."""
        return self.facts.get("record") or {}

    @property
    def installation(self) -> Json:
        """How the node is put together, if this collection did not build it."""
        return self.facts.get("installation") or {}

    @property
    def programs(self) -> dict[str, Json]:
        """Of such a node, those that an upgrade moves. One that some other package owns is that package's affair."""
        found = self.installation.get("programs", {})
        return {name: each for name, each in found.items() if each["version"] and each["package"] in (None, name)}

    @property
    def versions(self) -> dict[str, str]:
        return self.record.get("versions") or {name: each["version"] for name, each in self.programs.items()}

    @property
    def node_name(self) -> str:
        return self.facts.get("node_name") or self.settings["node_name"]

    @property
    def labels(self) -> dict[str, str]:
        wanted = {POOL_LABEL: self.settings["pool"], ZONE_LABEL: self.settings["zone"]}
        return {key: value for key, value in wanted.items() if value}

    @property
    def components(self) -> dict[str, Json]:
        """Each control-plane component's own answer: `version`, and `error` unless it is healthy."""
        return self.facts.get("components") or {}


@dataclass
class MachinePool:
    """`spec` is its entry in slipway_machine_pools, and `listed` what its provider has, by name."""

    spec: Json
    settings: Json
    listed: dict[str, Json]
    selected: bool = True

    @property
    def name(self) -> str:
        return self.spec["name"]

    @property
    def serves(self) -> bool:
        """Its machines are control-plane nodes."""
        return bool(self.spec["role"] == "control_plane")

    def pace(self, size: int, repairing: bool) -> tuple[int, int]:
        """Its surge and its max unavailable. As in a Deployment, one rounds up, one down, and they are not both 0."""
        surge = parse_amount(self.spec["max_surge"], "max_surge").of(size, round_up=True)
        # A repair that deleted first, and was killed, would leave no sign that the pool is short.
        surge = min(max(surge, 1), self.settings["max_repairs"]) if repairing else surge
        return surge, max(parse_amount(self.spec["max_unavailable"], "max_unavailable").of(size), int(not surge))

    def most_deletions(self, repairing: bool) -> int:
        """Of machines that have worked, at once."""
        return self.settings["max_repairs"] if repairing else sum(self.pace(self.spec["size"], False))

    def host(self, name: str, zone: str | None = None) -> Host:
        """One of its machines, as the inventory would describe it."""
        settings = {**self.settings, "node_name": name, "pool": self.name, "zone": zone, "agent": not self.serves}
        return Host(name, settings, self.serves, not self.serves, self.selected, replaceable=self.selected)


@dataclass
class Owners:
    """The objects of the controllers that own nodes. Each list is read only if a Node names that controller."""

    node_pools: dict[str, Json] = field(default_factory=dict)
    claims: list[Json] = field(default_factory=list)
    deployments: list[Json] = field(default_factory=list)
    machines: list[Json] = field(default_factory=list)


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


@dataclass
class Live:
    """A running cluster, as its API shows it."""

    nodes: dict[str, Json]
    authority: str = ""
    configuration: Json = field(default_factory=dict)
    kube_proxy: str | None = None
    network_digest: str | None = None
    leftover_tokens: bool = False
    lock_holder: str | None = None
    stale_lock: bool = False
    pods: list[Json] = field(default_factory=list)
    budgets: list[Json] = field(default_factory=list)
    webhooks: list[Json] = field(default_factory=list)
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
    invited: list[str] = field(default_factory=list)
    owners: Owners = field(default_factory=Owners)
    pause: str | None = None
    local_volumes: list[LocalVolume] = field(default_factory=list)
    # By hook, after_node or after_batch: the nodes for which an earlier run of this job did not get to it.
    owed_hooks: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Situation:
    """One cluster at one moment. Without `live`, `api_error` says why the API could not be read, if it was tried."""

    name: str
    hosts: list[Host]
    now: datetime
    live: Live | None = None
    api_error: str = ""
    limited: bool = False
    surveyed: bool = False
    # In base64, if a host runs it.
    node_agent: str = ""
    # For `restore`, the manifest of the archive, which has been checked, with its `name`.
    backup: Json = field(default_factory=dict)
    # The controller's disk is discarded after the run.
    ephemeral: bool = False
    # What stands for the cluster in the group kube_clusters.
    entry: Host | None = None
    pools: list[MachinePool] = field(default_factory=list)
    # --limit leaves out none of it. Only then are the nodes that have no host replaced.
    whole: bool = True
    # In a rollout it would wait for another of this run's clusters.
    follows: bool = False
    # The faults of the documents that the job goes without, each with its setting.
    unread: dict[str, str] = field(default_factory=dict)
    # The inventory's workers that the run leaves out. They are looked at only for what a dead run left going.
    bystanders: list[Host] = field(default_factory=list)

    @property
    def settings(self) -> Json:
        """For the variables that all of a cluster's hosts share."""
        return (self.entry or next((host for host in self.hosts if host.selected), self.hosts[0])).settings

    @property
    def selected(self) -> list[Host]:
        return [host for host in self.hosts if host.selected]

    @property
    def control_planes(self) -> list[Host]:
        return [host for host in self.hosts if host.control_plane]

    def node(self, host: Host) -> Json | None:
        return self.live.nodes.get(host.node_name) if self.live else None


@dataclass
class Plan:
    """`problems` refuse the job. `shortfalls` let it run, and fail it at the end. All hosts do their `work` at once."""

    problems: list[str] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    work: dict[str, Json] = field(default_factory=dict)
    steps: list[Json] = field(default_factory=list)
    # What many steps need.
    shared: Json = field(default_factory=dict)
    # In place of a plan: the hosts to observe before asking again.
    observe: list[str] = field(default_factory=list)
    # They first wait for the work that an earlier run left going.
    await_work: bool = False
    # The work is a survey, after which the real plan is made.
    again: bool = False
    # The hosts whose own lock it takes, since the API may be down or full.
    host_locks: list[str] = field(default_factory=list)
    # The hosts whose API servers it stops for good.
    leaving: list[str] = field(default_factory=list)
    # Why the job does not apply to this cluster, if it does not.
    skipped: str = ""
    # Why no batch could begin just now.
    pause: str = ""
    hash: str | None = None
    # The hosts that differ from the inventory, if the job has compared them.
    drift: list[str] | None = None
    # The cluster takes its lock with it.
    ends_cluster: bool = False
    # Of a machine pool's round: what the next is planned from, if there is one, and what if this one fails.
    next_round: Json | None = None
    failed_round: Json | None = None
    # The machines that this run has itself created or awaited, and not seen join.
    unjoined: list[str] = field(default_factory=list)


def is_ready(node: Mapping[str, Any] | None) -> bool:
    """Works for pods too."""
    conditions = (node or {}).get("status", {}).get("conditions") or []
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)


def is_control_plane(node: Mapping[str, Any]) -> bool:
    return CONTROL_PLANE_LABEL in (node["metadata"].get("labels") or {})


def is_cordoned(node: Mapping[str, Any]) -> bool:
    return bool(node.get("spec", {}).get("unschedulable"))


def is_our_cordon(node: Mapping[str, Any]) -> bool:
    """Our mark outlasts `kubectl uncordon`, so it counts only if nobody else has cordoned the node since."""
    metadata = node.get("metadata", {})
    if CORDON_ANNOTATION not in (metadata.get("annotations") or {}):
        return False
    writers = (each for each in metadata.get("managedFields") or () if each.get("manager") != FIELD_MANAGER)
    return not is_cordoned(node) or not any(field_at(each, "fieldsV1.f:spec.f:unschedulable") == {} for each in writers)


def cordoned_by(node: Mapping[str, Any] | None) -> str:
    """The job that left the node cordoned, if one of ours did. Only that job takes the cordon back."""
    ours = node and is_our_cordon(node)
    return str(record_on(node, CORDON_ANNOTATION).get("by", "")).partition(" ")[0] if ours else ""


def record_on(node: Mapping[str, Any] | None, annotation: str) -> Json:
    """Empty unless the annotation holds a JSON object."""
    try:
        record = json.loads(((node or {}).get("metadata", {}).get("annotations") or {}).get(annotation, "{}"))
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def kubelet_version(node: Mapping[str, Any]) -> str:
    return node.get("status", {}).get("nodeInfo", {}).get("kubeletVersion", "").removeprefix("v")


def internal_addresses(node: Mapping[str, Any]) -> list[str]:
    addresses = node.get("status", {}).get("addresses") or []
    return [entry["address"] for entry in addresses if entry["type"] == "InternalIP"]


def field_at(value: Any, path: str) -> Any:
    """By a dotted path. None if it is not there."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listing(names: Iterable[str], most: int = 10) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def by_message(findings: Iterable[tuple[str, str]]) -> list[str]:
    """From (host, message) pairs, one line for each message: a thousand hosts often share one fault."""
    hosts = defaultdict(list)
    for host, message in findings:
        hosts[message].append(host)
    return [f"{listing(names)}: {message}" for message, names in hosts.items()]
