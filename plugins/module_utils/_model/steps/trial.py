"""Private to slipway.kube. The steps that let an upgrade be taken back."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.json_data import Json
from .api import ApiStep
from .base import Effect, Step
from .node_actions import NodeAction


@dataclass(frozen=True)
class BeginTrial(NodeAction, effect=Effect.RESTARTS):
    """A host whose components do not come up puts the old ones back. The `canary` awaits its kubelet's verdict too."""

    version: str
    timeout: int
    canary: bool


@dataclass(frozen=True)
class EndTrial(NodeAction, effect=Effect.RESTARTS):
    """A host that is ailing serves nobody, so `if_ailing` needs no other to stand in for it."""

    timeout: int
    if_ailing: bool = False

    @property
    def effect(self) -> Effect:
        return Effect.CHANGES if self.if_ailing else super().effect


class AnnounceCommit(NodeAction, effect=Effect.RECORDS):
    """Every host learns of the commit before any makes it, since `rollback` may not reach the one that has."""


@dataclass(frozen=True)
class NoteBaseline(ApiStep, effect=Effect.RECORDS):
    """What is amiss before a trial is not held against it."""


@dataclass(frozen=True)
class WatchTrial(ApiStep, effect=Effect.READS):
    """`servers` are the control-plane Nodes. A node or a workload has `patience` seconds to recover."""

    version: str
    servers: list[str]
    seconds: int
    gates: list[dict[str, str]]
    patience: int


@dataclass(frozen=True)
class RememberUpgrade(ApiStep, effect=Effect.RECORDS):
    """The fields of LastUpgrade."""

    target: str
    control_plane: str
    kubelets: dict[str, str]
    began: int
    backups: dict[str, str]


@dataclass(frozen=True)
class Attempt(Step, effect=Effect.READS, runner="attempt"):
    """If one of its `steps` fails, it takes the `way_back`, and stops the run with the words `undone`.

    The way back leaves lost hosts behind. `to_finish` is said if it has not got to its end.
    """

    steps: list[Step]
    way_back: list[Step]
    undone: str
    to_finish: str

    @property
    def parts(self) -> list[Step]:
        return [*self.steps, *self.way_back]

    def as_data(self) -> Json:
        inner = {"steps": self.steps, "way_back": self.way_back}
        return {**super().as_data(), **{name: [step.as_data() for step in own] for name, own in inner.items()}}
