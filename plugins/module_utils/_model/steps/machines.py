"""Private to slipway.kube. The steps that make and delete machines, through a provider, Karpenter or Cluster API."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._base.json_data import Json
from ..settings import Consent, PoolSpec
from .api import ApiStep, NodesStep
from .base import Effect, Step


@dataclass
class Round:
    """`aim` is `scale`, `roll` or `repair`. The lists of names tell a later round what this run has done."""

    pool: str
    aim: str
    version: str | None
    # By slipway_nodes or, in a repair, by a health check that may act just now.
    named: list[str] = field(default_factory=list)
    # What follows depends on it, so a machine that cannot go stops the run.
    strict: bool = False
    # The last round failed, so this one only deletes the machines that did not join.
    failed: bool = False
    created: list[str] = field(default_factory=list)
    awaited: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PoolRounds(Step, effect=Effect.RECORDS, runner="pool"):
    """Unfolds in rounds, from this one on. Each is planned afresh, and passes the gate by itself."""

    round: Round


@dataclass(frozen=True)
class ProviderStep(Step):
    pool: PoolSpec
    machines: list[Json]

    @property
    def targets(self) -> list[str]:
        return [machine["name"] for machine in self.machines]


@dataclass(frozen=True)
class CreateMachines(ProviderStep, effect=Effect.RECORDS, runner="create"):
    """Machines that `join_alone` do so from the plan's blueprint. The others are finished over SSH."""

    join_alone: bool


class DeleteMachines(ProviderStep, effect=Effect.ERASES, runner="delete"):
    pass


@dataclass(frozen=True)
class IssueMachineTokens(ApiStep, effect=Effect.RECORDS):
    """Returns the machines with their user-data."""

    blueprint: Json
    machines: list[Json]


class RevokeMachineTokens(NodesStep, effect=Effect.RECORDS):
    pass


@dataclass(frozen=True)
class AwaitMachines(ApiStep, effect=Effect.READS):
    """`marks` has, for each Node, the labels and annotations that make it the pool's."""

    marks: dict[str, Json]
    timeout: int


@dataclass(frozen=True)
class MarkJoined(ApiStep, effect=Effect.RECORDS):
    marks: dict[str, Json]


@dataclass(frozen=True)
class MarkLeaving(ApiStep, effect=Effect.DISTURBS):
    """Only while `floor` of the `others` are in service. From then on, any later run finishes their removal."""

    marks: dict[str, Json]
    others: list[str]
    floor: int


@dataclass(frozen=True)
class OwnerStep(ApiStep):
    """Has a controller replace the Nodes that it `destroys`."""

    destroys: list[str]
    timeout: int


@dataclass(frozen=True)
class DeleteClaims(OwnerStep, effect=Effect.ERASES):
    pool: str
    uids: list[str]
    consent: Consent


@dataclass(frozen=True)
class RollDeployment(OwnerStep, effect=Effect.ERASES):
    """Deletes that one `machine`, or else sets the version and the machine `template`."""

    root: str
    name: str
    version: str
    template: str
    machine: dict[str, str] | None


@dataclass(frozen=True)
class CheckSuccessors(ApiStep, effect=Effect.READS):
    """A NodePool's Nodes beyond those that were `known` must run the version's minor."""

    pool: str
    known: list[str]
    version: str
