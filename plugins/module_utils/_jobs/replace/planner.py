"""Private to slipway.kube. Plans `replace`, and the part of other jobs that is about nodes which come and go."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..._base.versions import Version, parse_version
from ..._base.wording import by_message, with_verb
from ..._kube import emulation, identity, membership
from ..._kube.skew import unsupported
from ..._model import owners
from ..._model.cluster import Cluster
from ..._model.findings import messages
from ..._model.host import MachinePool
from ..._model.job import Job
from ..._model.plan import Plan
from ..._model.refusals import Code, Refusal, coded, of_findings, refusal
from ..._model.situation import Situation
from ..._model.steps.machines import Round
from ..._nodespec import layout
from ..._rollout import addon_steps, gate, leaving, sequence
from ..._rollout.pool_machines import Census
from ..._rollout.route.fleet import Scope
from ..._rollout.route.outline import Workloads, drain_findings
from ..bootstrap.planner import plan_bootstrap
from . import deployments, karpenter
from .pool_round import PoolPlanner, rounds_from
from .pool_servers import ServerPlanner
from .pool_workers import WorkerPlanner


def plan_round(situation: Situation, asked: Round, job: Job) -> Plan:
    """Made afresh while the job runs, since only then is it known what a new machine is like."""
    identity.set_aside_strays(situation)
    return gate.admit(job, situation, lambda: _plan_round(situation, asked, job))


def _plan_round(situation: Situation, asked: Round, job: Job) -> Plan:
    pool = next(each for each in situation.pools if each.name == asked.pool)
    if not situation.live and not (pool.serves and job.creates):
        return Plan(problems=[membership.no_api(situation)])
    asked = replace(asked, version=running_version(situation))
    given = situation, pool, asked, _skew_problems(situation)
    if pool.serves:
        return ServerPlanner(*given).plan_round(job.creates)
    return WorkerPlanner(*given).plan_round()


def running_version(situation: Situation) -> str | None:
    """A machine joins at the version that kubeadm last brought the cluster to."""
    live = situation.live
    text = live and (live.configuration.get("kubernetesVersion") or live.server_version)
    return str(parse_version(text)) if text else None


def selected_pools(situation: Situation) -> list[MachinePool]:
    """The control plane's is the last."""
    return sorted((pool for pool in situation.pools if pool.selected), key=lambda pool: pool.serves)


def is_settled(situation: Situation) -> bool:
    """While a control-plane machine is half joined or half gone, no other work can be judged."""
    return all(Census(situation, pool).is_settled for pool in selected_pools(situation) if pool.serves)


def add_pool(
    situation: Situation, pool: MachinePool, asked: Round, plan: Plan, hindrances: Sequence[Refusal] = ()
) -> list[str]:
    """Its first round is rehearsed here, to refuse early. Returns the nodes that will be drained."""
    planner = (ServerPlanner if pool.serves else WorkerPlanner)(situation, pool, asked, hindrances)
    words, going = list(planner.describe()), [name for name, (each, _why) in planner.going.items() if each.listed]
    plan.warnings += _warnings(planner)
    rehearsal = planner.plan_round()
    plan.problems += rehearsal.problems
    plan.summary += words
    if rehearsal.steps:
        plan.steps.append(rounds_from(asked))
    else:
        plan.shortfalls += rehearsal.shortfalls
    return going


def _warnings(planner: PoolPlanner) -> list[str]:
    found = list(planner.census.warnings())
    if (
        planner.pool.serves
        and planner.size % 2 == 0
        and len(planner.situation.control_planes) <= len(planner.census.machines)
    ):
        found.append(f"Pool {planner.pool.name} has an even size, which adds no safety to etcd. Use 1, 3 or 5.")
    if planner.asked.aim == "scale" and (stale := [each.name for each in planner.staying if planner.outdated(each)]):
        found.append(f"Pool {planner.pool.name}: {with_verb(stale, 'is')} outdated. Run slipway.kube.replace.")
    return found


def judge_drains(situation: Situation, names: Collection[str], plan: Plan) -> None:
    if names and (live := situation.live):
        scope, workloads = Scope(consent=situation.settings.consent), Workloads.of(live)
        findings = drain_findings(set(names), scope, workloads)
        plan.problems += of_findings(findings.blockers)
        plan.warnings += messages(findings.warnings)
        plan.problems += leaving.obstacles(situation, (), names)
        sequence.judge_gates(live, plan)


def plan_scaled_bootstrap(situation: Situation) -> Plan:
    """The hosts first, unless they have no control plane to join yet."""
    pools = sorted(selected_pools(situation), key=lambda pool: not pool.serves)
    if situation.control_planes and is_settled(situation):
        plan = plan_bootstrap(situation)
    elif situation.live or any(pool.serves for pool in situation.pools):
        plan = Plan()
    else:
        plan = Plan(problems=[membership.no_api(situation)])
    drained, founding = [], bool(plan.steps) and not situation.live
    for pool in pools if not plan.problems else ():
        asked = Round(pool.name, "scale", running_version(situation))
        if situation.live or (pool.serves and not founding):
            drained += add_pool(situation, pool, asked, plan, _version_problems(situation))
        else:
            plan.summary.append(f"Pool {pool.name}: grow to the size {pool.spec['size']}.")
            plan.steps.append(rounds_from(asked))
    judge_drains(situation, drained, plan)
    if not plan.problems:
        addon_steps.first_time(situation, plan)
    return plan


def _skew_problems(situation: Situation) -> list[Refusal]:
    if not (version := running_version(situation)):
        return []
    servers = membership.running_versions(situation)["apiservers"] or {"": version}
    unfinished = f"The upgrade to {version} is unfinished: run slipway.kube.upgrade."
    [way_out] = emulation.not_ours(situation.control_planes) or [unfinished]
    faults = unsupported(servers, {"a new machine": version})
    code: Code = "UpgradeUnfinished" if way_out == unfinished else "EmulatedVersion"
    return [refusal(code, f"{fault['message']} {way_out}") for fault in faults]


def _version_problems(situation: Situation) -> list[Refusal]:
    version, wanted = running_version(situation), situation.settings.version
    if not situation.live:
        return []
    if not situation.live.configuration:
        foreign = f"Cluster {situation.name} was not made by kubeadm, so no pool's machine could join it."
        return [refusal("PoolMismatch", foreign)]
    if problems := _skew_problems(situation):
        return problems
    on_its_way = wanted and emulation.is_on_its_way(situation.control_planes, wanted)
    if wanted and not f"{version}.".startswith(f"{wanted}.") and not on_its_way:
        differs = (
            f"Machines join at the control plane's version, {version}, and slipway_version is {wanted}. Run "
            f'slipway.kube.upgrade, or set slipway_version to "{version}".'
        )
        return [refusal("VersionMismatch", differs)]
    return coded("FixedAtCreation", layout.fixed_at_creation(situation)) if situation.control_planes else []


def plan_settling(situation: Situation) -> Plan:
    """An upgrade replaces the control plane's machines last. So one that was killed there has only that left."""
    plan = Plan(problems=_version_problems(situation))
    pool = selected_pools(situation)[-1]
    if plan.problems:
        plan.refuse(
            "PoolUnsettled",
            f"A machine of pool {pool.name} is gone or half replaced. Name it in slipway_nodes, and run replace.",
        )
        return plan
    drained = add_pool(situation, pool, Round(pool.name, "roll", running_version(situation)), plan)
    judge_drains(situation, drained, plan)
    plan.steps.append(sequence.OVER)
    plan.warnings.append(f"Pool {pool.name} was half replaced, so this run does nothing else.")
    return plan


def orphaned(situation: Situation) -> dict[str, owners.Owner]:
    """The Nodes whose pool is no longer declared."""
    declared = {pool.name for pool in situation.pools}
    owned = ((name, owners.owner_of(node)) for name, node in (situation.live.nodes if situation.live else {}).items())
    return {name: owner for name, owner in owned if owner and owner.kind == owners.POOL and owner.name not in declared}


def orphans(situation: Situation) -> list[str]:
    return by_message(
        (name, f"belongs to {owner}, which slipway_machine_pools lacks. To delete its machines, give it the size 0.")
        for name, owner in orphaned(situation).items()
    )


def plan_replace(situation: Situation) -> Plan:
    plan, live, version = Plan(), situation.live, running_version(situation)
    if not live or not version:
        return Plan(problems=[membership.no_api(situation)])
    pools, named = selected_pools(situation), _named(situation, live, plan)
    # A dead machine can be named and removed in any case, or it could hold up an upgrade for good.
    hindrances = _version_problems(situation) if pools else []
    plan.problems += [] if named else hindrances
    if plan.problems:
        return plan
    drained = []
    # First what a killed run left half done.
    for pool in sorted(pools, key=lambda pool: not pool.serves or is_settled(situation)):
        own = list(filter(Census(situation, pool).may_have, named))
        if own or not named:
            drained += add_pool(situation, pool, Round(pool.name, "roll", version, own), plan, hindrances)
    if situation.whole or named:
        drained += karpenter.add_replacements(situation, live, parse_version(version), named, plan)
        servers = membership.running_versions(situation)["apiservers"]
        drained += deployments.add_replacements(
            situation, live, servers, _wanted(situation, version, plan), named, plan
        )
    else:
        plan.warnings.append("--limit leaves out some of the cluster's hosts, and so all of its machines.")
    if not named and not situation.settings.version:
        plan.warnings += by_message(
            (name, f"is behind {version}. Only a MachineDeployment is moved, and only to a slipway_version.")
            for name in deployments.behind(live, parse_version(version))
        )
    judge_drains(situation, drained, plan)
    if drained and not live.route:
        plan.steps.append(sequence.OVER)
    return plan


def _wanted(situation: Situation, running: str, plan: Plan) -> Version | None:
    wanted = situation.settings.version
    exact = wanted if not wanted or wanted.count(".") == 2 else situation.settings.versions.get(wanted)
    if wanted and not exact and not running.startswith(f"{wanted}."):
        plan.refuse(
            "VersionMismatch", f"slipway_version is {wanted}, and the control plane runs {running}. Name the patch too."
        )
    elif exact and parse_version(exact).minor < parse_version(running).minor and not situation.settings.nodes:
        plan.warnings.append(
            f"slipway_version is {wanted}, behind the control plane's {running}. Only MachineDeployments keep to it."
        )
    return parse_version(exact or running) if wanted else None


def _named(situation: Situation, live: Cluster, plan: Plan) -> Sequence[str]:
    censuses = [Census(situation, pool) for pool in selected_pools(situation)]
    by_host = {host.name: host.node_name for host in situation.hosts}
    names = [by_host.get(name, name) for name in situation.settings.nodes or ()]
    for name in (each for each in names if not any(census.may_have(each) for census in censuses)):
        if name not in live.nodes:
            plan.refuse(
                "InvalidSelection", f"slipway_nodes: {situation.name} has no node {name}. It may have been replaced."
            )
        elif not owners.controller_of(live.nodes[name]):
            plan.refuse(
                "InvalidSelection",
                f"slipway_nodes: {name} is in none of this run's pools, and no controller owns it, so it is never "
                "deleted. A pool can adopt it.",
            )
    return names
