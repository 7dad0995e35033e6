"""A small model of a cluster and its machines. It imports nothing of the product."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from simulation_keys import Keys

THEIRS = "someone"


@dataclass
class Machine:
    name: str
    number: int
    server: bool
    pool: str | None = None
    zone: str | None = None
    # A provider has it, until it no longer `exists`.
    owned: bool = False
    exists: bool = True
    joined: bool = False
    # Versions. `kubelet` is the Node's, and empty without one.
    kubelet: str = ""
    installed: str = ""
    migrated: str = ""
    apiserver: str = ""
    controllers: str = ""
    # The binaries that behave as `apiserver`, and how far their trial is.
    tried: str = ""
    trial_stage: str = ""
    # The kubeadm command that has begun, and its version.
    unfinished: str = ""
    attempted: str = ""
    # The step that would cure it, or `never`. One that needs `fence` is off.
    fault: str = ""
    # What a step has stopped: `etcd`, `kube-apiserver`, `kubelet` or `host`.
    stopped: str = ""
    retired: bool = False
    # THEIRS, or the job that made it.
    cordon: str = ""
    annotations: dict[str, str] = field(default_factory=dict)
    # Of its operating system: `due`, `begun`, `installed` or `rebooted`.
    update: str = ""
    drifted: bool = False
    # Its runtime's settings, by hand.
    edited: bool = False
    # It is another cluster's node.
    foreign: bool = False
    boots: int = 0

    @property
    def reachable(self) -> bool:
        return self.exists and self.fault != "fence" and self.stopped != "host"

    @property
    def ready(self) -> bool:
        return bool(self.kubelet and self.joined and self.reachable and not self.fault and self.stopped != "kubelet")

    @property
    def serving(self) -> bool:
        return self.ready and not self.cordon

    def join(self, version: str) -> None:
        self.joined, self.unfinished = True, ""
        self.kubelet = self.installed = self.migrated = version
        self.apiserver = self.controllers = version if self.server else ""
        self.tried = self.trial_stage = ""

    def come_up(self) -> None:
        if self.stopped == "kubelet" and self.kubelet:
            self.kubelet = self.installed
        if self.stopped == "host":
            self.boots += 1
            self.update = "rebooted" if self.update == "installed" else self.update
        self.stopped = ""


@dataclass
class Pod:
    node: str
    starting: bool = False


@dataclass
class Budget:
    """With the workload that it covers."""

    name: str
    spec: dict[str, int | str]
    pods: list[Pod]


@dataclass
class World:
    dice: random.Random
    job: str
    # The slipway_ variables, without that prefix.
    settings: dict[str, Any] = field(default_factory=dict)
    machines: dict[str, Machine] = field(default_factory=dict)
    pools: list[dict[str, Any]] = field(default_factory=list)
    budgets: list[Budget] = field(default_factory=list)
    voters: set[str] = field(default_factory=set)
    learners: set[str] = field(default_factory=set)
    # kubeadm's stored version, which is empty until there is a cluster, and kube-proxy's.
    stored: str = ""
    proxy: str = ""
    network: str | None = None
    route: list[str] = field(default_factory=list)
    last_upgrade: dict[str, Any] = field(default_factory=dict)
    keys: Keys = field(default_factory=Keys)
    locked: bool = False
    token: bool = False
    with_tokens: set[str] = field(default_factory=set)
    # The machines that the job is to get rid of.
    doomed: set[str] = field(default_factory=set)
    # What the inventory has wrong: for a host's name, the machine at its address, and the machines that it lacks.
    answers_for: dict[str, str] = field(default_factory=dict)
    unlisted: set[str] = field(default_factory=set)
    # Whether things still break by themselves.
    unlucky: bool = False
    now: datetime = datetime(2026, 1, 1, tzinfo=timezone.utc)

    def add(self, name: str, server: bool, **given: Any) -> Machine:
        self.machines[name] = Machine(name, len(self.machines) + 1, server, **given)
        return self.machines[name]

    def at(self, host: str) -> Machine:
        """What SSH reaches under a host's name."""
        return self.machines[self.answers_for.get(host, host)]

    @property
    def nodes(self) -> list[Machine]:
        return [each for each in self.machines.values() if each.kubelet]

    def follow_keys(self) -> Keys:
        self.keys.follow({each.name: each.server for each in self.nodes if each.joined and not each.foreign})
        return self.keys

    def runs_etcd(self, name: str) -> bool:
        """A restart of the kubelet counts as an outage of the member."""
        machine = self.machines[name]
        return name in self.voters and machine.reachable and machine.stopped not in ("etcd", "kubelet")

    def runs_api(self, name: str) -> bool:
        machine = self.machines[name]
        return self.runs_etcd(name) and not machine.stopped and not machine.retired

    @property
    def has_quorum(self) -> bool:
        return 2 * sum(map(self.runs_etcd, self.voters)) > len(self.voters)

    @property
    def has_api(self) -> bool:
        return self.has_quorum and any(map(self.runs_api, self.voters))

    def is_ready(self, pod: Pod) -> bool:
        return not pod.starting and self.machines[pod.node].ready

    def allowed(self, budget: Budget, healthy: int | None = None) -> int:
        """How many evictions the budget allows, as Kubernetes' disruption controller counts."""
        [(rule, amount)], size = budget.spec.items(), len(budget.pods)
        count = scaled(amount, size, up=True)
        healthy = sum(map(self.is_ready, budget.pods)) if healthy is None else healthy
        return healthy - (count if rule == "minAvailable" else max(0, size - count))

    def start_pods(self) -> None:
        for budget in self.budgets:
            for pod in budget.pods:
                pod.starting = False


def scaled(amount: int | str, total: int, up: bool = False) -> int:
    return amount if isinstance(amount, int) else (int(amount[:-1]) * total + 99 * up) // 100
