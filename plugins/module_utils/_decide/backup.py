"""Private to slipway.kube. Plans `backup`."""

from __future__ import annotations

from . import foreign, membership, steps
from .artifacts import SNAPSHOTS
from .model import Host, Json, Plan, Situation, is_control_plane


def plan_backup(situation: Situation) -> Plan:
    plan, live, settings = Plan(problems=membership.strangers(situation)), situation.live, situation.settings
    if not settings["backup_dir"]:
        plan.problems.append("slipway_backup_dir is not set. Name the folder for the backups.")
    if situation.ephemeral and not settings["backup_host"]:
        plan.problems.append("AWX discards a job's disk, and the backup with it. Set slipway_backup_host.")
    sources = [host for host in situation.control_planes if _can_snapshot(host)]
    if not live:
        plan.problems.append(membership.no_api(situation))
    elif not sources:
        plan.problems.append("No control-plane host has both the cluster's keys and an etcd that is part of a quorum.")
    if plan.problems or not live:
        return plan

    source = min(sources, key=lambda host: (bool(membership.unhealthy_components(host)), not host.selected, host.name))
    about = {
        "cluster": situation.name,
        "authority": source.facts["authority"],
        "created": int(situation.now.timestamp()),
        "version": source.components["kube-apiserver"]["version"] or source.facts["api_image_tag"].removeprefix("v"),
        "host": source.name,
        "ours": bool(source.record),
        "external_etcd": source.facts["external_etcd"],
        "nodes": {name: {"control_plane": is_control_plane(node)} for name, node in live.nodes.items()},
        "configuration": live.configuration,
        "kubelet_configuration": live.kubelet_configuration,
    }
    encrypted, keep, keeper = bool(settings["backup_passphrase"]), settings["backup_keep"], settings["backup_host"]
    name = f"{situation.name}-{situation.now:%Y%m%dT%H%M%SZ}.tar.gz" + ".age" * encrypted
    place = f"{settings['backup_dir']}/{name}" + (f" on {keeper}" if keeper else "")
    plan.summary.append(f"Back up etcd, the keys and the configuration from {source.name} to {place}.")
    plan.summary += [f"Keep the newest {keep}."] if keep else []
    if not encrypted:
        plan.warnings.append("It is not encrypted, and holds every Secret. See slipway_backup_passphrase.")
    title = f"Take the backup on {source.name}, and verify it"
    shelving = steps.on_node(
        "shelve_backup", f"Store {name}", keeper or source, folder=settings["backup_dir"], name=name, keep=keep
    )
    plan.steps = [
        steps.on_node("take_backup", title, source, about=about, patches=foreign.patches(source)),
        shelving,
    ]
    plan.host_locks = [source.name] * source.selected
    return plan


def before_upgrade(situation: Situation, source: Host, version: str) -> tuple[Json, str]:
    """The step, and what to tell the user if the upgrade then fails."""
    path = f"{SNAPSHOTS}/etcd-{situation.now:%Y%m%dT%H%M%SZ}-before-{version}.db"
    step = steps.on_host("snapshot", f"Snapshot etcd on {source.name}, and verify it", source, path=path)
    return step, f"etcd's snapshot from before this step is {path} on {source.name}."


def _can_snapshot(host: Host) -> bool:
    return bool(host.facts.get("api_address")) and any(not state["error"] for state in host.facts["etcd_states"])
