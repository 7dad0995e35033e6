"""Private to slipway.kube. The steps on hosts that have a task file of their own."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.json_data import Json
from ..facts import Identity
from ..levels import exceeds
from ..work import Checks, Work
from .agents import ReleaseToAgents
from .api import AwaitNodes, AwaitSilence
from .base import Effect, HostStep, Step


@dataclass(frozen=True)
class AwaitSsh(HostStep, effect=Effect.READS, runner="await_ssh"):
    timeout: int


class ReadCredentials(HostStep, effect=Effect.READS, runner="credentials"):
    """Connects the run to a cluster that it has just created, or brought back."""


@dataclass(frozen=True)
class AwaitControlPlane(HostStep, effect=Effect.READS, runner="control_plane"):
    """Each component on the host must answer, and etcd with a quorum read."""

    timeout: int
    version: str | None = None
    new_kubelet: bool = False
    advice: str = ""
    # The pods' probes may be made at once, where a new kubelet would first wait 10 to 20 s.
    probes_suffice: bool = False


@dataclass(frozen=True)
class Snapshot(HostStep, effect=Effect.RECORDS, runner="snapshot"):
    """A backup that stays on the host."""

    path: str
    about: Json
    patches: str | None


@dataclass(frozen=True)
class Restart(HostStep, effect=Effect.CHANGES, runner="restart"):
    services: list[str]


@dataclass(frozen=True)
class Reset(HostStep, effect=Effect.ERASES, runner="reset"):
    proof: Identity
    if_dead: AwaitSilence | None = None


@dataclass(frozen=True)
class NodeHook(HostStep, effect=Effect.CHANGES, runner="node_hook"):
    path: str
    failure: str


@dataclass(frozen=True)
class BatchHook(Step, effect=Effect.RECORDS, runner="batch_hook"):
    path: str
    batch: list[str]


@dataclass(frozen=True)
class Configure(Step, effect=Effect.RESTARTS, runner="change"):
    """Applies each host's work. If all that fail roll back, the batch returns to service after `verify_undone`."""

    hosts: list[str]
    level: str
    configuration: bool
    settings: bool
    checks: Checks
    verify_undone: AwaitNodes | None

    @property
    def effect(self) -> Effect:
        return Effect.DISTURBS if exceeds(self.level, "restart") else super().effect

    @property
    def targets(self) -> list[str]:
        return self.hosts


@dataclass(frozen=True)
class ConfigureByAgents(Step, effect=Effect.RESTARTS, runner="change"):
    """The same, for nodes that only their agents reach."""

    release: ReleaseToAgents
    verify_undone: AwaitNodes | None

    @property
    def effect(self) -> Effect:
        return max(self.release.effect, super().effect)

    @property
    def targets(self) -> list[str]:
        return self.release.targets


@dataclass(frozen=True)
class BatchStep(Step):
    """`hosts` has each one's part."""

    hosts: dict[str, Json]

    @property
    def targets(self) -> list[str]:
        return list(self.hosts)


@dataclass(frozen=True)
class Switch(BatchStep, effect=Effect.DISTURBS, runner="switch"):
    """Gives drained nodes their new versions, or puts them back. `configurations` has each one's `new` and `old`."""

    kept: dict[str, dict[str, str]]
    configurations: dict[str, dict[str, Work]]
    verify: AwaitNodes
    verify_undone: AwaitNodes


@dataclass(frozen=True)
class OsStep(BatchStep, runner="os"):
    """The slow part runs on the hosts by itself, so a batch takes each phase together."""

    timeout: int
    advice: str = ""

    def as_data(self) -> Json:
        return {**super().as_data(), "phase": self.kind.removeprefix("os_")}


class OsStart(OsStep, effect=Effect.DISTURBS):
    pass


class OsUpdateRuntime(OsStep, effect=Effect.DISTURBS):
    """From the distribution's packages."""


class OsAwaitEnd(OsStep, effect=Effect.READS):
    pass


class OsReboot(OsStep, effect=Effect.DISTURBS):
    """If the update needs it."""


class OsRebootConfigured(OsStep, effect=Effect.DISTURBS):
    """If the configuration has changed since the boot."""


class OsRebootOnce(OsStep, effect=Effect.DISTURBS):
    """If the host is still on the boot that it is told."""


class OsAwaitBoot(OsStep, effect=Effect.READS):
    pass


class OsConfirm(OsStep, effect=Effect.READS):
    pass


@dataclass(frozen=True)
class RepairHosts(BatchStep, effect=Effect.DISTURBS, runner="repair"):
    """It decides again before each repair step, from the `round` on. `peers` are the control-plane hosts to ask."""

    peers: list[str]
    round: Json


@dataclass(frozen=True)
class RepairMachine(Step, effect=Effect.ERASES, runner="machine"):
    """It decides again, and may find that the `action` is no longer due."""

    action: str
    uid: str
    name: str
    slots: int
