"""Private to slipway.kube. The steps that replace a cluster's keys."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..settings import Consent
from .api import ApiStep, NodesStep
from .base import Effect
from .node_actions import NodeAction


@dataclass(frozen=True)
class MakeKeys(ApiStep, effect=Effect.READS, runner="token"):
    """In the controller's memory, for StageKeys. The CAs carry the cluster's `identity`, and the rotation's `id`."""

    kinds: list[str]
    identity: str
    id: int
    algorithm: str
    lifetime: str


class ReadBundle(ApiStep, effect=Effect.READS, runner="token"):
    """The CAs that the control plane trusts, for TrustBundle."""


@dataclass(frozen=True)
class StageKeys(NodeAction, effect=Effect.RECORDS):
    kinds: list[str]
    id: int
    needs_token: ClassVar[bool] = True


@dataclass(frozen=True)
class AdvanceRotation(NodeAction, effect=Effect.RESTARTS):
    """Brings one control-plane host to a stage. `stored` is what kubeadm makes certificates by."""

    stage: int
    stored: dict[str, str]
    timeout: int


class RewriteStored(NodeAction, effect=Effect.RECORDS):
    """Has the API server store everything again, until etcd shows no other key."""


@dataclass(frozen=True)
class TrustBundle(NodeAction, effect=Effect.CHANGES):
    """With a `generation`, the kubelet also restarts, and gets its certificates from that CA."""

    generation: int | None
    timeout: int
    needs_token: ClassVar[bool] = True


@dataclass(frozen=True)
class TrustByAgents(NodesStep, effect=Effect.CHANGES):
    """The same, for nodes that only their agents reach."""

    generation: int | None
    timeout: int


class ForgetRotation(NodeAction, effect=Effect.RECORDS):
    """Erases the host's copy of the old keys."""


@dataclass(frozen=True)
class PublishBundle(ApiStep, effect=Effect.RECORDS):
    """Gives the CAs that the control plane trusts to all objects that embed them, and to the user's `kubeconfig`."""

    kubeconfig: str | None
    timeout: int


@dataclass(frozen=True)
class MarkNewPods(ApiStep, effect=Effect.RECORDS):
    """Records from when on pods have this rotation's keys. None ends that."""

    id: int | None


@dataclass(frozen=True)
class RenewPods(NodesStep, effect=Effect.DISTURBS):
    """Replaces the old pods that a drain has left."""

    timeout: int


@dataclass(frozen=True)
class ReplaceRestoredPods(ApiStep, effect=Effect.DISTURBS):
    """After a restore from before a rotation, replaces the pods that may have started with the backup's CA."""

    consent: Consent
    timeout: int


@dataclass(frozen=True)
class AwaitNewPods(ApiStep, effect=Effect.READS):
    timeout: int
