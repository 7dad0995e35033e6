"""Private to slipway.kube. Finds a way to a cluster's API, and reads what a job needs from it."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import partial

from ..module_utils._api import addon_objects, rotation, serving_requests, snapshot, system_addons
from ..module_utils._api.client.connection import ApiError, ignoring
from ..module_utils._api.client.kubeconfig import NoSuchContext
from ..module_utils._api.client.kubeconfig_files import existing
from ..module_utils._api.lock import Lock
from ..module_utils._api.pools import machine_tokens, owned
from ..module_utils._api.repair import machine_orders
from ..module_utils._api.rollout import gates, soak
from ..module_utils._api.workloads import read_local_volumes
from ..module_utils._base.errors import SlipwayError
from ..module_utils._base.json_data import Json
from ..module_utils._base.versions import parse_version
from ..module_utils._health.assessment import assess, policies
from ..module_utils._jobs import claim_repair
from ..module_utils._jobs.bootstrap.drift import found_on, needs_drain
from ..module_utils._jobs.table import POOL_ROUND
from ..module_utils._kube import emulation
from ..module_utils._model.cluster import Cluster, Owners
from ..module_utils._model.host import Host
from ..module_utils._model.job import Job, Reads
from ..module_utils._model.situation import Situation
from . import _access


def read_cluster(
    situation: Situation, context: Json, job: Job, use_kubeconfig: bool, warnings: list[str]
) -> Lock | None:
    """Sets the situation's `live` or its `api_error`, and the context's `access`."""
    kubeconfig = situation.settings.kubeconfig if use_kubeconfig and not job.rotates else None
    context["management"] = situation.settings.management_kubeconfig
    access = _access.find_access(situation.control_planes, kubeconfig)
    host_errors = "; ".join(f"{host.name}: {host.error}" for host in situation.control_planes if host.error)
    if not access:
        hostless = not situation.hosts and not any(pool.serves for pool in situation.pools)
        situation.api_error = "it has no hosts, and no slipway_kubeconfig." if hostless else host_errors
        return None
    access["context"] = situation.settings.kubeconfig_context
    seen = [host.components.get("kube-apiserver") for host in situation.control_planes if host.facts]
    if job.expects_outage and seen and all(not server or server["error"] for server in seen):
        # Without a quorum, each of them would keep us waiting.
        situation.api_error = "no API server is healthy."
        return None
    lock = None
    try:
        # Within a run, a change of the control plane may have unsettled it.
        lock = _access.lock(
            {**context, "access": access}, patience=60 if job.reads == POOL_ROUND and context["locked"] else 5
        )
        checks, management = policies(situation.settings), partial(_access.management, context, lock.api)
        situation.live = snapshot.read_live(lock, job, checks, situation.drift_checked, management)
    except SlipwayError as error:
        # A kubeconfig that acts as another user was meant to have fewer rights than a host.
        expired = isinstance(error, ApiError) and error.status == 401 and not (lock and lock.api.access.impersonation)
        foreign = isinstance(error, NoSuchContext)
        if kubeconfig and access["admin"] and (expired or foreign or not existing(kubeconfig)):
            fault = (
                "is no longer accepted"
                if expired
                else f"has no context {access['context']}"
                if foreign
                else "does not exist"
            )
            warnings.append(f"slipway_kubeconfig {kubeconfig} {fault}, so a host's credentials were used.")
            return read_cluster(situation, context, job, False, warnings)
        # bootstrap has yet to write it.
        is_unwritten = kubeconfig and not existing(kubeconfig) and _are_bare(situation.control_planes)
        situation.api_error = "" if is_unwritten else f"{error} {host_errors}".strip()
        return None
    context["access"] = {**access, "servers": lock.api.servers}
    _read_more(situation, situation.live, lock, context, job)
    return lock


def _are_bare(hosts: Sequence[Host]) -> bool:
    return bool(hosts) and all(host.facts and not host.facts.ca for host in hosts)


def _read_more(situation: Situation, live: Cluster, lock: Lock, context: Json, job: Job) -> None:
    """What only some inventories need."""
    api = lock.api
    if not situation.control_planes:
        live.server_version = str(parse_version(emulation.reported_in(api.get("/version")), "The API server's version"))
    if Reads.GATES in job.reads:
        live.shut_gates = list(gates.shut(api, situation.settings.gates))
        with contextlib.suppress(ApiError):
            # Only foresight: each batch looks again.
            live.pause = soak.pause_note(api)
    if Reads.ADDON_OBJECTS in job.reads and (addons := situation.settings.manifests) is not None:
        live.addon_state = addon_objects.survey(api, addons)
    if situation.settings.hardening and (job.approves or job.describes):
        with _if_allowed(job):
            live.serving_requests = serving_requests.waiting(api, live.nodes)
    if Reads.SYSTEM_ADDONS in job.reads or (job.creates and situation.settings.corefile):
        with _if_allowed(job):
            live.proxy_configuration = snapshot.stored_configuration(api, "kube-proxy", "config.conf")
            live.system_addons = system_addons.read(api)
    if Reads.ROTATION in job.reads:
        live.rotated_since, live.long_lived_tokens = rotation.pods_are_new_since(api), rotation.long_lived_tokens(api)
    if Reads.OWNERS in job.reads:
        live.owners = owned.read_owners(api, live, lambda: _access.management(context, api))
    if any(map(claim_repair.asks_for_karpenter, live.watches)):
        unhealthy = claim_repair.unhealthy(live, assess(live, {}, situation.settings, situation.now))
        if unhealthy:
            owned.read_for_repair(api, live, unhealthy)
    if Reads.HEALTH_CHECKS in job.reads and situation.pools:
        snapshot.read_settings(api, live)
    unregistered = any(pool.listed.keys() - live.nodes for pool in situation.pools)
    if situation.pools and (Reads.MACHINE_TOKENS in job.reads or unregistered):
        with _if_allowed(job):
            live.with_tokens = sorted(machine_tokens.held(api))
    if (
        job.creates
        and Reads.WORKLOADS not in job.reads
        and (situation.pools or any(map(needs_drain, found_on(situation, situation.selected).values())))
    ):
        snapshot.read_for_drains(api, live)
    replaces = situation.pools or live.owners != Owners()
    if Reads.VOLUMES in job.reads or (replaces and Reads.VOLUMES_OF_MACHINES in job.reads):
        with _if_allowed(job):
            live.local_volumes = read_local_volumes(api)
    if any(watch.machines for watch in live.watches):
        # Only foresight: each deletion looks again.
        with ignoring(403):
            settings = situation.settings
            machine_orders.read_stakes(api, live, assess(live, {}, settings, situation.now), settings)


def _if_allowed(job: Job) -> contextlib.AbstractContextManager[None]:
    """A job that only reads makes do with a reader's rights."""
    return contextlib.nullcontext() if job.changes else ignoring(403)
