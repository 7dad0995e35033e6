"""Private to slipway.kube. Decides which of Karpenter's unhealthy nodes `remediate` replaces, through the NodeClaim."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from .._base.json_data import Json, section
from .._health import machine_repair
from .._health.assessment import Assessment
from .._model.cluster import Cluster, Watch
from .._model.owners import KARPENTER, controller_of
from .._model.settings import Settings
from .replace import karpenter

ACTION = "delete_claim"


class Orders(NamedTuple):
    claims: list[Json]
    warnings: list[str]
    shortfalls: list[str]


def asks_for_karpenter(watch: Watch) -> bool:
    """A check that only happens to cover its nodes, as the default one does, leaves them to Karpenter."""
    selector = section(watch.policy, "spec", "selector")
    wanted = (each["key"] for each in selector.get("matchExpressions") or () if each["operator"] in ("In", "Exists"))
    return any(key.startswith("karpenter.") for key in (*section(selector, "matchLabels"), *wanted))


def unhealthy(live: Cluster, assessment: Assessment) -> list[str]:
    asking = (result for watch, result in assessment.results if asks_for_karpenter(watch))
    names = {name for result in asking if result["target_kind"] == "Node" for name in result["unhealthy"]}
    return sorted(name for name in names if (owner := controller_of(live.nodes.get(name))) and owner.kind == KARPENTER)


def _claims(live: Cluster) -> dict[str, Json]:
    return {karpenter.node_of(each): each for each in live.owners.claims if karpenter.node_of(each) in live.nodes}


def _going(live: Cluster) -> set[str]:
    return {name for name, claim in _claims(live).items() if karpenter.is_going(claim, live.nodes[name])}


def in_flight(live: Cluster, assessment: Assessment) -> set[str]:
    return _going(live).intersection(unhealthy(live, assessment))


def orders(live: Cluster, assessment: Assessment, slots: int, settings: Settings, now: datetime) -> Orders:
    """`slots` is how many of these repairs may be in flight."""
    found, claims, going, busy = Orders([], [], []), _claims(live), _going(live), in_flight(live, assessment)
    found.warnings.extend(f"Karpenter is still ending {name}. Its events say why." for name in sorted(busy))
    for name in (each for each in unhealthy(live, assessment) if each not in busy):
        if reason := assessment.held.get(name) or _hindrance(live, name, claims, going, now):
            found.warnings.append(f"{name} was left alone: {reason}")
        elif lost := machine_repair.losses(live, name, settings):
            found.shortfalls.append(f"The NodeClaim of {name} is not deleted. {lost}")
        elif len(found.claims) + len(busy) >= slots:
            found.warnings.append(f"{name} must wait for the repairs in flight: see slipway_max_repairs.")
        else:
            found.claims.append(claims[name])
            going = going | {name}
    return found


def _hindrance(live: Cluster, name: str, claims: dict[str, Json], going: Collection[str], now: datetime) -> str:
    pool, node = karpenter.pool_of(claims.get(name, {})), live.nodes[name]
    if pool not in live.owners.node_pools:
        return "it has no NodeClaim in a NodePool."
    pods = [pod for pod in live.pods if pod["spec"].get("nodeName") == name]
    if reason := machine_repair.why_spared(node) or karpenter.protection(claims[name], node, pods, now):
        return reason
    # No budget can name this reason, so those for all reasons apply.
    # Nodes that are only unhealthy do not count here, or each would block its own repair. The check limits those.
    own = {each for each, claim in claims.items() if karpenter.pool_of(claim) == pool}
    allowed = karpenter.budget(live.owners.node_pools[pool], len(own), now, reason="Unhealthy")
    return f"NodePool {pool}'s budgets have no room now." * (len(own.intersection(going)) >= allowed)
