"""Private to slipway.kube. Takes the control plane and the kubelets back to what they ran before the last upgrade."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timezone

from ..._base.versions import Version, parse_version, readable
from ..._base.wording import by_message, listing, with_verb
from ..._kube import membership
from ..._kube.skew import unsupported
from ..._model.cluster import Cluster
from ..._model.findings import Findings, messages
from ..._model.host import Host
from ..._model.node_objects import cordoned_by, kubelet_version
from ..._model.outline import Stage
from ..._model.plan import Plan
from ..._model.refusals import Refusal, coded, of_findings
from ..._model.situation import Situation
from ..._model.trial import TRIED, LastUpgrade
from ..._nodespec import foreign
from ..._rollout import sequence
from ..._rollout.batches.batcher import read_limits
from ..._rollout.route.fleet import Scope, fleet_of
from ..._rollout.route.outline import Workloads, describe, split_rounds
from ..replace.planner import is_settled
from ..upgrade import checks, trial
from ..upgrade.expansion import Expansion

_FRESH_HOURS = 24


def plan_way_back(situation: Situation, live: Cluster) -> Plan:
    plan = Plan(problems=membership.member_problems(situation, ours_only=False))
    members, last = membership.members_of(situation), live.last_upgrade
    servers = [host for host in members if host.control_plane]
    if not last:
        plan.refuse("NoWayBack", "There is no trial, and no record of an upgrade by this release of slipway.kube.")
    elif not is_settled(situation):
        plan.refuse(
            "PoolUnsettled", "A machine of the control plane is half replaced. Finish that with upgrade or replace."
        )
    elif (newest := _newest(servers, live)) > parse_version(last.target):
        plan.refuse(
            "NoWayBack", f"The cluster has reached {newest} by other means, since our upgrade to {last.target}."
        )
    if plan.problems or not last:
        return plan

    committed = newest.minor > parse_version(last.control_plane).minor
    if committed and (not situation.settings.nodes or any(host.selected for host in servers)):
        way_out = "To take workers' kubelets back, name only those workers in slipway_nodes."
        return Plan(problems=coded("NoWayBack", [f"{_too_late(last, newest, live)}\n{way_out}"]))
    plan.warnings += [_too_late(last, newest, live)] * committed
    outline = [] if committed else list(_control_plane(situation, servers, last, plan))
    outline += _batches(situation, live, _kubelets(situation, members, last, plan), plan)
    if not committed and parse_version(last.target).minor > newest.minor:
        plan.shortfalls += [
            trial.may_go_on(host) for host in situation.control_planes if host.selected and not host.facts
        ]
    if not outline:
        return plan

    plan.problems += [] if committed or live.route else _doubts(situation, last)
    moved = {name for stage in outline if stage["action"] == "control_plane" for name in stage["nodes"]}
    plan.problems += checks.health([host for host in members if host.node_name not in moved])
    plan.problems += [
        *checks.beyond_health(situation, members, outline, back=True),
        *coded("NotUpgradable", foreign.blockers(live, members, outline)),
    ]
    sequence.judge_gates(live, plan)
    plan.summary = describe(outline)
    plan.warnings += _afterwards(situation, last) if moved else []
    if not plan.problems:
        Expansion(situation, members, plan, back=True).roll(outline, {}, settle_first=True)
        plan.steps += [] if committed and live.route else [sequence.OVER]
    return plan


def _doubts(situation: Situation, last: LastUpgrade) -> Iterator[Refusal]:
    """The user may mean a trial that never began, or another cluster's."""
    hours, wanted = (situation.now.timestamp() - last.began) / 3600, situation.settings.version or last.target
    target = parse_version(last.target)
    heads_on = int(wanted.split(".")[1]) > target.minor or (readable(wanted) or target) > target
    if heads_on or hours > _FRESH_HOURS:
        day = datetime.fromtimestamp(last.began, timezone.utc).date()
        yield from membership.unconfirmed(
            situation,
            f"There is no trial. This would take back the upgrade from {last.control_plane} to {target}, of {day}.",
        )


def _versions_on(host: Host) -> set[Version]:
    """All that its control plane runs, or that kubeadm has set out to give it."""
    answers = (host.components[name]["version"] for name in TRIED if name in host.components)
    return {
        *filter(None, map(readable, (host.facts.api_image_tag, host.facts.attempted, host.facts.migrated, *answers)))
    }


def _newest(servers: Sequence[Host], live: Cluster) -> Version:
    stored = parse_version(live.configuration.get("kubernetesVersion"), "kubeadm's stored version")
    return max([stored, *(version for host in servers for version in _versions_on(host))])


def _too_late(last: LastUpgrade, newest: Version, live: Cluster) -> str:
    backups = [last.backups[version] for version in sorted(last.backups, key=parse_version, reverse=True)]
    cause = f"The control plane has been committed to {newest.series}, and Kubernetes cannot take a minor back."
    kubelets = {name: readable(kubelet_version(node)) for name, node in sorted(live.nodes.items())}
    ahead = [name for name, version in kubelets.items() if version and version.minor >= newest.minor]
    first = (
        f"That restore is refused while {with_verb(ahead, 'runs')} kubelet {newest.series}. "
        'The steps that come first are in docs/rollback.md, under "After the commit".'
    )
    return "\n".join([cause, *backups[:1], *[first] * bool(backups and ahead)])


def _control_plane(situation: Situation, servers: Sequence[Host], last: LastUpgrade, plan: Plan) -> Iterator[Stage]:
    old, live = parse_version(last.control_plane), situation.live
    if not live or old.minor != parse_version(last.target).minor or not any(host.selected for host in servers):
        return
    due = [host for host in servers if _versions_on(host) != {old} or host.facts.unfinished == "upgrade"]
    # kubeadm stores the version, and moves kube-proxy, after the static pods.
    if not due and {readable(live.configuration["kubernetesVersion"]), readable(live.kube_proxy) or old} != {old}:
        due = [servers[0]]
    for host in servers if due else ():
        whole = f"{host.name}: the control plane goes back as a whole, and this host is"
        if not host.selected:
            plan.refuse("LeftOut", f"{whole} left out of the run.")
        elif not host.facts:
            plan.refuse("HostUnreachable", f"{whole} {host.error}")
    for host in sorted(due, key=lambda host: not membership.unhealthy_components(host)):
        yield Stage(action="control_plane", version=str(old), nodes=[host.node_name])
    yield from [Stage(action="addons", version=str(old), nodes=[])] * bool(due)


def _kubelets(situation: Situation, members: Sequence[Host], last: LastUpgrade, plan: Plan) -> dict[str, str]:
    """By Node, the version to go back to."""
    target, named, found = parse_version(last.target), bool(situation.settings.nodes), {}
    notes: list[tuple[str, str]] = []
    for host in (each for each in members if each.selected and not each.replaceable):
        node, old = situation.node(host), readable(last.kubelets.get(host.node_name))
        running = [*filter(None, map(readable, (host.versions.get("kubelet"), kubelet_version(node or {}))))]
        is_half_done = cordoned_by(node) == "upgrade"
        if not node or not (target in running or is_half_done):
            continue
        if old and not host.facts:
            plan.shortfalls.append(f"{host.name} is skipped: {host.error}")
        elif old and (all(each.minor == old.minor for each in running) or (named and not host.control_plane)):
            found[host.node_name] = str(old)
        elif is_half_done and host.facts and running:
            # Left cordoned, it would be out of service beside each node that is drained.
            before = parse_version(last.control_plane)
            version = before if old and running[0] == target and target.minor == before.minor else running[0]
            found[host.node_name] = str(version)
            notes.append((host.name, f"was left halfway by the upgrade, and is finished on kubelet {version}."))
        elif old:
            notes.append((host.name, f"keeps its kubelet. It ran {old}, and only a named worker goes back a minor."))
        else:
            notes.append((host.name, f"keeps its kubelet, which the upgrade to {target} did not move."))
    plan.warnings += by_message(notes)
    servers = membership.running_versions(situation)["apiservers"] or {"": last.target}
    plan.problems += coded(
        "VersionSkew",
        [f"A rollback would break the skew policy. {each['message']}" for each in unsupported(servers, found)],
    )
    return found


def _batches(situation: Situation, live: Cluster, kubelets: Mapping[str, str], plan: Plan) -> Iterator[Stage]:
    settings, findings = situation.settings, Findings()
    resumed = [name for name in kubelets if cordoned_by(live.nodes[name]) == "upgrade"]
    scope = Scope(only=list(kubelets), refresh=resumed, consent=settings.consent, owners={})
    version = live.configuration["kubernetesVersion"]
    fleet = fleet_of({host.node_name: version for host in situation.control_planes}, live.nodes.values(), scope)
    # The new kubelet may be why a node is not Ready. It goes alone, and must not hold up the others.
    rounds: dict[tuple[bool, str, str], list[str]] = defaultdict(list)
    for name, old in kubelets.items():
        down = bool(fleet.members[name].down)
        rounds[down, old, name * down].append(name)
    keys = sorted(rounds, key=lambda key: ({*rounds[key]}.isdisjoint(resumed), key))
    limits, workloads = read_limits(settings.max_unavailable), Workloads.of(live)
    split = split_rounds(fleet, [rounds[key] for key in keys], kubelets, limits, scope, workloads, findings)
    plan.problems += of_findings(findings.blockers)
    plan.warnings += messages(findings.warnings)
    for (_down, old, _name), batches in zip(keys, split):
        yield from (Stage(action="kubelet", version=old, nodes=list(names)) for names in batches)


def stale_version(situation: Situation, old: str) -> Iterator[str]:
    if (wanted := situation.settings.version) and wanted != old:
        yield f'slipway_version is {wanted}. Set it to "{old}", or the next upgrade goes up again.'


def _afterwards(situation: Situation, last: LastUpgrade) -> Iterator[str]:
    yield from stale_version(situation, last.control_plane)
    if pools := [pool.name for pool in situation.pools]:
        yield f"Run slipway.kube.replace afterwards, to take the machines of pool {listing(pools)} back."
