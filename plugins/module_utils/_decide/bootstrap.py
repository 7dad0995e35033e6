"""Private to slipway.kube. Plans `bootstrap`: create the cluster, join what is missing, and repair drift."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from . import addresses, artifacts, kubeadm_config, layout, membership, pod_network, preflight, steps
from .errors import SlipwayError
from .model import Host, Json, Plan, Situation, by_message, internal_addresses, is_ready, listing
from .node_config import LOCAL_ENDPOINT, Layout, runtime_source


def plan_bootstrap(situation: Situation, route_agent: str, export_to: str | None) -> Plan:
    """`export_to` is where to write the administrator's kubeconfig, if that was asked for and is not done."""
    plan = Plan(problems=membership.strangers(situation))
    if plan.problems:
        return plan
    members = [host for host in situation.hosts if membership.is_member(host, situation)]
    plan.problems = [*_state_problems(situation, members), *membership.member_problems(situation)]
    if plan.problems:
        return plan

    new = _joinable(situation, members, plan)
    version = _version(situation, new, bool(members), plan)
    known = layout.member_addresses(situation)
    findings = []
    for host in new:
        try:
            known[host.name] = addresses.pick_addresses(host, layout.subnets(situation, "serviceSubnet"))
        except SlipwayError as error:
            findings.append((host.name, str(error)))
    shared = layout.layout_of(situation, known, route_agent)
    plan.problems += [*_cluster_problems(situation, known)]
    plan.problems += by_message([*findings, *_preflight(situation, new, known, shared, version)])
    if plan.problems or not version:
        return plan

    cluster = layout.cluster_configuration(situation)
    present = [host for host in members if host.selected and host.facts and _can_be_spared(host, members, plan)]
    for host in present:
        plan.work[host.name] = {**steps.host_work(host, shared, host.record["versions"], cluster), "mode": "compare"}
    for host in new:
        versions = artifacts.wanted_versions(host.settings, version, host.control_plane, runtime_source(host))
        plan.work[host.name] = {
            **steps.host_work(host, shared, versions, cluster),
            "mode": "install",
            "pull": [version] if host.control_plane else [],
            "validate": kubeadm_config.for_join(host, version, known[host.name]),
        }

    joining = new
    if not members:
        first = min((host for host in new if host.control_plane), key=lambda h: (not h.facts["unfinished"], h.name))
        config = kubeadm_config.for_init(first, version, known[first.name], shared.endpoint, shared.api_addresses)
        plan.work[first.name]["validate"] = config
        plan.summary.append(f"Create the cluster at {version}, on {first.name}.")
        plan.steps += [
            steps.kubeadm("init", f"Create the cluster on {first.name}", first, version, config=config),
            steps.on_host("credentials", f"Read the administrator's credentials from {first.name}", first),
        ]
        joining = [host for host in new if host is not first]
    else:
        first = next(
            (host for host in members if host.components and not membership.unhealthy_components(host)), members[0]
        )
    for host in present:
        if host.facts["unfinished"] in ("init", "join"):
            plan.steps.append(steps.kubeadm("accept", f"Record that {host.name} has joined", host, version))
    _add_network(situation, plan)
    _add_joins(situation, joining, first, version, known, shared, plan)
    _add_repairs(situation, present, members, plan)
    _add_finish(situation, new, present, plan)
    if export_to:
        own = shared.endpoint if shared.endpoint != LOCAL_ENDPOINT else None
        plan.summary.append(f"Write the administrator's kubeconfig to {export_to}.")
        plan.steps.append(steps.in_cluster("export", "Write the kubeconfig", path=export_to, endpoint=own))
    plan.warnings += _warnings(situation, bool(members))
    return plan


def _state_problems(situation: Situation, members: Sequence[Host]) -> Iterator[str]:
    if members and not situation.live:
        yield (
            f"{listing(host.name for host in members)} joined cluster {situation.name}, but its API cannot be read: "
            f"{situation.api_error}"
        )
    elif not members:
        for host in situation.control_planes:
            if not host.facts:
                yield f"{host.name} may hold the cluster already, so none is created until it answers: {host.error}"
        if not any(host.selected for host in situation.control_planes):
            yield f"Cluster {situation.name} does not exist yet, and --limit leaves out its control-plane hosts."
    else:
        yield from layout.fixed_at_creation(situation)


def _joinable(situation: Situation, members: Sequence[Host], plan: Plan) -> list[Host]:
    joined = {host.name for host in members}
    ailing = [host.name for host in members if host.control_plane and membership.unhealthy_components(host)]
    new = []
    for host in situation.selected:
        if host.name in joined:
            if not host.facts:
                plan.warnings.append(f"{host.name} was left as it is: {host.error}")
        elif not host.facts:
            plan.shortfalls.append(f"{host.name} has not joined: {host.error}")
        elif host.control_plane and ailing:
            plan.shortfalls.append(
                f"{host.name} has not joined: etcd may not grow while {listing(ailing)} is unhealthy."
            )
        elif host.control_plane and not host.facts["unfinished"] and (stray := membership.stray_etcd_members(members)):
            plan.shortfalls.append(f"{host.name} has not joined. {stray}")
        else:
            new.append(host)
    return new


def _can_be_spared(host: Host, members: Sequence[Host], plan: Plan) -> bool:
    others = (other for other in members if other.control_plane and other is not host)
    ailing = [other.name for other in others if membership.unhealthy_components(other)]
    if host.control_plane and ailing and not membership.unhealthy_components(host):
        plan.warnings.append(
            f"{host.name} was not checked for drift: it cannot be spared while {listing(ailing)} is unhealthy."
        )
        return False
    return True


def _version(situation: Situation, new: Sequence[Host], running: bool, plan: Plan) -> str | None:
    wanted = situation.settings["version"]
    if not running:
        if not wanted:
            plan.problems.append('slipway_version is not set. Set it to the version to install, such as "1.34".')
        return wanted if not wanted or wanted.count(".") == 2 else layout.known_patches(situation).get(wanted)
    version = str(layout.cluster_configuration(situation)["kubernetesVersion"]).removeprefix("v")
    serving = {host.components["kube-apiserver"]["version"] for host in situation.hosts if host.components} - {None}
    if wanted and not f"{version}.".startswith(f"{wanted}."):
        plan.problems.append(
            f"Cluster {situation.name} runs {version}, and slipway_version is {wanted}. bootstrap never changes a "
            f'running cluster\'s version: run slipway.kube.upgrade, or set slipway_version to "{version}".'
        )
    elif new and serving - {version}:
        plan.problems.append(f"The upgrade to {version} is unfinished. Run slipway.kube.upgrade before adding hosts.")
    return version


def _cluster_problems(situation: Situation, known: dict[str, list[str]]) -> Iterator[str]:
    yield from addresses.range_problems(situation.settings["pod_subnets"], situation.settings["service_subnets"])
    listed = {host.node_name for host in situation.hosts}
    nodes = situation.live.nodes if situation.live else {}
    unlisted = {f"Node {name}": internal_addresses(node) for name, node in nodes.items() if name not in listed}
    advice = "If they have several interfaces, set slipway_address to the range that they share."
    yield from membership.duplicates({**known, **unlisted}, "address", advice)
    if not situation.settings["cni_manifests"]:
        yield from pod_network.capacity_problems(layout.cluster_configuration(situation), len(known) + len(unlisted))


def _preflight(
    situation: Situation, new: Sequence[Host], known: dict[str, list[str]], shared: Layout, version: str | None
) -> Iterator[tuple[str, str]]:
    ranges = {f"slipway_{key}": situation.settings[key] for key in ("pod_subnets", "service_subnets")}
    clocks = preflight.clock_offsets(situation.hosts)
    # Every node shares a subnet with these, so it shares one with all.
    anchors = {host.name: known[host.name] for host in situation.control_planes if host.name in known}
    for host in new:
        found = [("", problem) for problem in layout.missing_downloads(host, version)]
        found += preflight.for_new_node(
            host,
            shared,
            version or f"{situation.settings['version'] or '1.0'}.0",
            layout.kubelet_configuration(situation),
        )
        found += [clocks[host.name]] if host.name in clocks else []
        found += [("RangeOverlap", problem) for problem in addresses.overlaps(host, known.get(host.name, []), ranges)]
        if shared.route_agent and host.name in known and (far := addresses.off_link(host, known[host.name], anchors)):
            advice = "The built-in pod network needs one subnet: set slipway_address, or slipway_cni_manifests."
            found.append(("OneSubnet", f"is not on the same subnet as {listing(far)}. {advice}"))
        node = situation.node(host)
        if node and not host.facts["unfinished"] and (host.control_plane or is_ready(node)):
            way_out = "Delete it if it was this host's, or set another slipway_node_name."
            found.append(("", f"has not joined, but a Node named {host.node_name} exists. {way_out}"))
        yield from preflight.unignored(host, found)


def _add_network(situation: Situation, plan: Plan) -> None:
    documents = situation.settings["cni_manifests"] or pod_network.ROUTE_AGENT_RIGHTS
    digest = pod_network.digest(documents)
    if not situation.live or situation.live.network_digest != digest:
        plan.summary.append("Apply the pod network.")
        timeout = situation.settings["node_timeout"]
        plan.steps.append(
            steps.in_cluster("network", "Apply the pod network", documents=documents, digest=digest, timeout=timeout)
        )


def _add_joins(
    situation: Situation,
    joining: Sequence[Host],
    helper: Host,
    version: str,
    known: dict[str, list[str]],
    shared: Layout,
    plan: Plan,
) -> None:
    def join(host: Host, title: str, **options: bool) -> Json:
        config = kubeadm_config.for_join(host, version, known[host.name])
        return steps.kubeadm("join", title, host, version, config=config, endpoint=shared.endpoint, **options)

    workers = [host for host in joining if not host.control_plane]
    control_planes = [host for host in joining if host.control_plane]
    if joining:
        plan.summary.append(f"Join {listing(host.name for host in joining)} at {version}.")
        plan.steps.append(
            {"runner": "token", "title": "Make a short-lived join token", "action": "token", "arguments": {}}
        )
    # kubeadm will not join in the name of a Node that is Ready.
    if stale := [host.node_name for host in joining if is_ready(situation.node(host))]:
        plan.steps.append(steps.in_cluster("forget", "Remove what earlier joins left", names=stale))
    plan.steps += [join(host, f"Start joining {host.name}", wait=False) for host in workers]
    if control_planes:
        config = kubeadm_config.for_upload(version, known[helper.name][0])
        plan.steps.append(
            steps.kubeadm("upload_certs", "Share the certificates, encrypted", helper, version, config=config)
        )
    for host in control_planes:
        plan.steps += [join(host, f"Join {host.name}"), steps.await_control_plane(host, f"Verify {host.name}", version)]
    plan.steps += [steps.kubeadm("wait", f"Finish joining {host.name}", host, version) for host in workers]
    if situation.live and situation.live.leftover_tokens:
        plan.summary.append("Remove the join tokens that an earlier run left.")
    if not situation.live or joining or situation.live.leftover_tokens:
        plan.steps.append(steps.in_cluster("revoke", "Remove join tokens and shared certificates"))


def _add_repairs(situation: Situation, present: Sequence[Host], members: Sequence[Host], plan: Plan) -> None:
    """The hosts find their drift later, so these steps are dropped where there is none."""
    healthy = [host for host in members if host.control_plane and not membership.unhealthy_components(host)]
    for host in sorted(present, key=lambda host: (host.control_plane, host in healthy)):
        repair = steps.spare(host, healthy if host.control_plane else [], f"{host.name}'s configuration")
        repair.append(steps.on_host("configure", f"Bring {host.name} back to its configuration", host))
        if situation.node(host):
            repair.append(steps.await_nodes([host], f"Wait for {host.name}", heartbeat=True))
        if host.control_plane:
            repair.append(steps.await_control_plane(host, f"Verify {host.name}'s control plane", new_kubelet=True))
        plan.steps += [{**step, "if_drifted": host.name} for step in repair]


def _add_finish(situation: Situation, new: Sequence[Host], present: Sequence[Host], plan: Plan) -> None:
    if vanished := [host for host in present if not situation.node(host)]:
        plan.summary.append(f"Register {listing(host.name for host in vanished)} again: the Node is gone.")
        plan.steps += [steps.restart(host, ["kubelet"]) for host in vanished]
    # A run that was killed may have joined hosts, and not seen them become Ready.
    live = situation.live
    resumed = live is not None and (live.stale_lock or live.leftover_tokens or not live.network_digest)
    unseen = [host for host in present if resumed and host not in vanished and not is_ready(situation.node(host))]
    if awaited := [*new, *vanished, *unseen]:
        plan.steps.append(steps.await_nodes(awaited, "Wait until the nodes are Ready"))
    if not situation.live or resumed:
        plan.steps.append(
            steps.in_cluster("await_dns", "Wait for cluster DNS", timeout=situation.settings["node_timeout"])
        )
    changes = {
        host.node_name: change for host in [*new, *present] if (change := steps.node_change(host, situation.node(host)))
    }
    if changes:
        plan.summary.append(f"Set labels and taints on {listing(changes)}.")
        plan.steps.append(steps.in_cluster("label", "Set labels and taints", changes=changes))


def _warnings(situation: Situation, running: bool) -> Iterator[str]:
    if (count := len(situation.control_planes)) % 2 == 0:
        yield f"{count} control-plane hosts survive no more failures than {count - 1}. Use 1, 3 or 5."
    if running:
        for kind, stored in (
            ("ClusterConfiguration", layout.cluster_configuration(situation)),
            ("KubeletConfiguration", layout.kubelet_configuration(situation)),
        ):
            wanted = kubeadm_config.users(situation.control_planes[0], kind)
            if paths := kubeadm_config.differences(wanted, stored, kind):
                yield f"slipway_kubeadm_config applies when a cluster is created. This one lacks {listing(paths)}."
