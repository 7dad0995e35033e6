"""Private to slipway.kube. Plans `upgrade` and `plan`: adds what the hosts know to the rollout planner's input."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence

from ..._base.json_data import Json
from ..._base.versions import Version, is_older, parse_version, readable
from ..._base.wording import by_message, listing, with_verb
from ..._kube import emulation, membership
from ..._kube.skew import unsupported
from ..._model import owners
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.node_objects import cordoned_by, is_control_plane, kubelet_version
from ..._model.outline import Stage
from ..._model.plan import Plan
from ..._model.refusals import coded, of_lines
from ..._model.settings import Settings
from ..._model.situation import Situation
from ..._nodespec import artifacts, closed_network, foreign, layout
from ..._nodespec.node_config import next_containerd
from ..._rollout import sequence
from ..._rollout.estimate import estimate
from ..._rollout.pool_machines import Census, unlisted_workers
from ..._rollout.route.fleet import Scope
from ..._rollout.route.outline import describe, plan_rollout
from ..replace import deployment_checks, planner
from . import checks, trial, trial_checks
from .expansion import Expansion
from .machines import Replacements, owners_in

# The settings that a node's switch, or a new machine, takes on.
_SHIPPED = (
    *(f"{name}_version" for name in artifacts.RUNTIME),
    *("os_configs", "kubeadm_config", "registry_mirrors", "agent", *closed_network.SETTINGS),
    *(f"{name}_url" for name in artifacts.PLACES),
)
_POOL_FIELDS = ("size", "role", "options", "zones", "adopt", "user_data", "max_surge", "max_unavailable")


def plan_upgrade(situation: Situation, acting: bool = True) -> Plan:
    if situation.live and not planner.is_settled(situation):
        return _settle_first(situation, situation.live)
    if situation.live and not situation.control_planes and not situation.settings.version:
        return Plan(skipped="it has no hosts, and no slipway_version.")
    plan = Plan(problems=membership.member_problems(situation, ours_only=False))
    live, settings = situation.live, situation.settings
    if not settings.version:
        plan.refuse("MissingVariable", 'slipway_version is not set. Set it to the version to go to, such as "1.34.3".')
    if not live:
        plan.problems.append(membership.no_api(situation))
    if plan.problems or not live or not settings.version:
        return plan

    members = membership.members_of(situation)
    running, scope = membership.running_versions(situation), _scope(situation, live, members)
    if not running["apiservers"] and not scope.unfinished:
        plan.problems = [*membership.unread(situation.control_planes), *checks.health(members)]
        plan.refuse("ControlPlaneUnhealthy", "No control-plane host has said which version its API server runs.")
        return plan
    rollout = plan_rollout(
        settings.version,
        _patches(situation),
        running["apiservers"],
        live.nodes.values(),
        live.pods,
        live.pdbs,
        settings.max_unavailable,
        now=situation.now,
        scope=scope,
        webhooks=live.webhooks,
        volumes=live.local_volumes,
        jobs=live.jobs,
        components=running,
    )
    outline = rollout["steps"]
    plan.problems = of_lines(rollout["blockers"])
    moot = ("NodeSkipped", *(() if situation.control_planes else ("APIServerWithoutNode",)))
    plan.warnings = [warning["message"] for warning in rollout["warnings"] if warning["reason"] not in moot]
    if not situation.control_planes and any(step["action"] != "replace" for step in outline):
        return _beyond_reach(plan, live, outline, acting)
    plan.problems += checks.blockers(situation, members, outline)
    plan.problems += coded("NotUpgradable", foreign.blockers(live, members, outline))
    plan.problems += coded("TrialImpossible", trial_checks.problems(situation, outline))
    plan.warnings += checks.warnings(situation, members, outline)
    plan.warnings += by_message(
        (host.name, f"its runtime's packages stay as they are, since no update could be looked for: {error}")
        for host in members
        if (error := host.facts.runtime_updates_error)
    )
    plan.shortfalls = [skipped["message"] for skipped in rollout["skipped"]]
    _add_out_of_reach(situation, live, outline, plan)
    if not trial.new_minors(situation, outline):
        plan.warnings += emulation.describe(situation.control_planes)
    if plan.problems and not outline:
        return plan
    replacements = Replacements(situation, live, outline)
    plan.problems += [each for each in replacements.plan.problems if each not in plan.problems]
    plan.warnings += [each for each in replacements.plan.warnings if each not in plan.warnings]
    plan.shortfalls += replacements.plan.shortfalls
    if outline or replacements.last:
        sequence.judge_gates(live, plan)
        digest, names = _hash(situation, rollout["hash"]), {host.node_name: host.name for host in members}
        by_host: list[Stage] = [
            {**step, "nodes": [names.get(node, node) for node in step["nodes"]]} for step in outline
        ]
        plan.summary = [
            *_with_ways_back(situation, by_host),
            *replacements.plan.summary,
            *foreign.summary(situation, live, members),
            *_runtime_changes(members),
            *_own_steps(situation),
            f"Plan hash: {digest}",
        ]
        plan.hash = digest
        plan.problems += coded(
            "PlanNotApproved", _unapproved(situation, digest) if acting or settings.plan_hash else []
        )
        if settings.trial and plan.problems:
            # It tells of the whole upgrade, which was not asked for. But that is what a hash approves.
            plan.summary = plan.summary * any(each.code == "PlanNotApproved" for each in plan.problems)
        elif settings.trial:
            _stop_at_the_trial(situation, members, outline, rollout["route"][-1], plan)
        elif not plan.problems:
            Expansion(situation, members, plan).expand(outline, rollout["route"], replacements)
        plan.estimate = estimate(plan.steps, live.past.step_seconds)
    elif settings.trial and not emulation.trial_on(situation.control_planes):
        plan.warnings.append(f"There is nothing to try: the cluster runs {settings.version}. Raise slipway_version.")
    return plan


def _patches(situation: Situation) -> dict[str, str]:
    """A commit is of the patch that was tried, whatever has come out since."""
    running = emulation.trial_on(situation.control_planes)
    tried = {parse_version(running["version"]).series: running["version"]} if running else {}
    return {**layout.known_patches(situation), **tried, **situation.settings.versions}


def _with_ways_back(situation: Situation, outline: Sequence[Stage]) -> Iterator[str]:
    ahead, tried = trial.new_minors(situation, outline), trial.to_try(situation, outline)
    for stage, line in zip(outline, describe(outline)):
        if stage["action"] == "control_plane" and (version := stage["version"]) in ahead:
            ahead.remove(version)
            yield from trial.describe(situation, version) if version in tried else ()
            on_trial = (emulation.trial_on(situation.control_planes) or {"version": ""})["version"]
            yield from [f"commit the trial of {on_trial}"] * (on_trial.startswith(f"{parse_version(version).series}."))
            yield f"point of no return: after it, only a restore takes the control plane back from {version}"
        yield line


def _stop_at_the_trial(
    situation: Situation, members: Sequence[Host], outline: Sequence[Stage], target: str, plan: Plan
) -> None:
    """The whole upgrade has been judged, so that no trial begins which could not be committed."""
    plan.summary, plan.shortfalls = plan.summary[-1:], []
    for version in trial.to_try(situation, outline):
        Expansion(situation, members, plan).try_only(outline, target)
        stop = f"stop before the point of no return. {emulation.both_ways(version)}"
        plan.summary[:0] = [*trial.describe(situation, version), stop]
    if not plan.steps:
        plan.summary = []
        plan.warnings += emulation.describe(situation.control_planes)


def _add_out_of_reach(situation: Situation, live: Cluster, outline: Sequence[Stage], plan: Plan) -> None:
    """The kubelets that no step can move: a Node that has no host, and a host that has no Node."""
    versions = [step["version"] for step in outline] or [planner.running_version(situation) or ""]
    if not (target := max(filter(None, map(readable, versions)), default=None)):
        return
    workers = (host for host in membership.members_of(situation) if not (host.control_plane or situation.node(host)))
    unregistered = {host.name: host.versions["kubelet"] for host in workers if "kubelet" in host.versions}
    way_out = "slipway.kube.bootstrap registers it again."
    if outline:
        faults = unsupported({"the target": str(target)}, unregistered)
        plan.problems += coded(
            "VersionSkew", [f"{fault['message']} That host has no Node: {way_out}" for fault in faults]
        )
        plan.problems += coded("VersionSkew", _unknown_kubelets(situation, target))
    if situation.settings.control_plane_only:
        return
    behind = {name: (version, f"it has no Node. {way_out}") for name, version in unregistered.items()}
    for name, node in unlisted_workers(situation).items():
        why = "the inventory lacks it. Add it to kube_node, or remove it."
        if owner := owners.owner_of(node):
            why = f"no pool counts it. Put {owner} back in slipway_machine_pools, or have a pool adopt it."
        behind[name] = kubelet_version(node), why
    plan.shortfalls += by_message(
        (name, f"stays behind {target}, since {why}") for name, (own, why) in behind.items() if is_older(own, target)
    )


def _unknown_kubelets(situation: Situation, target: Version) -> list[str]:
    if not (running := readable(planner.running_version(situation))) or running.minor >= target.minor:
        return []
    lost = (each for pool in situation.pools for each in Census(situation, pool).machines if each.is_lost)
    words = (
        f"has no Node, so nothing shows that its kubelet can work with {target}. Restart its kubelet, or replace it: "
        "run slipway.kube.remediate, or slipway.kube.replace with slipway_nodes."
    )
    return by_message((each.name, words) for each in lost)


def _settle_first(situation: Situation, live: Cluster) -> Plan:
    """Such a run moves no worker, so it must not pass for a whole upgrade if an earlier one skipped any."""
    plan, version = planner.plan_settling(situation), readable(planner.running_version(situation))
    workers = (host for host in situation.selected if not host.control_plane and situation.node(host))
    behind = [host.name for host in workers if is_older(kubelet_version(live.nodes[host.node_name]), version)]
    behind += [
        name
        for name, node in live.nodes.items()
        if situation.whole and owners.owner_of(node) and not is_control_plane(node) and name not in behind
        if is_older(kubelet_version(node), version)
    ]
    if behind and not situation.settings.control_plane_only:
        plan.shortfalls.append(f"{with_verb(behind, 'has')} yet to reach {version}. Run slipway.kube.upgrade again.")
    _add_out_of_reach(situation, live, [], plan)
    return plan


def _unapproved(situation: Situation, digest: str) -> list[str]:
    given, planned = situation.settings.plan_hash, situation.settings.planned
    if digest in given if given else planned is None or planned.get(situation.name) == digest:
        return []
    source = f"slipway_plan_hash is {listing(given)}" if given else "Another plan was approved"
    return [
        f"{source}, but the plan is now {digest}: its versions, nodes or configuration have changed. Review the new "
        "plan, and give its hash."
    ]


def _beyond_reach(plan: Plan, live: Cluster, outline: Sequence[Stage], acting: bool) -> Plan:
    advice = "It has no hosts in the inventory, so upgrade it with its own tool. Machines can be replaced afterwards."
    # Cluster API takes one minor at a time.
    for version in [stage["version"] for stage in outline if stage["action"] == "control_plane"][:1]:
        advice = " ".join([advice, *deployment_checks.topology_commands(live.owners, version)])
    if acting:
        return Plan(skipped=advice[0].lower() + advice[1:])
    plan.summary = [*describe(outline), advice]
    return plan


def _hash(situation: Situation, way: str) -> str:
    """Over what was asked for, and not what is left to do, so that it outlasts an interruption."""

    def shipped(settings: Settings) -> list[object]:
        # Files go by their last name, since each controller may have the project in another folder.
        hooks = settings.before_node, settings.after_node, settings.after_batch
        return [*settings.pick(*_SHIPPED).values(), *(os.path.basename(path or "") for path in hooks)]

    hosts = {host.node_name: shipped(host.settings) for host in situation.selected if not host.replaceable}
    for host in situation.selected:
        if host.node_name in hosts and host.record.get("runtime_source") == "distribution":
            hosts[host.node_name].append(next_containerd(host))
    pools = [
        [pool.name, os.path.basename(pool.spec["provider"]), *map(pool.spec.get, _POOL_FIELDS), shipped(pool.settings)]
        for pool in planner.selected_pools(situation)
    ]
    asked = [situation.name, way, hosts, situation.settings.control_plane_only, *pools]
    return hashlib.sha256(json.dumps(asked, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _own_steps(situation: Situation) -> list[str]:
    lines = by_message(
        (host.name, f"slipway_{name} runs {path}")
        for host in situation.selected
        for name, path in (("before_node", host.settings.before_node), ("after_node", host.settings.after_node))
        if path
    )
    if path := situation.settings.after_batch:
        lines.append(f"after each batch: run {path}")
    return lines + [
        f"at the start and after each batch: wait for {gate['kind']} {gate['name']}, until {gate['expression']}"
        for gate in situation.settings.gates
    ]


def _runtime_changes(members: list[Host]) -> list[str]:
    packaged = by_message(
        (host.name, f"the distribution's update of {listing(host.facts.runtime_updates)} is installed within the drain")
        for host in members
        if host.selected and not host.replaceable and host.facts.runtime_updates
    )
    return packaged + by_message(
        (host.name, f"{name} goes from {running} to {wanted}, within the drain")
        for host in members
        for name in artifacts.RUNTIME
        if host.selected and not host.replaceable and (running := host.record.get("versions", {}).get(name))
        if running != (wanted := host.settings.runtime_versions[name])
    )


def _scope(situation: Situation, live: Cluster, members: list[Host]) -> Scope:
    settings, observed = situation.settings, [host for host in members if host.facts]
    owners = owners_in(situation, live)
    # A pool is rolled whole, or not at all.
    own = [host.node_name for host in members if host.selected and (host.control_plane or host.node_name not in owners)]
    return Scope(
        only=[*own, *(owners if situation.whole else ())] if situation.control_planes else None,
        owners=owners,
        down=[host.node_name for host in members if not host.facts],
        migrated={host.node_name: host.facts.migrated for host in observed if host.facts.migrated},
        unfinished=_unfinished(live, [host for host in observed if host.control_plane]),
        refresh=[host.node_name for host in observed if host.selected and _needs_drain(host, situation.node(host))],
        control_plane_only=settings.control_plane_only,
        passed=live.route,
        consent=settings.consent,
    )


def _unfinished(live: Cluster, control_planes: list[Host]) -> dict[str, str]:
    begun = {
        host.node_name: host.facts.attempted or "" for host in control_planes if host.facts.unfinished == "upgrade"
    }
    versions = {emulation.version_on(host, "kube-apiserver") for host in control_planes}
    if begun or len(versions) != 1 or not (version := versions.pop()):
        return begun
    # Every API server has the version, but kubeadm's stored configuration or the add-ons may not.
    stored = live.configuration.get("kubernetesVersion"), live.kube_proxy
    behind = any(is_older(text, parse_version(version)) for text in stored)
    return {control_planes[0].node_name: version} if behind else {}


def _needs_drain(host: Host, node: Json | None) -> bool:
    """Whatever its kubelet's version: a run left it half done, or its runtime is to change."""
    if not node or "kubelet" not in (own := host.versions):
        return False
    # Someone may have installed a newer kubeadm or kubectl ahead of the kubelet, which does no harm.
    in_place = bool(host.record) and not host.replaceable
    outdated = in_place and (own != foreign.versions_at(host, own["kubelet"]) or bool(host.facts.runtime_updates))
    return cordoned_by(node) == "upgrade" or outdated or own["kubelet"] != kubelet_version(node)
