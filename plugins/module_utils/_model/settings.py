"""Private to slipway.kube. A host's `slipway_` variables, once they are checked, and their defaults."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict, Union

from .._base.json_data import Json
from .sources import Sources

# A count, or a percentage such as "40%".
Share = Union[int, str]


class Window(TypedDict):
    schedule: str
    duration: str
    time_zone: str


class PodMatch(TypedDict):
    """The pods that a label selector matches, in one namespace or, with None, in all."""

    namespace: str | None
    selector: Json


# All pods, none, or those that any entry matches.
PodChoice = Union[bool, list[PodMatch]]


class Consent(TypedDict):
    """What a drain may cost."""

    evict_bare_pods: PodChoice
    evict_emptydir_pods: PodChoice
    bypass_budgets: PodChoice
    wait_for_jobs: PodChoice


class Taint(TypedDict):
    key: str
    value: str
    effect: str


class PoolSpec(TypedDict):
    """An entry of slipway_machine_pools. Its provider sees it as `provider_pool`."""

    name: str
    size: int
    provider: str
    role: Literal["worker", "control_plane"]
    zones: list[str]
    options: Json
    vars: Json
    adopt: list[str]
    max_surge: Share
    max_unavailable: Share
    join_timeout: int
    user_data: str
    # The rest is worked out: the settings that `vars` changes, and what is known of the provider.
    cluster: str
    overrides: Json
    provider_folder: str
    uses_no_log: bool


@dataclass(frozen=True)
class Settings(Sources):
    """`_settings/variables.py` reads and describes each. A list of documents has them loaded by the time of a plan."""

    version: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    cluster: str = "kubernetes"
    node_name: str = ""
    address: list[str] = field(default_factory=list)
    pool: str | None = None
    zone: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Taint] = field(default_factory=list)
    kubeconfig: str | None = None
    kubeconfig_context: str | None = None
    api_endpoint: str | None = None
    pod_subnets: list[str] = field(default_factory=lambda: ["10.244.0.0/16"])
    service_subnets: list[str] = field(default_factory=lambda: ["10.96.0.0/12"])
    cni_manifests: list[Json] = field(default_factory=list)
    addons: list[Json] | None = field(default=None, repr=False)
    corefile: str | None = field(default=None, repr=False)
    hardening: bool = False
    prune: list[str] = field(default_factory=list)
    firewall_api_clients: list[str] = field(default_factory=list)
    firewall_node_port_clients: list[str] = field(default_factory=list)

    adopt_vars: str | None = None
    move_etcd: bool = False
    adopted: bool = False
    api_proxy: str | None = None
    api_port: int = 6443
    host_defaults: Json = field(default_factory=dict)

    kubeadm_config: list[Json] = field(default_factory=list)
    os_configs: list[Json] = field(default_factory=list)
    sysctls: dict[str, str] = field(default_factory=dict)
    kernel_modules: list[str] = field(default_factory=list)
    disruption_rules: list[dict[str, str]] = field(default_factory=list)
    agent: bool = False
    ignore_preflight_errors: list[str] = field(default_factory=list)

    nodes: list[str] = field(default_factory=list)
    reason: str | None = None
    rotate: list[str] = field(default_factory=list)
    confirm: str | None = None
    control_plane_only: bool = False
    break_lock: bool = False
    report_dir: str | None = None

    max_unavailable: Share | dict[str, Share] = 1
    trial: bool = False
    trial_soak: int = 0
    plan_hash: list[str] = field(default_factory=list)
    before_node: str | None = None
    after_node: str | None = None
    after_batch: str | None = None
    gates: list[dict[str, str]] = field(default_factory=list)
    gate_timeout: int = 1800
    node_timeout: int = 300
    reboot_timeout: int = 900

    drain_timeout: int = 600
    bypass_budgets: PodChoice = False
    evict_bare_pods: PodChoice = False
    evict_emptydir_pods: PodChoice = False
    wait_for_jobs: PodChoice = False
    evict_unschedulable_pods: bool = False
    abandon_local_volumes: bool = False

    wave: int = 0
    max_clusters: int | None = None
    wave_soak: int = 0
    after_wave: str | None = None
    failure_budget: Share = 0
    maintenance_windows: list[Window] = field(default_factory=list)
    planned: dict[str, str] | None = None
    results: None = None

    health_checks: list[Json] = field(default_factory=list)
    unhealthy_after: int = 300
    max_unhealthy: Share = "40%"
    floor_of_one: bool = False
    repair_ladder: list[str] = field(default_factory=lambda: ["evidence", "restart", "reboot", "fence", "replace"])
    fence: str | None = None
    host_is_off: bool = False
    repair_timeout: int = 600
    repair_cooldown: int = 300
    repair_limit: int = 3
    repair_memory: int = 3600
    max_repairs: int = 1
    remediate_control_plane: bool = False

    machine_pools: list[PoolSpec] = field(default_factory=list)
    management_kubeconfig: str | None = None
    machine_templates: dict[str, dict[str, str]] = field(default_factory=dict)
    autonode: dict[str, object] | None = field(default=None, repr=False)

    backup_dir: str | None = None
    backup_host: str | None = None
    backup_passphrase: str | None = field(default=None, repr=False)
    backup_recipients: list[str] = field(default_factory=list)
    backup_identity: str | None = field(default=None, repr=False)
    backup_keep: int | None = None
    backup: str | None = None

    registry_mirrors: dict[str, list[str]] = field(default_factory=dict)
    mirror_dir: str | None = None
    mirror_from: str | None = None
    mirror_arch: list[str] = field(default_factory=lambda: ["amd64"])
    push: bool = False
    proxy: str | None = field(default=None, repr=False)
    no_proxy: list[str] | None = None
    # All of them, as one PEM text.
    ca_certificates: str | None = None
    registry_credentials: dict[str, dict[str, str]] | None = field(default=None, repr=False)

    @property
    def endpoint_moves(self) -> bool:
        """The controlPlaneEndpoint is one API server's address, and only hosts that join use it."""
        return bool(self.api_proxy and not self.api_endpoint)

    @property
    def manifests(self) -> list[Json] | None:
        """All that is kept applied. None leaves everything as it is."""
        return None if self.addons is None and not self.cni_manifests else [*self.cni_manifests, *(self.addons or ())]

    @property
    def consent(self) -> Consent:
        return {
            "evict_bare_pods": self.evict_bare_pods,
            "evict_emptydir_pods": self.evict_emptydir_pods,
            "bypass_budgets": self.bypass_budgets,
            "wait_for_jobs": self.wait_for_jobs,
        }

    def pick(self, *names: str) -> Json:
        """As plain data, for a step that needs only these."""
        return {name: getattr(self, name) for name in names}
