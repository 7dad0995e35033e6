"""Private to slipway.kube. Plans `bootstrap`: create the cluster, join what is missing, and repair drift."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import by_message, listing
from ..._kube import membership
from ..._model.host import Host
from ..._model.node_objects import is_ready
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.situation import Situation
from ..._model.steps.adoption import ShareFiles
from ..._model.steps.api import (
    ApplyNetwork,
    AwaitDns,
    AwaitProxies,
    DeleteNodes,
    ExportKubeconfig,
    OweCorefile,
    RequestProxyCpu,
    RevokeTokens,
)
from ..._model.steps.base import Step
from ..._model.steps.kubeadm import KubeadmAccept, KubeadmInit, KubeadmJoin, KubeadmUploadCerts, KubeadmWait
from ..._model.steps.node_actions import Balance
from ..._nodespec import addresses, artifacts, kubeadm_config, layout, pod_network
from ..._nodespec.node_config import LOCAL_ENDPOINT, Layout, runtime_source
from ..._nodespec.work import host_work
from ..._rollout import endpoint, firewall_steps, steps
from ..._rollout.drift import system_addons
from ..._rollout.drift.agent_pools import Pools
from . import checks, drift, preparation


def plan_bootstrap(situation: Situation) -> Plan:
    plan, members = Plan(), membership.members_of(situation)
    plan.problems = coded(
        "FixedAtCreation",
        [
            *checks.state_problems(situation, members),
            *membership.member_problems(situation, not situation.pools),
        ],
    )
    if plan.problems:
        return plan

    new = checks.joinable(situation, members, plan)
    version = checks.version_to_install(situation, new, bool(members), plan)
    known = layout.member_addresses(situation)
    findings = []
    for host in new:
        try:
            known[host.name] = addresses.pick_addresses(host, layout.subnets(situation, "serviceSubnet"))
        except SlipwayError as error:
            findings.append((host.name, str(error)))
    shared = layout.layout_of(situation, known)
    plan.problems += coded("NetworkConflict", [*checks.cluster_problems(situation, known)])
    findings += [*checks.foreign_etcd_data(situation, new), *checks.other_encryption_keys(members, new)]
    plan.problems += coded(
        "Preflight", by_message([*findings, *checks.host_findings(situation, new, known, shared, version)])
    )
    if plan.problems or not version:
        return plan

    cluster = layout.cluster_configuration(situation)
    present = [host for host in members if host.selected and host.record and checks.can_be_checked(host, members, plan)]
    for host in present:
        work = host_work(host, shared, host.record["versions"], cluster)
        plan.work[host.name] = {**work, "mode": "check_drift"}
    for host in new:
        versions = artifacts.wanted_versions(host.settings, version, host.control_plane, runtime_source(host))
        plan.work[host.name] = {
            **host_work(host, shared, versions, cluster),
            "mode": "install",
            "pull": [version] if host.control_plane or host.settings.push else [],
            "validate": _join_config(situation, host, version, known),
        }

    plan.summary += preparation.summary(new, shared, layout.kubelet_configuration(situation))
    joining = new
    if not members:
        first = min((host for host in new if host.control_plane), key=lambda h: (not h.facts.unfinished, h.name))
        config = kubeadm_config.for_init(first, version, known[first.name], shared.endpoint, shared.api_addresses)
        plan.work[first.name]["validate"] = config
        plan.summary.append(f"Create the cluster at {version}, on {first.name}.")
        plan.steps += [
            KubeadmInit(f"Create the cluster on {first.name}", *steps.kubeadm_on(first, version), config=config),
            steps.credentials(first),
        ]
        joining = [host for host in new if host is not first]
        # There is no Lease to take yet.
        plan.host_locks = [host.name for host in situation.control_planes if host.selected]
    else:
        first = next(
            (host for host in members if host.components and not membership.unhealthy_components(host)), members[0]
        )
    for host in present:
        if host.facts.unfinished in ("init", "join"):
            plan.steps.append(KubeadmAccept(f"Record that {host.name} has joined", *steps.kubeadm_on(host, version)))
    plan.steps += firewall_steps.right_to_list_nodes(situation, shared)
    if is_new := not members or _stopped_before_its_network(situation):
        plan.steps.append(RequestProxyCpu())
        plan.steps += [OweCorefile("Record that the Corefile is due")] * bool(situation.settings.corefile)
        if not (situation.live and situation.live.asked_before):
            plan.steps.append(steps.remember_settings(kubeadm_config.changeable(first, shared.api_addresses)))
    _add_network(situation, plan)
    _add_joins(situation, joining, first, version, known, shared, plan)
    _add_proxies(situation, present, shared, plan)
    pools = Pools(situation, {name: work["config"] for name, work in plan.work.items()})
    drifts = drift.found_on(situation, present)
    vanished = [host for host in present if not situation.node(host)]
    plan.steps += firewall_steps.admit(situation, shared, vanished, known={})
    for host in vanished:
        drift.register_again(situation, host, drifts.get(host.name), pools, plan)
    _add_finish(situation, new, present, vanished, drifts, plan)
    drift.roll(situation, drifts, new, shared.api_addresses, pools, plan)
    plan.again = bool(present) and not situation.drift_checked
    _add_corefile(situation, is_new, plan)
    plan.problems += coded("InvalidConfiguration", pools.problems())
    enrolment = [*pools.opening(), *pools.closing(promote=False)]
    plan.steps += enrolment
    plan.summary += [f"{step.title}." for step in enrolment]
    if export_to := situation.export_to:
        own = shared.endpoint if shared.endpoint != LOCAL_ENDPOINT else None
        plan.summary.append(f"Write the administrator's kubeconfig to {export_to}.")
        plan.steps.append(ExportKubeconfig("Write the kubeconfig", path=export_to, endpoint=own))
    grows = members and any(host.control_plane and not situation.node(host) for host in new)
    if grows and situation.settings.adopted and not situation.settings.api_proxy:
        plan.warnings.append("Add the new control-plane hosts to your load balancer, if you have one.")
    elif grows and not situation.settings.adopted:
        plan.warnings.append("Run slipway.kube.configure to put the new addresses in every API server's certificate.")
    plan.warnings += checks.warnings(situation, bool(members))
    return plan


def _join_config(situation: Situation, host: Host, version: str, known: dict[str, list[str]]) -> list[Json]:
    return kubeadm_config.for_join(host, version, known[host.name], own=layout.kubelet_overrides(situation, host))


def _stopped_before_its_network(situation: Situation) -> bool:
    return situation.live is not None and not (situation.live.network_digest or layout.has_foreign_network(situation))


def _add_corefile(situation: Situation, is_new: bool, plan: Plan) -> None:
    """A change to a cluster that is in use is for `configure`, which heeds pauses and the nodes' health."""
    if not (corefile := situation.settings.corefile):
        return
    dns = situation.live.system_addons.get("coredns") if situation.live else None
    if is_new or (dns and dns["owed"]):
        plan.summary.append("Give CoreDNS the Corefile in slipway_corefile.")
        plan.problems += coded("InvalidConfiguration", system_addons.problems(situation))
        plan.steps.append(system_addons.step("coredns", corefile, None, situation))
    elif dns and dns["text"].strip() != corefile.strip():
        plan.warnings.append("CoreDNS's Corefile differs from slipway_corefile. Run slipway.kube.configure.")


def _add_network(situation: Situation, plan: Plan) -> None:
    if layout.has_foreign_network(situation) and not situation.settings.cni_manifests:
        return
    documents = situation.settings.cni_manifests or pod_network.NODE_READER_RIGHTS
    digest = pod_network.digest(documents)
    applied = situation.live.network_digest if situation.live else None
    if situation.follows and applied not in (None, digest):
        plan.shortfalls.append(drift.ahead_of_its_wave("The pod network"))
    elif applied != digest:
        plan.summary.append("Apply the pod network.")
        timeout = situation.settings.node_timeout
        plan.steps.append(ApplyNetwork("Apply the pod network", documents=documents, digest=digest, timeout=timeout))


def _add_joins(
    situation: Situation,
    joining: Sequence[Host],
    helper: Host,
    version: str,
    known: dict[str, list[str]],
    shared: Layout,
    plan: Plan,
) -> None:
    address, move = endpoint.keep_working(situation, joining)

    def join(host: Host) -> KubeadmJoin:
        config = _join_config(situation, host, version, known)
        title = f"Start joining {host.name}"
        return KubeadmJoin(title, *steps.kubeadm_on(host, version), config=config, endpoint=address, wait=False)

    def finish(host: Host) -> Step:
        return KubeadmWait(f"Finish joining {host.name}", *steps.kubeadm_on(host, version))

    workers = [host for host in joining if not host.control_plane]
    control_planes = [host for host in joining if host.control_plane]
    if joining:
        plan.summary.append(f"Join {listing(host.name for host in joining)} at {version}.")
        plan.summary += [f"{step.title}." for step in move[-1:]]
        plan.steps += [*move, steps.token()]
    for host in control_planes:
        if not host.facts.unfinished and (old := checks.old_member(situation, host)):
            plan.summary.append(f"{host.name} was reinstalled, so its old etcd member goes first.")
            plan.steps.append(steps.remove_member(old, helper, only_if_dead=True))
    replaced = [host for host in control_planes if situation.node(host) and not host.facts.unfinished]
    # kubeadm will not join in the name of a Node that is Ready.
    if stale := [host.node_name for host in joining if is_ready(situation.node(host)) or host in replaced]:
        plan.steps.append(DeleteNodes("Remove what earlier joins left", names=stale))
    plan.steps += firewall_steps.admit(
        situation, shared, joining, known, built=joining if situation.live else [helper, *joining]
    )
    plan.steps += firewall_steps.admit_api_servers(shared, workers)
    starts = [join(host) for host in workers]
    finishes = [finish(host) for host in workers]
    if len(joining) == len(workers) == 1:
        # Nothing could fill its wait.
        starts, finishes = [replace(starts[0], title=f"Join {workers[0].name}", wait=True)], []
    for host in control_planes if situation.settings.adopted or situation.settings.hardening else ():
        title = f"Give {host.name} the control plane's own files"
        plan.steps.append(ShareFiles(title, host.name, helper.name, kubeadm_config.patches_folder(host)))
    if control_planes:
        config = kubeadm_config.for_upload(version, known[helper.name][0], layout.cluster_configuration(situation))
        release = "" if helper.installation else version
        plan.steps.append(
            KubeadmUploadCerts("Share the certificates, encrypted", *steps.kubeadm_on(helper, release), config=config)
        )
    # etcd takes one new member at a time, and the workers' steps fill those waits.
    for host in control_planes:
        meanwhile = starts if host is control_planes[0] else finishes if host is control_planes[1] else []
        plan.steps += [
            join(host),
            *meanwhile,
            finish(host),
            steps.await_control_plane(host, f"Verify {host.name}", version),
        ]
    plan.steps += [step for unplaced in (starts, finishes)[len(control_planes) :] for step in unplaced]
    if situation.live and situation.live.leftover_tokens:
        plan.summary.append("Remove the join tokens that an earlier run left.")
    if not situation.live or joining or situation.live.leftover_tokens:
        plan.steps.append(RevokeTokens("Remove join tokens and shared certificates"))


def _add_finish(
    situation: Situation,
    new: Sequence[Host],
    present: Sequence[Host],
    vanished: Sequence[Host],
    drifted: Collection[str],
    plan: Plan,
) -> None:
    if vanished:
        plan.summary.append(f"Register {listing(host.name for host in vanished)} again: the Node is gone.")
    # A run that was killed may have joined hosts, and not seen them become Ready.
    live = situation.live
    resumed = live is not None and (live.stale_lock or live.leftover_tokens or _stopped_before_its_network(situation))
    steady = [host for host in present if resumed and host not in vanished and host.name not in drifted]
    unseen = [host for host in steady if not is_ready(situation.node(host))]
    if awaited := [*new, *unseen]:
        plan.steps.append(steps.await_nodes(awaited, "Wait until the nodes are Ready"))
    if names := [host.node_name for host in (*new, *vanished, *steady)]:
        timeout = situation.settings.node_timeout
        plan.steps.append(AwaitProxies("Wait for kube-proxy", names=names, timeout=timeout))
    if not situation.live or resumed:
        plan.steps.append(AwaitDns("Wait for cluster DNS", timeout=situation.settings.node_timeout))
    for step in steps.relabel(situation, [*new, *present], vanished):
        plan.summary += steps.describe_marks(situation, step)
        plan.steps.append(step)


def _add_proxies(situation: Situation, present: Sequence[Host], shared: Layout, plan: Plan) -> None:
    """An adopted node's proxy is no part of its configuration. It learns of an API server once that has joined."""
    addresses = sorted(shared.api_addresses)
    behind = [host.name for host in present if host.facts.proxied_servers not in ([], addresses)]
    if behind and situation.settings.api_proxy:
        plan.summary.append(f"Point the API proxy on {listing(behind)} at {listing(addresses)}.")
        plan.steps += [Balance(f"Tell {name} of the API servers", name, addresses=addresses) for name in behind]
