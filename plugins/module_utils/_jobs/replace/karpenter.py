"""Private to slipway.kube. Deleting a NodeClaim passes by Karpenter's budgets and annotations, so we honour them."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from ..._base import schedules
from ..._base.amounts import parse_amount
from ..._base.durations import parse_duration, parse_time
from ..._base.errors import SlipwayError
from ..._base.json_data import Json, section
from ..._base.versions import Version, readable
from ..._base.wording import by_message, listing
from ..._kube.workloads import eviction
from ..._model.cluster import Cluster
from ..._model.node_objects import is_ready, kubelet_version
from ..._model.owners import KARPENTER, NODE_POOL_LABEL, controller_of
from ..._model.plan import Plan
from ..._model.situation import Situation
from ..._model.steps.machines import CheckSuccessors, DeleteClaims
from ..._rollout import rollout, sequence
from ..._rollout.batches.batcher import max_unavailable_of, read_limits

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"


def node_of(claim: Json) -> str:
    return section(claim, "status").get("nodeName", "")


def pool_of(claim: Json) -> str:
    return section(claim, "metadata", "labels").get(NODE_POOL_LABEL, "")


def is_going(claim: Json, node: Json | None) -> bool:
    tainted = any(each["key"] == "karpenter.sh/disrupted" for each in section(node, "spec").get("taints") or [])
    return tainted or any("deletionTimestamp" in section(each, "metadata") for each in (claim, node))


def is_behind(node: Json | None, version: Version) -> bool:
    """Only by a minor: the node class chooses the patch."""
    running = readable(kubelet_version(node or {}))
    return bool(running and running.minor < version.minor)


def budget(node_pool: Json, size: int, now: datetime, reason: str = "Drifted") -> int:
    """How many nodes may be disrupted at once. The tightest budget wins, of those for all reasons or for this."""
    where, limits = f"NodePool {node_pool['metadata']['name']}", [size]
    for each in section(node_pool, "spec", "disruption").get("budgets", [{}]):
        applies = reason in (each.get("reasons") or [reason])
        if applies and each.get("schedule"):
            applies = schedules.is_running(each["schedule"], parse_duration(each.get("duration"), where), now, where)
        limits += [parse_amount(each.get("nodes", "10%"), where).of(size, round_up=True)] * applies
    return min(limits)


def room(node_pool: Json, claims: Sequence[Json], nodes: Mapping[str, Json], now: datetime) -> int:
    """What is left of that. Nodes that are going or not Ready count against it."""
    own = [claim for claim in claims if node_of(claim) in nodes]
    return budget(node_pool, len(own), now) - sum(not is_serving(claim, nodes) for claim in own)


def protection(claim: Json, node: Json | None, pods: Sequence[Json], now: datetime) -> str:
    """Why it must stay, if it must. `pods` are the node's."""
    if any(section(each, "metadata", "annotations").get(DO_NOT_DISRUPT) == "true" for each in (claim, node)):
        return f"it has the annotation {DO_NOT_DISRUPT}."
    holders = [eviction.pod_name(pod) for pod in pods if _holds(pod, now)]
    return f"its pod {listing(holders)} has the annotation {DO_NOT_DISRUPT}." if holders else ""


def _holds(pod: Json, now: datetime) -> bool:
    value, status = section(pod, "metadata", "annotations").get(DO_NOT_DISRUPT), section(pod, "status")
    if not value or not eviction.is_alive(pod):
        return False
    with contextlib.suppress(SlipwayError):
        left = parse_duration(value, DO_NOT_DISRUPT)
        return not status.get("startTime") or parse_time(status["startTime"], DO_NOT_DISRUPT) + left > now
    return bool(value == "true")


def _reason(claim: Json, node: Json, version: Version, named: Collection[str], drift: bool) -> str:
    conditions = {each["type"]: each["status"] for each in section(claim, "status").get("conditions") or []}
    if named:
        return "slipway_nodes names it" * (node_of(claim) in named)
    if is_behind(node, version):
        return f"it runs {kubelet_version(node)}"
    return "it has drifted" * (drift and conditions.get("Drifted") == "True")


def add_replacements(
    situation: Situation, live: Cluster, version: Version, named: Collection[str], plan: Plan, drift: bool = True
) -> list[str]:
    """Returns the nodes that will be drained."""
    pods, due, notes, kept = defaultdict(list), defaultdict(list), [], []
    for pod in live.pods:
        pods[pod["spec"].get("nodeName")].append(pod)
    claims = {node_of(claim): claim for claim in live.owners.claims}
    for name, node in sorted(live.nodes.items()):
        if not (owner := controller_of(node)) or owner.kind != KARPENTER:
            continue
        claim = claims.get(name, {"status": {"nodeName": name}})
        if not (reason := _reason(claim, node, version, named, drift)):
            continue
        if pool_of(claim) not in live.owners.node_pools:
            kept.append((name, "is not replaced: it has no NodeClaim in a NodePool."))
        elif not is_going(claim, node) and (held := protection(claim, node, pods[name], situation.now)):
            kept.append((name, f"is not replaced: {held}"))
        else:
            due[pool_of(claim)].append((claim, reason))
    drained = []
    for pool, chosen in due.items():
        size = sum(pool_of(claim) == pool for name, claim in claims.items() if name in live.nodes)
        if not (allowed := budget(live.owners.node_pools[pool], size, situation.now)):
            kept += [(node_of(claim), f"is not replaced: NodePool {pool}'s budget is 0 now.") for claim, _why in chosen]
            continue
        notes += [(node_of(claim), f"replace through its NodeClaim, since {reason}.") for claim, reason in chosen]
        drained += [node_of(claim) for claim, _why in chosen]
        ordered = sorted((claim for claim, _why in chosen), key=lambda claim: is_serving(claim, live.nodes))
        pace = max_unavailable_of(read_limits(situation.settings.max_unavailable), pool, size)
        _add_batches(situation, live, pool, ordered, min(allowed, pace), version, plan)
    plan.summary += by_message(notes)
    plan.shortfalls += by_message(kept)
    return drained


def is_serving(claim: Json, nodes: Mapping[str, Json]) -> bool:
    node = nodes.get(node_of(claim))
    return is_ready(node) and not is_going(claim, node)


def _add_batches(
    situation: Situation, live: Cluster, pool: str, claims: Sequence[Json], size: int, version: Version, plan: Plan
) -> None:
    settings = situation.settings
    timeout = settings.drain_timeout + settings.reboot_timeout
    known = [node_of(claim) for claim in live.owners.claims if pool_of(claim) == pool]
    batches = []
    # One goes alone, in case its successor is no better.
    for batch in (claims[:1], *(claims[start : start + size] for start in range(1, len(claims), size))):
        names, uids = list(map(node_of, batch)), [claim["metadata"]["uid"] for claim in batch]
        title, consent = f"Delete the NodeClaim of {listing(names)}", settings.consent
        deletion = DeleteClaims(title, pool=pool, uids=uids, timeout=timeout, consent=consent, destroys=names)
        acts = [deletion, sequence.settle(replace(settings, node_timeout=timeout))]
        if any(is_behind(live.nodes[name], version) for name in names):
            title = f"Check that NodePool {pool}'s new nodes run {version.series}"
            acts.append(CheckSuccessors(title, pool=pool, known=known, version=str(version)))
        batches.append(sequence.hand_over(settings, f"a batch of NodePool {pool}", names, acts))
    plan.steps += rollout.roll(settings, batches, settle_first=True)
