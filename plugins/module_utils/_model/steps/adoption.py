"""Private to slipway.kube. The steps that take over a cluster, and those that only an adopted cluster needs."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.json_data import Json
from .api import ApiStep
from .base import Effect, HostStep
from .hosts import BatchStep
from .node_actions import NodeAction


@dataclass(frozen=True)
class WriteVariables(ApiStep, effect=Effect.RECORDS):
    """On the controller. `by_host` has, for each variable that hosts differ in, each host's value."""

    path: str
    variables: Json
    by_host: dict[str, Json]
    shown: bool


class Adopt(BatchStep, effect=Effect.CHANGES, runner="adopt"):
    """Each host's part is a Takeover. It restarts nothing that the node runs."""


@dataclass(frozen=True)
class ShareFiles(HostStep, effect=Effect.CHANGES, runner="share_files"):
    """Gives a new control-plane host the user's files that the static pods on `source` need."""

    source: str
    patches: str | None


@dataclass(frozen=True)
class FetchEtcd(NodeAction, effect=Effect.RECORDS):
    """Pulls etcd's image, and checks that it can run on the members' data."""

    version: str
    documents: list[Json]


@dataclass(frozen=True)
class MoveEtcd(NodeAction, effect=Effect.RESTARTS):
    """Moves the host's member from its service into a static pod, and points the API server at it."""

    version: str
    documents: list[Json]
    timeout: int


@dataclass(frozen=True)
class LeaveEndpoint(NodeAction, effect=Effect.CHANGES):
    """Points a control-plane host's kubeconfigs at its `own` API server, where they name the `old` endpoint."""

    old: str
    own: str


@dataclass(frozen=True)
class MoveEndpoint(ApiStep, effect=Effect.RECORDS):
    """Tells kubeadm, and so the hosts that join."""

    old: str
    new: str
