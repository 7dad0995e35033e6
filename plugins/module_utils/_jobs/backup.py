"""Private to slipway.kube. Plans `backup`, and the backup that an upgrade keeps on a host."""

from __future__ import annotations

import shlex

from .._base.json_data import Json
from .._kube import membership
from .._model.cluster import Cluster
from .._model.host import Host
from .._model.node_objects import is_control_plane
from .._model.plan import Plan
from .._model.situation import Situation
from .._model.steps.hosts import Snapshot
from .._model.steps.node_actions import ClearLeftovers, StoreBackup, TakeBackup
from .._nodespec import foreign
from .._nodespec.artifacts import SNAPSHOTS
from . import backup_files


def plan_backup(situation: Situation) -> Plan:
    plan, live, settings = Plan(), situation.live, situation.settings
    if not settings.backup_dir:
        plan.refuse("MissingVariable", "slipway_backup_dir is not set. Name the folder for the backups.")
    if situation.ephemeral and not settings.backup_host:
        plan.refuse("MissingVariable", "AWX discards a job's disk, and the backup with it. Set slipway_backup_host.")
    sources = [host for host in situation.control_planes if _can_snapshot(host)]
    if not live:
        plan.problems.append(membership.no_api(situation))
    elif not sources:
        plan.problems += membership.unread(situation.control_planes)
        plan.refuse(
            "ControlPlaneUnhealthy",
            "No control-plane host has both the cluster's keys and an etcd that is part of a quorum.",
        )
    if plan.problems or not live or not settings.backup_dir:
        return plan

    source = min(sources, key=_drawbacks)
    ca = source.facts.ca or ""
    encrypted = bool(settings.backup_passphrase or settings.backup_recipients)
    keep, keeper = settings.backup_keep, settings.backup_host
    if settings.backup_passphrase and settings.backup_recipients:
        plan.refuse(
            "InvalidVariable",
            "age takes slipway_backup_passphrase or slipway_backup_recipients, but not both. Drop one.",
        )
    name = backup_files.backup_name(situation.name, ca, situation.now, encrypted)
    place = f"{settings.backup_dir}/{name}" + (f" on {keeper}" if keeper else "")
    plan.summary.append(f"Back up etcd, the keys and the configuration from {source.name} to {place}.")
    plan.summary += [f"Keep the newest {keep}."] if keep else []
    if not encrypted:
        plan.warnings.append("It is not encrypted, and holds every Secret. See slipway_backup_passphrase.")
    if _is_short_of_room(source):
        plan.warnings.append(f"/var/lib on {source.name} may have too little room for it.")
    plan.steps = [
        TakeBackup(
            f"Take the backup on {source.name}, and verify it",
            source.name,
            about=_about(situation, source),
            patches=foreign.patches(source),
        ),
        StoreBackup(f"Store {name}", keeper or source.name, settings.backup_dir, name, ca, keep),
        *(
            ClearLeftovers(f"Clear what killed runs have left on {host.name}", host.name)
            for host in situation.control_planes
            if host is not source and host.selected and host.facts.ca == ca
        ),
    ]
    plan.host_locks = [source.name] * source.selected
    return plan


def before_change(situation: Situation, source: Host, version: str) -> tuple[Snapshot, str]:
    """The step, and what to tell the user if the upgrade then fails."""
    path = f"{SNAPSHOTS}/{backup_files.snapshot_name(version, situation.now)}"
    step = Snapshot(
        f"Snapshot etcd on {source.name}, and verify it",
        source.name,
        path=path,
        about=_about(situation, source),
        patches=foreign.patches(source),
    )
    return step, f"The backup from before this step is {path} on {source.name}. {_way_back(situation, source, path)}"


def _way_back(situation: Situation, source: Host, path: str) -> str:
    if source.facts.external_etcd:
        return "etcd is external, so to go back, restore etcd.db from it the way that etcd was built."
    servers = situation.control_planes
    # The inventory may have other clusters. But it has no pool's machines, so it can name none of them.
    limit = [] if any(host.replaceable for host in servers) else ["--limit", ",".join(host.name for host in servers)]
    copy = "copy it to the controller, and " * source.replaceable
    place = [f"backup={path.rpartition('/')[2]}"] if copy else [f"backup_host={source.name}", f"backup={path}"]
    variables = [word for each in (*place, f"confirm={situation.name}") for word in ("-e", f"slipway_{each}")]
    command = shlex.join(["ansible-playbook", "slipway.kube.restore", *limit, *variables])
    return f"To go back, and lose all that was written since, {copy}run this with the same inventory:\n{command}"


def _about(situation: Situation, source: Host) -> Json:
    """For the archive's manifest."""
    live = situation.live or Cluster({})
    return {
        "cluster": situation.name,
        "authority": source.facts.ca,
        "trusted_cas": source.facts.trusted_cas,
        "created": int(situation.now.timestamp()),
        "version": source.components["kube-apiserver"]["version"] or source.facts.api_image_tag.removeprefix("v"),
        "host": source.name,
        "node": source.facts.node_name,
        "address": source.facts.api_address,
        "ours": bool(source.record),
        **({"adopted": True} if source.is_adopted or situation.settings.adopted else {}),
        "external_etcd": source.facts.external_etcd,
        "nodes": {name: {"control_plane": is_control_plane(node)} for name, node in live.nodes.items()},
        "configuration": live.configuration,
        "kubelet_configuration": live.kubelet_configuration,
    }


def _drawbacks(host: Host) -> tuple[bool, bool, bool, str]:
    return _is_short_of_room(host), bool(membership.unhealthy_components(host)), not host.selected, host.name


def _is_short_of_room(host: Host) -> bool:
    """Only a guess, since /var/lib/slipway may be another disk. The host decides, before it writes."""
    size = max(state.get("size", 0) for state in host.facts.etcd_states)
    return bool(host.facts.free_mib["/var/lib"] * 2**20 < 2 * size + backup_files.RESERVE)


def _can_snapshot(host: Host) -> bool:
    return bool(host.facts.api_address) and any(not state["error"] for state in host.facts.etcd_states)
