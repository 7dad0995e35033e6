"""Private to slipway.kube. Reads a running cluster into plain data."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Sequence

from .._base.documents import parse_documents
from .._base.json_data import Json
from .._kube.workloads import local_volumes
from .._model.cluster import Cluster
from .._model.job import Job, Reads
from .._system.tls import fingerprint
from . import addons, manifests, nodes, run_history, tokens
from .client.connection import ApiError, Connection, ignoring
from .lock import Lock
from .pools import agents
from .repair import histories, machines
from .rollout import last_upgrade, owed_hooks, reboots
from .workloads import read_workloads


def read_live(
    lock: Lock,
    job: Job,
    policies: Sequence[Json],
    drift_checked: bool = False,
    management: Callable[[], Connection] | None = None,
) -> Cluster:
    api, reads = lock.api, job.reads
    lease = lock.read()
    ca = tokens.authority(api)
    live = Cluster(
        nodes={node["metadata"]["name"]: node for node in nodes.listed(api)},
        ca=fingerprint(ca) if ca else "",
        lock_holder=lock.rival(lease),
        stale_lock=lease is not None,
    )
    if Reads.DRIFT_IF_ALLOWED in reads:
        with contextlib.suppress(ApiError):
            read_settings(api, live)
            live.configuration = stored_configuration(api)
            live.offers = agents.read_offers(api)
    if Reads.CONFIGURATION in reads:
        live.configuration = stored_configuration(api)
    if Reads.SETTINGS in reads:
        read_settings(api, live)
        live.kube_proxy = addons.kube_proxy_version(api)
    if Reads.AGENT_DOCUMENTS in reads:
        live.offers = agents.read_offers(api)
    if Reads.ADDON_EDITS in reads:
        addons.read_unusual(api, live)
    if Reads.HEALTH_CHECKS in reads:
        present = list(live.nodes.values())
        live.watches = [machines.read_watch(api, management or (lambda: api), each, present) for each in policies]
    if Reads.REPAIR_HISTORIES in reads:
        live.homeless_histories = histories.homeless(api)
    if Reads.JOIN_TOKENS in reads:
        live.leftover_tokens = bool(tokens.described_as(api))
    if Reads.WORKLOADS in reads or (Reads.WORKLOADS_AFTER_DRIFT_CHECK in reads and drift_checked):
        read_for_drains(api, live)
    if Reads.RUNS in reads:
        live.past = run_history.read(api)
    if Reads.LAST_UPGRADE in reads:
        # A reader's role need not name this record.
        with contextlib.nullcontext() if job.changes else ignoring(403):
            live.last_upgrade = last_upgrade.recall(api)
    if Reads.REBOOTS in reads:
        live.reboots = reboots.recall(api)
    if Reads.OWED_HOOKS in reads:
        live.owed_hooks = owed_hooks.read(api, job.name)
    return live


def read_for_drains(api: Connection, live: Cluster) -> None:
    workloads = read_workloads(api)
    live.pods, live.pdbs, live.webhooks = workloads["pods"], workloads["budgets"], workloads["webhooks"]
    live.jobs, live.local_volumes = workloads["jobs"], local_volumes.among(workloads["volumes"])
    live.serves_machines = bool(machines.machines_root(api))
    live.route = manifests.recall(api, manifests.UPGRADE_RECORD).get("route", "").split()


def read_settings(api: Connection, live: Cluster) -> None:
    live.network_digest = manifests.recall(api, manifests.NETWORK_RECORD).get("digest")
    live.kubelet_configuration = stored_configuration(api, "kubelet-config", "kubelet")
    live.asked_before = json.loads(manifests.recall(api, manifests.SETTINGS_RECORD).get("asked", "{}"))


def stored_configuration(api: Connection, name: str = "kubeadm-config", key: str = "ClusterConfiguration") -> Json:
    text = manifests.recall(api, name).get(key)
    return parse_documents(text, f"ConfigMap {name}")[0] if text else {}
