"""Private to slipway.kube. Which document the node agent goes for, and how much it may disturb its node. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ..._base.json_data import Json
from ..._model.node_objects import is_cordoned, is_our_cordon, record_on
from ..._nodespec.agent_protocol import RELEASE, config_of


class Choice(NamedTuple):
    """Without `offered`, the document that was last applied. Without `allow`, the agent only looks."""

    offered: Json | None
    allow: str | None
    release: Json


def choose(node: Json, offers: Mapping[str, Json], memory: Json) -> Choice:
    """Each release, and each `current`, counts once. So what SSH has applied since then stays."""
    release = record_on(node, RELEASE)
    by_hash = {config_of(document)["hash"]: document for document in offers.values()}
    if release.get("id") not in (None, memory.get("release")) and release["hash"] in by_hash:
        # The drain may have been undone since a killed run left the release.
        return Choice(by_hash[release["hash"]], release["allow"] if is_cordoned(node) else "restart", release)
    is_new = "current" in offers and memory.get("current") not in (None, config_of(offers["current"])["hash"])
    return Choice(offers["current"] if is_new else None, None if is_our_cordon(node) else "restart", {})


def notice_other_applies(memory: Json, applied: str, current: str) -> None:
    """What SSH has applied is newer than `current`, even one that the agent has not taken yet.

    So is what the node had when its own Secret first appeared, which may still hold an earlier release's agent.
    """
    if memory.get("applied") != applied or not memory.get("own_secret"):
        memory.update(applied=applied, current=current, own_secret=True, declined={})
