"""Private to slipway.kube. The steps that run kubeadm on a host."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.json_data import Json
from .base import Effect, HostStep, Step


@dataclass(frozen=True)
class KubeadmStep(HostStep, runner="kubeadm"):
    """An empty `version` means the host's own kubeadm."""

    version: str
    ignore_preflight_errors: list[str]

    @property
    def command(self) -> str:
        return self.kind.removeprefix("kubeadm_")

    def as_data(self) -> Json:
        return {**super().as_data(), "command": self.command}


@dataclass(frozen=True)
class KubeadmInit(KubeadmStep, effect=Effect.CHANGES):
    config: list[Json]


@dataclass(frozen=True)
class KubeadmJoin(KubeadmStep, effect=Effect.CHANGES):
    """Without `wait`, it goes on by itself until KubeadmWait collects it."""

    config: list[Json]
    endpoint: str
    wait: bool = True


class KubeadmWait(KubeadmStep, effect=Effect.READS):
    pass


class KubeadmAccept(KubeadmStep, effect=Effect.RECORDS):
    """Records that a command which was cut short has done its work."""


@dataclass(frozen=True)
class KubeadmUploadCerts(KubeadmStep, effect=Effect.RECORDS):
    config: list[Json]


@dataclass(frozen=True)
class KubeadmUploadConfig(KubeadmStep, effect=Effect.RECORDS):
    config: list[Json]


@dataclass(frozen=True)
class KubeadmUpgrade(KubeadmStep):
    """`patches` is the user's folder, and `kept` has by target the patches that keep hand edits."""

    patches: str | None
    kept: dict[str, str]
    skip_phases: list[str]
    advice: str = ""
    keeps_etcd: bool = False


class KubeadmUpgradeApply(KubeadmUpgrade, effect=Effect.RESTARTS):
    pass


class KubeadmUpgradeNode(KubeadmUpgrade, effect=Effect.RESTARTS):
    pass


@dataclass(frozen=True)
class Migrate(Step, effect=Effect.READS, runner="migrate"):
    """Takes these workers' steps side by side."""

    runs: list[Step]

    @property
    def parts(self) -> list[Step]:
        return self.runs

    def as_data(self) -> Json:
        hosts = {host: run.as_data() for run in self.runs for host in run.targets}
        return {"title": self.title, "kind": self.kind, "runner": self.runner, "hosts": hosts}
