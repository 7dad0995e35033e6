"""Private to slipway.kube. The steps that serve the node agents."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from ..._base.json_data import Json
from ..levels import exceeds
from .api import ApiStep
from .base import Effect, HostStep


class Release(TypedDict, total=False):
    """Lets an agent apply the document with this `hash`, up to the disruption in `allow`."""

    hash: str
    allow: str
    settle: int
    timeout: int


@dataclass(frozen=True)
class PublishToAgents(ApiStep, effect=Effect.RECORDS):
    """Puts the document in each Node's Secret, with only the files for its host name."""

    slot: str
    document: Json
    hostnames: dict[str, str | None]


@dataclass(frozen=True)
class WithdrawFromAgents(ApiStep, effect=Effect.RECORDS):
    nodes: list[str]


@dataclass(frozen=True)
class RevokeAgentToken(ApiStep, effect=Effect.RECORDS):
    """Of a pool whose agents shared one, once none of the `nodes` needs it."""

    secret: str
    nodes: list[str]


class RemoveAgentToken(HostStep, effect=Effect.CHANGES, runner="agent_token"):
    pass


@dataclass(frozen=True)
class ReleaseToAgents(ApiStep, effect=Effect.CHANGES):
    releases: dict[str, Release]
    reboot_timeout: int

    @property
    def effect(self) -> Effect:
        drains = any(exceeds(release["allow"], "restart") for release in self.releases.values())
        return Effect.DISTURBS if drains else super().effect

    @property
    def targets(self) -> list[str]:
        return list(self.releases)
