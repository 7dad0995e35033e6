"""Private to slipway.kube. Reads a running cluster into plain data."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence

from .._base.documents import parse_documents
from .._base.json_data import Json
from .._model.cluster import Live
from .._system.tls import fingerprint
from . import addons, manifests, nodes, tokens
from .client.connection import ApiError, Connection
from .lock import Lock
from .pools import agents
from .repair import histories, machines
from .rollout import owed_hooks
from .workloads import read_workloads


def read_live(lock: Lock, job: str, policies: Sequence[Json], surveyed: bool = False) -> Live:
    """Reads no more than the job needs, so that `status` works with few rights. The job `pool` is a pool's round."""
    api = lock.api
    lease = lock.read()
    authority = tokens.authority(api)
    live = Live(
        nodes={node["metadata"]["name"]: node for node in nodes.listed(api)},
        authority=fingerprint(authority) if authority else "",
        lock_holder=lock.rival(lease),
        stale_lock=lease is not None,
    )
    if job == "status":
        # With fewer rights, it does without drift.
        with contextlib.suppress(ApiError):
            read_settings(api, live)
            live.configuration = stored_configuration(api)
            live.offers = agents.read_offers(api)
    elif job != "reset":
        live.configuration = stored_configuration(api)
    if job in ("bootstrap", "upgrade", "plan", "configure", "backup", "replace", "pool"):
        read_settings(api, live)
        live.kube_proxy = addons.kube_proxy_version(api)
    if job in ("bootstrap", "configure"):
        live.offers = agents.read_offers(api)
    if job in ("upgrade", "plan"):
        addons.read_unusual(api, live)
    if job == "configure":
        live.proxy_configuration = stored_configuration(api, "kube-proxy", "config.conf")
    if job == "remediate":
        live.watches = [machines.read_watch(api, policy, list(live.nodes.values())) for policy in policies]
    if job in ("remediate", "pool"):
        live.homeless_histories = histories.homeless(api)
    if job in ("bootstrap", "renew_certificates", "pool"):
        live.leftover_tokens = bool(tokens.described_as(api))
    if job in ("upgrade", "plan", "reset", "remove_node", "replace", "pool") or (
        job in ("configure", "patch") and surveyed
    ):
        read_for_drains(api, live)
    if job in ("bootstrap", "upgrade", "configure", "patch", "replace"):
        live.owed_hooks = owed_hooks.read(api, job)
    return live


def read_for_drains(api: Connection, live: Live) -> None:
    workloads = read_workloads(api)
    live.pods, live.budgets, live.webhooks = workloads["pods"], workloads["budgets"], workloads["webhooks"]
    live.serves_machines = bool(machines.machines_root(api))
    live.route = manifests.recall(api, manifests.UPGRADE_RECORD).get("route", "").split()


def read_settings(api: Connection, live: Live) -> None:
    live.network_digest = manifests.recall(api, manifests.NETWORK_RECORD).get("digest")
    live.kubelet_configuration = stored_configuration(api, "kubelet-config", "kubelet")
    live.asked_before = json.loads(manifests.recall(api, manifests.SETTINGS_RECORD).get("asked", "{}"))


def stored_configuration(api: Connection, name: str = "kubeadm-config", key: str = "ClusterConfiguration") -> Json:
    text = manifests.recall(api, name).get(key)
    return parse_documents(text, f"ConfigMap {name}")[0] if text else {}
