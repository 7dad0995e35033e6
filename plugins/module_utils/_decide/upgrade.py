"""Private to slipway.kube. Plans `upgrade`, by a patch or one minor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from . import artifacts, eviction, kubeadm_config, layout, membership, preflight, steps
from .model import Host, Json, Plan, Situation, by_message, is_our_cordon, is_ready, kubelet_version, listing
from .node_config import runtime_source
from .skew import judge_skew
from .versions import parse_version


def plan_upgrade(situation: Situation, route_agent: str) -> Plan:
    plan = Plan(problems=membership.strangers(situation) or membership.member_problems(situation))
    wanted = situation.settings["version"]
    if not wanted:
        plan.problems.append('slipway_version is not set. Set it to the version to go to, such as "1.34.3".')
    if not situation.live:
        plan.problems.append(membership.no_api(situation))
    if plan.problems:
        return plan

    members = _members(situation, plan)
    target = layout.resolved_version(members, wanted)
    plan.problems += by_message(
        (host.name, text) for host in members for text in layout.missing_downloads(host, target)
    )
    if not target:
        plan.problems = plan.problems or [f"No host could ask the mirror for the newest patch of {wanted}."]
        return plan
    plan.problems = [*_version_problems(situation, target)] or plan.problems
    versions = {
        host.name: artifacts.wanted_versions(host.settings, target, host.control_plane, runtime_source(host))
        for host in members
    }
    servers = _outdated_servers(situation, target)
    kubelets = [host for host in members if _is_outdated(host, situation, versions[host.name])]
    touched = list({host.name: host for host in [*servers, *kubelets]}.values())
    if touched:
        plan.problems += _health_problems(situation, servers, target)
    plan.problems += by_message(
        finding
        for host in touched
        if host.facts
        for finding in preflight.unignored(host, preflight.for_release(host, target))
    )
    plan.problems += eviction.drain_problems(situation, kubelets)
    if plan.problems:
        return plan

    shared = layout.layout_of(situation, layout.member_addresses(situation), route_agent)
    cluster = layout.cluster_configuration(situation)
    for host in touched:
        work = steps.host_work(host, shared, versions[host.name], cluster)
        plan.work[host.name] = {**work, "mode": "stage", "pull_images": host.control_plane}
    for host in servers:
        first = host is servers[0] and (
            cluster["kubernetesVersion"] != f"v{target}" or not _half_done(situation, target)
        )
        plan.summary.append(f"Upgrade the control plane on {host.name} to {target}.")
        plan.steps += [
            steps.in_cluster("hold", f"Check the lock before {host.name}"),
            *_others_healthy(situation, host),
            _kubeadm_upgrade(host, target, "upgrade_apply" if first else "upgrade_node"),
            steps.await_control_plane(host, f"Ask each component on {host.name} for its version", target),
        ]
    for host in sorted(
        kubelets, key=lambda host: (not is_our_cordon(situation.node(host) or {}), not host.control_plane)
    ):
        plan.summary.append(f"Drain {host.name}, and move its kubelet to {target}.")
        plan.steps += _kubelet_steps(situation, host, target)
    if not plan.steps and not plan.shortfalls:
        plan.summary.append(f"Already at {target}.")
    return plan


def _members(situation: Situation, plan: Plan) -> list[Host]:
    members = []
    for host in situation.selected:
        node = situation.node(host)
        if not host.facts:
            plan.shortfalls.append(f"{host.name} was skipped: {host.error}")
        elif not membership.is_member(host, situation):
            plan.warnings.append(f"{host.name} has not joined. slipway.kube.bootstrap adds it.")
        elif not node or not (is_ready(node) or is_our_cordon(node) or host.control_plane):
            plan.shortfalls.append(f"{host.name} was skipped: it is not Ready. Try slipway.kube.remediate.")
        else:
            members.append(host)
    return members


def _version_problems(situation: Situation, target: str) -> Iterator[str]:
    running = membership.running_versions(situation)
    goal = parse_version(target)
    servers = {name: parse_version(version) for name, version in running["apiservers"].items()}
    if not servers:
        return
    if max(servers.values()) > goal:
        yield f"slipway_version is {target}, but an API server runs {max(servers.values())}. There is no downgrade."
    elif goal.minor > (oldest := min(servers.values())).minor + 1:
        yield f'From {oldest}, {target} is more than one minor away. Upgrade to "1.{oldest.minor + 1}" first.'
    else:
        verdict = judge_skew(**running)
        if verdict["supported"]:
            verdict = judge_skew(dict.fromkeys(servers, target), running["kubelets"])
        if not verdict["supported"]:
            yield from (
                f"Version skew on the way to {target}: {violation['message']}" for violation in verdict["violations"]
            )


def _outdated_servers(situation: Situation, target: str) -> list[Host]:
    """An interrupted node comes first: until it is whole, no other can be spared."""
    hosts = [host for host in situation.control_planes if membership.is_member(host, situation)]
    outdated = [host for host in hosts if host.facts and not _is_upgraded(host, target)]
    live = situation.live
    if (
        live
        and not outdated
        and (live.configuration["kubernetesVersion"] != f"v{target}" or live.kube_proxy not in (None, target))
    ):
        outdated = [host for host in hosts if host.facts][:1]
    return sorted(outdated, key=lambda host: (not host.facts["unfinished"], host.name))


def _is_upgraded(host: Host, target: str) -> bool:
    versions = {answer["version"] for name, answer in host.components.items() if name != "etcd"}
    return versions == {target} and host.facts["unfinished"] != "upgrade"


def _half_done(situation: Situation, target: str) -> bool:
    return any(_is_upgraded(host, target) for host in situation.control_planes if host.facts)


def _is_outdated(host: Host, situation: Situation, versions: dict[str, str]) -> bool:
    node = situation.node(host) or {}
    return kubelet_version(node) != versions["kubelet"] or host.record["versions"] != versions or is_our_cordon(node)


def _health_problems(situation: Situation, servers: Sequence[Host], target: str) -> Iterator[str]:
    for host in situation.control_planes:
        if membership.is_member(host, situation) and host.facts.get("unfinished") != "upgrade":
            for fault in membership.unhealthy_components(host):
                yield f"The control plane on {host.name} is unhealthy: {fault} Repair it before upgrading."
    if outside := [host.name for host in servers if not host.selected]:
        yield f"--limit leaves out {listing(outside)}, but the whole control plane must reach {target} first."


def _others_healthy(situation: Situation, host: Host) -> list[Json]:
    others = [other for other in situation.control_planes if other is not host and other.components]
    return [
        steps.await_control_plane(other, f"Check that {other.name} can stand in for {host.name}") for other in others
    ]


def _kubeadm_upgrade(host: Host, target: str, command: str) -> Json:
    title = f"Run kubeadm {command.replace('_', ' ')} on {host.name}"
    return steps.kubeadm(command, title, host, target, patches=kubeadm_config.patches_folder(host))


def _kubelet_steps(situation: Situation, host: Host, target: str) -> list[Json]:
    # A new kubelet may restart the static pods, so on the control plane it counts as an outage of that member.
    before = (
        _others_healthy(situation, host) if host.control_plane else [_kubeadm_upgrade(host, target, "upgrade_node")]
    )
    after = (
        [steps.await_control_plane(host, f"Verify {host.name}'s control plane", target)] if host.control_plane else []
    )
    same_version = kubelet_version(situation.node(host) or {}) == target
    return [
        *before,
        steps.drain(host),
        steps.on_host("configure", f"Switch {host.name} to {target}", host),
        steps.await_nodes(
            [host], f"Wait until {host.name} is Ready on {target}", version=target, heartbeat=same_version
        ),
        *after,
        steps.uncordon(host),
    ]
