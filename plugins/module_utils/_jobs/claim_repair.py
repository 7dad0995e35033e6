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


def orders(live: Cluster, assessment: Assessment, slots: int, abandon_volumes: bool, now: datetime) -> Orders:
    """`slots` is how many of these repairs may be in flight."""
    found, names = Orders([], [], []), unhealthy(live, assessment)
    claims = {karpenter.node_of(each): each for each in live.owners.claims if karpenter.node_of(each) in live.nodes}
    going = {name for name, claim in claims.items() if karpenter.is_going(claim, live.nodes[name])}
    free = slots - len(going.intersection(names))
    for name in (each for each in names if each not in going):
        if reason := assessment.held.get(name) or _hindrance(live, name, claims, going, now):
            found.warnings.append(f"{name} was left alone: {reason}")
        elif not abandon_volumes and (lost := machine_repair.loss(live, name)):
            found.shortfalls.append(f"The NodeClaim of {name} is not deleted. {lost}")
        elif len(found.claims) >= free:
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
    # Nodes that are only unhealthy do not count here, or each would block its own repair. The check limits those.
    own = {each for each, claim in claims.items() if karpenter.pool_of(claim) == pool}
    allowed = karpenter.budget(live.owners.node_pools[pool], len(own), now, reason="")
    return f"NodePool {pool}'s budgets have no room now." * (len(own.intersection(going)) >= allowed)
