"""Private to slipway.kube. `configure` hardens a running cluster with no key, and then rotates to its first."""

from __future__ import annotations

import hashlib

from ..._kube import encryption
from ..._kube.rotation_state import unfinished
from ..._model.cluster import Cluster
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.situation import Situation
from ..._model.steps.kubeadm import KubeadmUploadConfig
from ..._nodespec import hardening
from ..._nodespec.kubeadm_config import api_server_flag
from ..._rollout.drift.comparison import Comparison
from .checks import lost_keys
from .planner import Rotating, servers_of


def add_steps(situation: Situation, live: Cluster, comparison: Comparison, plan: Plan, whole: bool) -> None:
    servers, keyless = servers_of(situation), hashlib.sha256(hardening.KEYLESS.encode()).hexdigest()
    if api_server_flag(comparison.settings.cluster, encryption.FLAG) != hardening.KEY_FILE:
        return
    lacks_key = any(
        not (file := host.facts.encryption_file) or file["sha256"] == keyless for host in servers if host.facts
    )
    begun = unfinished(servers)
    if begun not in ([], ["encryption_key"]) or not (lacks_key or begun):
        return
    # A host that joins gets its flags from what the cluster stores.
    is_stored = api_server_flag(live.configuration, encryption.FLAG) or any(
        isinstance(each, KubeadmUploadConfig) for each in plan.steps
    )
    settled = all(host.facts and comparison.work.get(host.name, {}).get("settings") for host in servers)
    if is_stored and settled and whole:
        plan.problems += coded("EncryptionKeys", lost_keys(servers))
        Rotating(situation, live, ["encryption_key"], plan).add_steps()
    else:
        plan.warnings.append("Secrets are encrypted only once configure runs on the whole cluster.")
