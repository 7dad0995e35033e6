"""Private to slipway.kube. The steps that the module node_step takes, as the action of their kind's name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..._base.json_data import Json
from ..facts import Identity
from ..work import Recipe, Work
from .api import AwaitSilence
from .base import Effect, HostStep

_NO_ARGUMENTS = ("title", "host", "member", "if_dead")


class NodeAction(HostStep, runner="node"):
    needs_token: ClassVar[bool] = False

    @property
    def arguments(self) -> Json:
        return {name: value for name, value in vars(self).items() if name not in _NO_ARGUMENTS}

    def as_data(self) -> Json:
        arguments = self.arguments
        rest = {name: value for name, value in super().as_data().items() if name not in arguments}
        return {**rest, "arguments": arguments, "needs_token": self.needs_token}


@dataclass(frozen=True)
class TakeLock(NodeAction, effect=Effect.RECORDS):
    holder: Json
    until: str
    seen: Json | None


@dataclass(frozen=True)
class Install(NodeAction, effect=Effect.CHANGES):
    work: Work
    network_option: str
    mirrors: dict[str, list[str]]


@dataclass(frozen=True)
class Balance(NodeAction, effect=Effect.CHANGES):
    """Points the node's load balancer at these API servers."""

    addresses: list[str]


@dataclass(frozen=True)
class Admit(NodeAction, effect=Effect.RECORDS):
    """Opens the node's firewall to the addresses of hosts that are about to become nodes, or members of etcd."""

    nodes: list[str]
    members: list[str]


@dataclass(frozen=True)
class Retire(NodeAction, effect=Effect.RESTARTS):
    """Stops the API server for good."""

    if_dead: AwaitSilence


@dataclass(frozen=True)
class MemberAction(NodeAction):
    """It acts on a member of etcd, and only goes through its host."""

    member: str
    member_id: str

    @property
    def targets(self) -> list[str]:
        return [self.member]


@dataclass(frozen=True)
class RemoveMember(MemberAction, effect=Effect.ERASES):
    only_if_dead: bool


@dataclass(frozen=True)
class Defragment(MemberAction, effect=Effect.CHANGES):
    timeout: int


class Compact(NodeAction, effect=Effect.RECORDS):
    pass


class ClearAlarms(NodeAction, effect=Effect.RECORDS):
    pass


@dataclass(frozen=True)
class SignCertificates(NodeAction, effect=Effect.CHANGES):
    """It is `urgent` if the host serves nobody, since they have expired."""

    stored: dict[str, str]
    kubelet: bool
    urgent: bool


@dataclass(frozen=True)
class LoadCertificates(NodeAction, effect=Effect.RESTARTS):
    kubelet: bool
    urgent: bool
    timeout: int


@dataclass(frozen=True)
class ConfirmCertificates(NodeAction, effect=Effect.READS):
    timeout: int


@dataclass(frozen=True)
class EnrolKubelet(NodeAction, effect=Effect.CHANGES):
    timeout: int
    needs_token: ClassVar[bool] = True


@dataclass(frozen=True)
class TakeBackup(NodeAction, effect=Effect.RECORDS):
    """`about` goes into the archive's manifest."""

    about: Json
    patches: str | None


@dataclass(frozen=True)
class StoreBackup(NodeAction, effect=Effect.RECORDS):
    folder: str
    name: str
    ca: str
    keep: int | None


class ClearLeftovers(NodeAction, effect=Effect.RECORDS):
    pass


@dataclass(frozen=True)
class UnpackBackup(NodeAction, effect=Effect.RECORDS):
    """A rehearsal, before any control plane stops."""

    identity: Identity
    recipe: Recipe
    size: int


@dataclass(frozen=True)
class StopControlPlane(NodeAction, effect=Effect.DISTURBS):
    identity: Identity


@dataclass(frozen=True)
class StartRestored(NodeAction, effect=Effect.ERASES):
    """With `documents`, kubeadm writes the host's certificates and static pods anew. The old data goes `aside`."""

    identity: Identity
    recipe: Recipe
    size: int
    aside: str
    documents: list[Json] | None
    fresh: bool


@dataclass(frozen=True)
class ConfirmRestored(NodeAction, effect=Effect.READS):
    version: str
    revision: int
    timeout: int


@dataclass(frozen=True)
class ConfirmNodes(NodeAction, effect=Effect.READS):
    """The `proved` have been awaited, and the `expected` should have Nodes. The plan tells of the `reported`."""

    version: str
    timeout: int
    proved: list[str]
    expected: list[str]
    reported: list[str]
    versions_known: bool
