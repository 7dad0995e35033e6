"""Private to slipway.kube. Plans `configure`: rolls out OperatingSystemConfigs and kubeadm's settings."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .._base.wording import by_message, listing, with_verb
from .._model import preflight_errors
from .._model.cluster import Cluster
from .._model.host import Host
from .._model.node_objects import is_ready
from .._model.places import KUBELET_CONFIG
from .._model.plan import Plan
from .._model.preflight_errors import Finding
from .._model.refusals import coded
from .._model.situation import Situation
from .._model.steps.api import ChangeSystemAddon, EndBatch
from .._model.steps.base import Step
from .._nodespec import layout
from .._nodespec.preflight import manifest_copies
from .._rollout import addon_steps, firewall_steps, maintenance, rollout, sequence, serving_certificates, steps
from .._rollout.drift import system_addons
from .._rollout.drift.comparison import Comparison, encryption_problems
from .._rollout.drift.correction import apply_drift, due
from .bootstrap.checks import network_problems
from .rotate import first_key

_ALWAYS_A_NODES_OWN = ("address", "containerRuntimeEndpoint", "providerID")


def plan_configure(situation: Situation) -> Plan:
    plan, live = Plan(problems=maintenance.refusals(situation)), situation.live
    if plan.problems or not live:
        return plan
    comparison = Comparison(situation, live)
    plan.problems += coded(
        "InvalidConfiguration",
        [
            *coded("FixedAtCreation", layout.fixed_at_creation(situation)),
            *comparison.settings.problems(),
            *comparison.pools.problems(),
            *coded("NetworkConflict", network_problems(situation)),
            *system_addons.problems(situation),
        ],
    )
    if plan.problems:
        return plan
    if not situation.drift_checked:
        return Plan(work=comparison.work, again=True)

    hosts = [*comparison.reached, *comparison.pulled]
    maintenance.left_out(situation, hosts, plan)
    found = {host.name: due(situation, host, comparison.drift(host), "configure") for host in hosts}
    drifts = {name: drift for name, drift in found.items() if drift}
    plan.drift = {host.name: host.node_name for host in hosts if host.name in drifts}
    plan.summary = by_message((name, f"disruption {drift.level}: {drift.words}.") for name, drift in drifts.items())
    plan.problems += coded(
        "Preflight",
        by_message(finding for host in hosts for finding in preflight_errors.unignored(host, _hand_edits(host))),
    )
    plan.problems += coded("EncryptionKeys", encryption_problems(situation))
    plan.warnings += by_message(
        (host.name, f"the kubelet keeps its own {listing(kept)}, from {KUBELET_CONFIG} there.")
        for host in comparison.reached
        if (kept := [name for name in host.drift_check.settings.get("kept", ()) if name not in _ALWAYS_A_NODES_OWN])
    )
    plan.warnings += [*comparison.settings.warnings(), *_settings_withheld(comparison)]
    opening = list(comparison.pools.opening([host for host in comparison.pulled if host.name in drifts]))
    plan.steps += [*firewall_steps.right_to_list_nodes(situation, layout.of_members(situation)), *opening]
    levels = {name: drift.level for name, drift in drifts.items()}
    # No API server may verify the kubelets before they have their certificates.
    rolling = maintenance.Maintenance(
        "configure", situation, live, plan, servers_last=serving_certificates.begins_to_verify(situation)
    )
    rolling.roll(levels, partial(apply_drift, situation, drifts, comparison.pools))
    marks, closing = (
        steps.relabel(situation, steps.with_marks(situation, hosts)),
        _closing(situation, live, comparison, plan),
    )
    plan.steps += [*marks, *closing]
    plan.summary += [line for step in marks for line in steps.describe_marks(situation, step)]
    plan.summary += [
        f"{step.title}." for step in (*opening, *closing) if not isinstance(step, ChangeSystemAddon) and step.effect
    ]
    first_key.add_steps(situation, live, comparison, plan, _is_whole(situation, live))
    if _is_whole(situation, live) and (addons := addon_steps.converge(situation, plan)):
        plan.steps += [sequence.checkpoint(situation.settings, "the add-ons", []), *addons, EndBatch("End the add-ons")]
    return plan


def _hand_edits(host: Host) -> Iterator[Finding]:
    if host.drift_check.settings.get("files"):
        yield from manifest_copies(host)
    if edited := host.drift_check.settings.get("edited"):
        yield (
            "ManifestEdits",
            f"configure would erase the hand edits to {listing(edited)}. Put them in slipway_kubeadm_config, and then "
            "ignore this check.",
        )


def _settings_withheld(comparison: Comparison) -> Iterator[str]:
    if unsettled := [name for name, work in comparison.work.items() if not work["settings"]]:
        yield f"kubeadm has work left on {listing(unsettled)}, so slipway_kubeadm_config is not applied there."
    if comparison.pulled and any(path.startswith("Kubelet") for path in comparison.settings.changes()):
        yield f"The kubelet's settings need SSH, so {listing(host.name for host in comparison.pulled)} will lack them."


def _is_whole(situation: Situation, live: Cluster) -> bool:
    return not situation.limited or live.nodes.keys() <= {host.node_name for host in situation.selected}


def _closing(situation: Situation, live: Cluster, comparison: Comparison, plan: Plan) -> list[Step]:
    """A run that leaves nodes out is a trial: what the cluster stores for all of them stays as it is."""
    whole = _is_whole(situation, live)
    changes = comparison.settings.changes()
    servers = [host for host in comparison.reached if host.control_plane and comparison.work[host.name]["settings"]]
    addons = list(system_addons.due(situation, live, comparison.settings))
    down = [name for name, node in live.nodes.items() if not is_ready(node)] if addons else []
    storing = whole and servers and not down
    if down and whole:
        # The pod on such a node would hold its DaemonSet's rollout up.
        plan.shortfalls.append(f"The cluster's settings wait until {with_verb(down, 'is')} Ready, or removed.")
    if changes and storing:
        plan.summary.append(f"The cluster's settings change at {listing(changes)}.")
    elif not storing and (kept := [*changes, *(f"settings of {each.step.name}" for each in addons)]):
        plan.warnings.append(f"The cluster keeps its old {listing(kept)} until configure runs on all of it.")
    if whole and (unsigned := comparison.settings.unverifiable):
        plan.shortfalls.append(
            f"The API servers do not verify the kubelets yet, since {with_verb(unsigned, 'has')} no signed "
            "certificate. Repair or replace each, and run configure again."
        )
    stored: list[Step] = []
    for each in addons if storing else ():
        plan.summary.append(each.words)
        stored += rollout.take([sequence.Batch(each.step.name, situation.settings, [], [each.step], changed=[])])
    return [
        *stored,
        *(comparison.settings.store(servers[0]) if storing else []),
        *comparison.pools.closing(promote=whole),
    ]
