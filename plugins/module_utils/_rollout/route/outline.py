"""Private to slipway.kube. Plans an upgrade from the API's objects. docs/planning.md has the rules."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from ..._base.amounts import Amount
from ..._base.errors import suggestion
from ..._base.json_data import Json
from ..._base.versions import Version
from ..._base.wording import listing
from ..._kube.workloads.eviction import is_awaited
from ..._kube.workloads.pdbs import Pdb, assess_pdbs
from ..._model.cluster import Cluster, LocalVolume
from ..._model.findings import Findings, fold
from ..._model.node_objects import cordoned_by, is_cordoned, is_ready
from ..._model.outline import Outline, SkippedNode, Stage
from ..._model.owners import POOL, Owner
from ..._model.settings import Consent
from ..batches import drain_checks
from ..batches.batcher import Batcher, read_limits
from ..batches.packing import Bins
from .fleet import Components, Fleet, Member, Scope, fleet_of
from .moves import Move, check_start, find_route
from .releases import Releases, past_end_of_life

_EVERYTHING = Scope()


def plan_rollout(
    version: str,
    versions: Mapping[str, str],
    apiservers: Mapping[str, str],
    nodes: Iterable[Json],
    pods: Sequence[Json],
    budgets: Sequence[Json],
    max_unavailable: object,
    *,
    now: datetime,
    scope: Scope = _EVERYTHING,
    webhooks: Iterable[Json] = (),
    volumes: Sequence[LocalVolume] = (),
    jobs: Sequence[Json] = (),
    components: Components | None = None,
) -> Outline:
    """`components` may hold `kube_proxies`, `controller_managers` and `schedulers`, each from node to version."""
    limits = read_limits(max_unavailable)
    fleet = fleet_of(apiservers, nodes, scope, components)
    releases = Releases(version, versions, fleet, scope.passed)
    findings = Findings()
    moves = _moves(fleet, releases, components or {}, findings)
    _check_control_plane(fleet, moves, releases.target, scope, findings)

    rounds = [move.nodes for move in moves if move.action == "kubelet"]
    drained = {name for names in rounds for name in names}
    workloads = Workloads(pods, budgets, list(webhooks), volumes, jobs)
    batches = iter(split_rounds(fleet, rounds, drained, limits, scope, workloads, findings))
    if replaced := {name for move in moves if move.owner for name in move.nodes}:
        drain_findings(replaced, scope, workloads, findings)
    steps = [
        _stage(move, names) for move in moves for names in (next(batches) if move.action == "kubelet" else [move.nodes])
    ]
    if ended := past_end_of_life(releases.goal, now.date()):
        message = f"Kubernetes 1.{releases.goal} reached its end of life {ended}, and gets no more security fixes."
        findings.warn("EndOfLife", "", message)
    skipped = _left_behind(fleet, releases.target, findings) if releases.target else []

    # A newer kubelet that is only refreshed keeps its version, which is no part of the way.
    used = (move.version for move in moves if releases.target and move.version <= releases.target)
    route = [] if releases.missing() else releases.route(used)
    # A successor has another name.
    passing = {name for name, member in fleet.members.items() if member.owner}
    names = sorted({*fleet.members, *fleet.servers, *fleet.unfinished} - passing)
    return {
        "blockers": fold(findings.blockers),
        "warnings": fold(findings.warnings),
        "steps": steps,
        "skipped": skipped,
        "route": route,
        "hash": hashlib.sha256(json.dumps([route, names]).encode()).hexdigest()[:16] if route else "",
    }


def _stage(move: Move, names: Sequence[str]) -> Stage:
    stage = Stage(action=move.action, version=str(move.version), nodes=list(names))
    return {**stage, "owner": move.owner.kind, "pool": move.owner.name} if move.owner else stage


class Workloads(NamedTuple):
    pods: Sequence[Json]
    pdbs: Sequence[Json]
    webhooks: Iterable[Json]
    volumes: Sequence[LocalVolume] = ()
    jobs: Sequence[Json] = ()

    @classmethod
    def of(cls, live: Cluster) -> Workloads:
        return cls(live.pods, live.pdbs, live.webhooks, live.local_volumes, live.jobs)


def split_rounds(
    fleet: Fleet,
    rounds: Sequence[Sequence[str]],
    drained: Collection[str],
    limits: Amount | dict[str, Amount],
    scope: Scope,
    workloads: Workloads,
    findings: Findings,
) -> list[Bins]:
    """The batches of each round. What stands in the way of the drains goes into `findings`."""
    pods = workloads.pods
    leaving = drain_checks.leaving_pods(pods, drained, erasing=False)
    pdbs = _judge_evictions(drained, leaving, scope.consent, workloads, findings)
    split = list(map(Batcher(fleet, limits, pdbs, findings).split, rounds))
    if drained:
        drain_checks.check_volumes(workloads.volumes, leaving, findings)
        emptied = ([name for name in batch if name in drained] for batches in split for batch in batches)
        serving = [member.node for member in fleet.members.values() if not member.down and not member.cordoned]
        drain_checks.check_fit(serving, pods, filter(None, emptied), findings)
    return split


def judge_drain(
    names: Sequence[str], nodes: Iterable[Json], consent: Consent, workloads: Workloads, findings: Findings
) -> None:
    """For nodes that are drained together, and stay in the cluster."""
    leaving = drain_checks.leaving_pods(workloads.pods, names, erasing=False)
    _judge_evictions(names, leaving, consent, workloads, findings)
    drain_checks.check_volumes(workloads.volumes, leaving, findings)
    serving = [
        node for node in nodes if (is_ready(node) and not is_cordoned(node)) or node["metadata"]["name"] in names
    ]
    drain_checks.check_fit(serving, workloads.pods, [names], findings)


def drain_findings(
    names: Collection[str], scope: Scope, workloads: Workloads, findings: Findings | None = None
) -> Findings:
    """For nodes that are replaced. Their successors make room for the pods."""
    findings = findings or Findings()
    leaving = drain_checks.leaving_pods(workloads.pods, names, erasing=True)
    _judge_evictions(names, leaving, scope.consent, workloads, findings)
    return findings


def _judge_evictions(
    drained: Collection[str], leaving: Sequence[Json], consent: Consent, workloads: Workloads, findings: Findings
) -> list[Pdb]:
    evicted = [pod for pod in leaving if not is_awaited(pod, consent)]
    pdbs = assess_pdbs(workloads.pdbs, workloads.pods, evicted, consent["bypass_budgets"], findings)
    if drained:
        drain_checks.check_choices(workloads.pods, consent, findings)
        drain_checks.check_pods(workloads.pods, leaving, consent, findings)
        drain_checks.check_jobs(workloads.jobs, evicted, findings)
        drain_checks.check_webhooks(workloads.webhooks, drained, findings)
    return pdbs


def minors_to_resolve(
    version: str,
    versions: Mapping[str, str],
    apiservers: Mapping[str, str],
    nodes: Iterable[Json],
    scope: Scope = _EVERYTHING,
) -> list[str]:
    """Such as ["1.33"]: the minors whose newest patch should be added to `versions` before planning."""
    releases = Releases(version, versions, fleet_of(apiservers, nodes, scope), scope.passed)
    return [f"1.{minor}" for minor in releases.unknown()]


def describe(steps: Sequence[Stage]) -> list[str]:
    """One line for each step."""
    total = sum(step["action"] == "kubelet" for step in steps)
    lines, batch = [], 0
    for step in steps:
        action, version, nodes = step["action"], step["version"], listing(step["nodes"])
        if action == "kubelet":
            batch += 1
            lines.append(f"batch {batch} of {total}: {', '.join(step['nodes'])} (drain, then run kubelet {version})")
        elif action == "control_plane":
            lines.append(f"control plane to {version}: {nodes}")
        elif action == "replace":
            lines.append(f"replace at {version}, since {Owner(step['owner'], step['pool'])} owns it: {nodes}")
        elif action == "migrate":
            lines.append(f"kubeadm {version} updates the kubelet's settings, with no drain: {nodes}")
        else:
            lines.append(f"kube-proxy and CoreDNS roll everywhere for {version}")
    return lines


def _moves(fleet: Fleet, releases: Releases, components: Components, findings: Findings) -> list[Move]:
    missing = [f"1.{minor}" for minor in releases.missing()]
    if missing:
        findings.block(
            "VersionUnresolved",
            "",
            f"The control plane must pass through every minor, and no patch is known for {listing(missing)}. "
            f'Name each in slipway_versions, as in {{"{missing[0]}": "{missing[0]}.0"}}.',
        )
    target = releases.target
    if not target or not check_start(fleet, target, components, findings) or missing:
        return []
    moves = find_route(fleet, releases, target, findings)
    for _action, version, nodes, _owner in moves:
        if version.minor not in releases.patches:
            findings.warn(
                "ReplayPatchAssumed",
                version.series,
                f"The migrations of {version.series} are yet to run on {listing(nodes)}, and no patch of it is "
                f"known, so {version} is used. slipway_versions can name another.",
            )
    return moves


def _check_control_plane(
    fleet: Fleet, moves: Sequence[Move], target: Version | None, scope: Scope, findings: Findings
) -> None:
    answering = {*fleet.servers, *fleet.unfinished}
    for name in answering - fleet.members.keys():
        findings.warn(
            "APIServerWithoutNode",
            name,
            f"No Node has the name of the API server {name}, so no kubelet is planned for it."
            f"{suggestion(name, fleet.members)}",
        )
    for name, member in fleet.members.items():
        needed = moves or (target and _is_behind(member, target))
        if member.control_plane and (name not in answering or (member.down and needed)):
            fault = f"is {member.down}" if member.down else "has no API server that reports a version"
            findings.block(
                "ControlPlaneUnhealthy",
                name,
                f"Control-plane node {name} {fault}, and an upgrade needs every member. Repair or remove it first.",
            )
    for action, version, nodes, _owner in moves:
        owner = fleet.members[nodes[0]].owner if action == "control_plane" and nodes[0] in fleet.members else None
        if owner and owner.kind != POOL:
            findings.block(
                "ControlPlaneOwned",
                nodes[0],
                f"{nodes[0]} belongs to {owner}, so it is never changed in place. Set the version there first.",
            )
        elif action == "control_plane" and scope.only is not None and nodes[0] not in scope.only:
            findings.block(
                "ControlPlaneLeftOut",
                nodes[0],
                f"This run leaves out {nodes[0]}, but the whole control plane must reach {version} before anything "
                "else does. Add it to --limit, or to slipway_nodes.",
            )
        if action != "replace" and len(answering) == 1 and not answering.isdisjoint(nodes):
            findings.warn(
                "SingleControlPlane",
                "",
                f"{listing(answering)} is the only control-plane node, so the API is down while it is upgraded. "
                "Pods keep running.",
            )


def _left_behind(fleet: Fleet, target: Version, findings: Findings) -> list[SkippedNode]:
    """Warns of each node that does not end on the target, and returns the workers that are skipped for being down."""
    skipped: list[SkippedNode] = []
    reported = {finding.subject for finding in (*findings.blockers, *findings.warnings) if "Kubelet" in finding.reason}
    for name, member in fleet.members.items():
        if member.kubelet and member.kubelet > target >= max(fleet.running) and member.kubelet.minor == target.minor:
            message = f"The kubelet on {name} runs {member.kubelet}, a newer patch than {target}, and keeps it."
            findings.warn("KubeletNewerThanTarget", name, message)
        unfinished = _is_behind(member, target) or cordoned_by(member.node) == "upgrade"
        if member.down and member.selected and not member.control_plane and unfinished:
            message = f"{name} is {member.down}, so it is skipped. Once it is repaired, another run catches it up."
            skipped.append({"node": name, "reason": member.down, "message": message})
            if name not in reported:
                findings.warn("NodeSkipped", name, message)
    return skipped


def _is_behind(member: Member, target: Version) -> bool:
    return member.refresh or not member.kubelet or member.kubelet < target
