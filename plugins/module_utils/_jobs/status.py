"""Private to slipway.kube. The table that `status` prints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._base.tables import table
from .._base.versions import parse_version
from .._base.wording import by_message, listing
from .._kube import emulation, membership
from .._kube.rotation_state import how_to_finish, unfinished
from .._kube.skew import judge_skew
from .._model.host import Access, Host
from .._model.node_objects import (
    internal_addresses,
    is_control_plane,
    is_cordoned,
    is_our_cordon,
    is_ready,
    kubelet_version,
    why_kept_out,
)
from .._model.owners import owner_of
from .._model.plan import Plan
from .._model.situation import Situation
from .._nodespec.preflight import manifest_copies
from .._rollout import serving_certificates, steps
from .._rollout.drift import system_addons
from .._rollout.drift.agent_pools import report_of
from .._rollout.drift.comparison import Comparison
from .._rollout.pool_machines import Census
from . import defragment
from .renew_certificates import DAY, ending, expiring_cas
from .replace.planner import running_version, selected_pools

_HEADINGS = ("NODE", "ROLE", "STATE", "KUBELET", "API SERVER", "RUNTIME", "ADDRESS", "CERTIFICATES", "NOTES")


def plan_status(situation: Situation) -> Plan:
    plan = Plan(warnings=membership.strangers(situation))
    comparison = None if plan.warnings else _comparison(situation, plan)
    if comparison and comparison.work and not situation.drift_checked:
        return Plan(work={name: {**work, "read_only": True} for name, work in comparison.work.items()}, again=True)
    plan.warnings += by_message((host.name, text) for host in situation.hosts for _name, text in manifest_copies(host))
    plan.warnings += membership.unread(situation.hosts if situation.live else ())
    nodes = situation.live.nodes if situation.live else {}
    rows = [_row(host.node_name, host, situation) for host in situation.hosts]
    if situation.whole:
        rows += [_row(name, None, situation) for name in nodes.keys() - {row[0] for row in rows}]
    plan.summary = table(_HEADINGS, sorted(rows, key=lambda row: (row[1] == "worker", row[0])))
    plan.summary += [
        *defragment.describe(situation),
        *_endings(situation),
        *emulation.describe(situation.control_planes),
    ]
    if situation.api_error:
        plan.shortfalls.append(membership.no_api(situation))
    elif not situation.live:
        plan.summary.append(membership.no_api(situation))
    else:
        plan.summary.append(f"{sum(map(is_ready, nodes.values()))} of {len(nodes)} nodes are Ready.")
        plan.summary += [*_skew(situation), *_pools(situation, plan), *serving_certificates.describe(situation)]
        if comparison:
            plan.summary += _drift(situation, comparison)
            drift_checked = (host for host in (*comparison.reached, *comparison.pulled) if not host.drift_check.error)
            plan.drift = {host.name: host.node_name for host in drift_checked if comparison.drift(host)}
        plan.summary += _last_runs(situation.live.past.runs)
        if situation.live.lock_holder:
            plan.summary.append(f"Locked by {situation.live.lock_holder}.")
    return plan


def _last_runs(runs: Sequence[Mapping[str, str]]) -> list[str]:
    keys = ("ended", "job", "outcome", "changed", "by")
    rows = [[" ".join(str(run.get(key) or "-").split()) for key in keys] for run in runs[-5:]]
    return table([key.upper() for key in keys], rows) if rows else []


def _comparison(situation: Situation, plan: Plan) -> Comparison | None:
    """The table matters most on a bad day, so nothing that is wrong with the configuration may cost it."""
    if not situation.live or not situation.live.configuration or not _has_ours(situation):
        return None
    if any(host.is_adopted for host in situation.hosts) and not situation.settings.adopted:
        plan.warnings.append("Drift is unknown without the variables that slipway.kube.adopt wrote.")
        return None
    if moved := [host.name for host in situation.hosts if membership.is_half_moved(host, situation)]:
        plan.warnings.append(f"{listing(moved)} {membership.HALF_MOVED}")
        return None
    if unfinished(situation.control_planes):
        plan.warnings.append(f"Drift is unknown, since {how_to_finish(situation.control_planes)}")
        return None
    if _lacks_configuration(situation):
        plan.warnings.append("Drift is unknown, since a document is faulty.")
        return None
    try:
        return Comparison(situation, situation.live)
    except SlipwayError as error:
        plan.warnings.append(f"Drift is unknown: {error}")
        return None


def _lacks_configuration(situation: Situation) -> bool:
    return not {"os_configs", "kubeadm_config", "cni_manifests", "disruption_rules"}.isdisjoint(
        situation.unread.values()
    )


def _has_ours(situation: Situation) -> bool:
    return not all(host.installation for host in situation.hosts)


def _drift(situation: Situation, comparison: Comparison) -> list[str]:
    found, hosts = [], [*comparison.reached, *comparison.pulled]
    for host in hosts:
        if error := host.drift_check.error:
            found.append((host.name, f"drift is unknown: {error}"))
        elif drift := comparison.drift(host):
            found.append((host.name, f"has drifted. configure would {drift.words} (disruption {drift.level})."))
            if reported := report_of(situation, host).get("error"):
                found.append((host.name, f"its agent reports: {str(reported).splitlines()[0]}"))
    marks = steps.relabel(situation, steps.with_marks(situation, hosts))
    shared = [line for step in marks for line in steps.describe_marks(situation, step)]
    if situation.live and situation.whole:
        shared += [each.words for each in system_addons.due(situation, situation.live, comparison.settings)]
    return [*by_message(found), *(f"configure would, on {line}" for line in shared)] or (
        [f"No drift on {len(hosts)} node{'s' * (len(hosts) > 1)}."] if hosts else []
    )


def _pools(situation: Situation, plan: Plan) -> Iterator[str]:
    for pool in selected_pools(situation):
        census = Census(situation, pool)
        wanted = census.digest(), running_version(situation) or ""
        outdated = sum(bool(census.why_outdated(each, *wanted)) for each in census.machines)
        counts = {
            "in service": sum(each.is_available for each in census.machines),
            "outdated": None if _lacks_configuration(situation) else outdated,
            "not joined": sum(each.is_new and not each.is_lost for each in census.machines),
            "without a Node": sum(each.is_lost for each in census.machines) or None,
        }
        words = ", ".join(f"{count} {what}" for what, count in counts.items() if count is not None)
        yield f"Pool {pool.name}, of size {pool.spec['size']}: {words}."
        plan.warnings += [*census.problems(), *census.warnings()]


def _skew(situation: Situation) -> Iterator[str]:
    versions = membership.running_versions(situation)
    if versions["apiservers"]:
        verdict = judge_skew(
            versions["apiservers"],
            versions["kubelets"],
            controller_managers=versions["controller_managers"],
            schedulers=versions["schedulers"],
        )
        if verdict["supported"]:
            yield "Version skew is within policy."
        yield from (violation["message"] for violation in verdict["violations"])


def _row(name: str, host: Host | None, situation: Situation) -> list[str]:
    node = situation.live.nodes.get(name, {}) if situation.live else {}
    if node:
        state = ("Ready" if is_ready(node) else "NotReady") + (",Cordoned" if is_cordoned(node) else "")
    elif host and host.facts and not host.facts.joined:
        state = "NotJoined"
    else:
        state = "NoNode" if situation.live else "Unknown"
    return [
        name,
        "control-plane" if (host.control_plane if host else is_control_plane(node)) else "worker",
        state,
        kubelet_version(node) or "-",
        _api_server(host) if host and host.components else "-",
        node.get("status", {}).get("nodeInfo", {}).get("containerRuntimeVersion", "-").replace("://", " "),
        ",".join(internal_addresses(node)) or "-",
        _days_left(host, situation),
        "; ".join(_notes(host, node, bool(situation.hosts))),
    ]


def _api_server(host: Host) -> str:
    binary, behaves = host.components["kube-apiserver"]["version"], emulation.version_on(host, "kube-apiserver")
    return (binary or "down") if binary == behaves else f"{binary} as {parse_version(behaves).series}"


def _days_left(host: Host | None, situation: Situation) -> str:
    if not (ends := host.facts.certificates["expiries"] if host else None):
        return "-"
    left = min(ends.values()) - situation.now.timestamp()
    return f"{int(left // DAY)} days" if left > 0 else "expired"


def _endings(situation: Situation) -> list[str]:
    found = []
    for host in situation.hosts:
        # A worker's kubelet rotates its own, and may have been given only days.
        if names := ending(host, situation, 30 if host.components else 0):
            found.append(
                (host.name, f"{listing(sorted(names), 3)} must be renewed. Run slipway.kube.renew_certificates.")
            )
        if names := expiring_cas(host, situation, 365):
            found.append(
                (
                    host.name,
                    f"the CA {listing(sorted(names))} has less than a year left. slipway.kube.rotate replaces it.",
                )
            )
    return by_message(found)


def _notes(host: Host | None, node: Json, listed: bool) -> Iterator[str]:
    if owner := owner_of(node):
        yield f"belongs to {owner}"
    if host is None:
        yield from ["not in the inventory"] * (listed and not owner)
    elif not host.facts:
        yield "host unreachable" if host.access in (Access.SILENT, Access.TURNED_AWAY) else "host not read"
    elif host.facts.joined or host.facts.unfinished:
        yield from (
            f"{name} {state}" for name, state in host.facts.services.items() if state not in ("active", "absent")
        )
        yield from (f"{name} unhealthy" for name, answer in host.components.items() if answer["error"])
        if host.facts.unfinished:
            yield f"kubeadm {host.facts.unfinished} unfinished"
    if host and host.name != host.node_name:
        yield f"{host.name} in the inventory"
    if kept_out := why_kept_out(node):
        yield kept_out
    elif is_our_cordon(node):
        yield "cordoned by slipway.kube"
    for condition in node.get("status", {}).get("conditions") or []:
        if condition["type"] != "Ready" and condition["status"] == "True":
            yield condition["type"]
