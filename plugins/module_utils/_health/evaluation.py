"""Private to slipway.kube. Evaluates a health check: who is unhealthy, and whether repair may go ahead."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from .._base.amounts import parse_amount
from .._base.errors import SlipwayError
from .._base.json_data import Object, section
from .policy import Check, read_check
from .schema import CAPI_V1BETA2, MEDIK8S
from .targets import Target, Verdict, exemption, judge_target, machine_targets, node_targets

_NODE_CONDITIONS = ("Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")


class _Limit(NamedTuple):
    """Repair goes ahead while `low` to `high` targets are not healthy."""

    low: int
    high: int
    text: str
    rounded_to_zero: bool = False


def default_policy(timeout_seconds: int, max_unhealthy: int | str) -> dict[str, Any]:
    """A check of every node: Ready has been False or Unknown for `timeout_seconds`."""
    limit = parse_amount(max_unhealthy, "max_unhealthy")
    rules = [{"type": "Ready", "status": status, "timeoutSeconds": timeout_seconds} for status in ("False", "Unknown")]
    return {
        "apiVersion": CAPI_V1BETA2,
        "kind": "MachineHealthCheck",
        "metadata": {"name": "default"},
        "spec": {
            "selector": {},
            "checks": {"unhealthyNodeConditions": rules},
            "remediation": {"triggerIf": {"unhealthyLessThanOrEqualTo": str(limit) if limit.percent else limit.value}},
        },
    }


def validate_policy(policy: object, source: str) -> None:
    read_check(policy, source)


def evaluate_health(
    policy: Object,
    nodes: Sequence[Object],
    *,
    now: datetime,
    machines: Sequence[Object] | None = None,
    cluster: Object | None = None,
    hosts: Mapping[str, Mapping[str, str]] | None = None,
    source: str = "policy",
    floor_of_one: bool = False,
) -> dict[str, Any]:
    """The targets are Machines if there are any, or else Nodes and `hosts` (Node name to the labels it would have)."""
    check = read_check(policy, source)
    if machines and check.api_version != MEDIK8S:
        if check.is_cluster_api and not check.cluster_name:
            raise SlipwayError(f"{source}: spec.clusterName: is required to choose among Machines.")
        kind, targets = "Machine", machine_targets(check, nodes, machines)
    else:
        kind, targets = "Node", node_targets(check, nodes, hosts or {})

    paused_by = check.paused_by
    if check.is_cluster_api and section(cluster, "spec").get("paused"):
        paused_by = "its Cluster's spec.paused"
    if paused_by:
        return {"target_kind": kind, **_paused(policy, targets, paused_by)}

    rows = [_row(check, target, judge_target(check, target, cluster, now)) for target in targets]
    expected = sum(row["verdict"] != "skipped" for row in rows)
    healthy = sum(row["verdict"] == "healthy" for row in rows)
    unhealthy = [row["name"] for row in rows if row["verdict"] == "unhealthy"]
    limit = _limit(check, expected, floor_of_one, source)
    not_healthy = expected - healthy
    allowed = limit.low <= not_healthy <= limit.high
    return {
        "target_kind": kind,
        "targets": rows,
        "unhealthy": unhealthy,
        "to_remediate": [row["name"] for row in rows if allowed and row["remediable"]],
        "expected_machines": expected,
        "current_healthy": healthy,
        "remediation_allowed": allowed,
        "remediations_allowed": limit.high - not_healthy if allowed else 0,
        "paused": False,
        "message": (
            f"Remediation is {'allowed' if allowed else 'restricted'}: {not_healthy} of {expected} targets are not "
            f"healthy ({len(unhealthy)} unhealthy, {not_healthy - len(unhealthy)} pending), and {limit.text}."
        ),
        "warnings": [f"{source}: {warning}" for warning in _warnings(check, kind, targets, limit)],
    }


def _row(check: Check, target: Target, verdict: Verdict) -> dict[str, Any]:
    unhealthy = verdict.verdict == "unhealthy"
    exempt = exemption(check, target) if unhealthy else ""
    return {
        "name": target.name,
        "node": target.node_name,
        "verdict": verdict.verdict,
        "reason": verdict.reason,
        "message": f"{verdict.message} {exempt}".rstrip(),
        "seconds_left": verdict.seconds_left,
        "remediable": unhealthy and not exempt,
        "exempt": exempt,
    }


def _paused(policy: Object, targets: Sequence[Target], paused_by: str) -> dict[str, Any]:
    """Upstream evaluates nothing, and leaves its counters as they were."""
    status = section(policy, "status")
    message = f"The health check is paused by {paused_by}."
    skipped = {**Verdict("skipped", "Paused", message)._asdict(), "remediable": False, "exempt": ""}
    return {
        "targets": [{"name": target.name, "node": target.node_name, **skipped} for target in targets],
        "unhealthy": [],
        "to_remediate": [],
        "expected_machines": status.get("expectedMachines") or status.get("observedNodes") or 0,
        "current_healthy": status.get("currentHealthy") or status.get("healthyNodes") or 0,
        "remediation_allowed": False,
        "remediations_allowed": 0,
        "paused": True,
        "message": message,
        "warnings": [],
    }


def _limit(check: Check, total: int, floor_of_one: bool, source: str) -> _Limit:
    if check.unhealthy_range:
        low, high = check.unhealthy_range
        return _Limit(low, high, f"the range [{low}-{high}] allows from {low} to {high}")
    if check.min_healthy:
        amount, name = check.min_healthy, "minHealthy"
        high = total - amount.of(total, round_up=True)
    else:
        amount, name = check.max_unhealthy, "maxUnhealthy"
        high = amount.of(total, round_up=check.api_version == MEDIK8S)
        if check.api_version == MEDIK8S and high > total:
            raise SlipwayError(
                f"{source}: spec.maxUnhealthy: {amount} is more than the {total} selected nodes, which a "
                "NodeHealthCheck does not allow. Lower it, or use a percentage."
            )
    # maxUnhealthy: 0% and minHealthy: 100% are not rounding: they are how users turn repair off.
    rounded_to_zero = amount.percent and 0 < amount.value < 100 and total > 0 and high == 0
    if rounded_to_zero and floor_of_one:
        return _Limit(0, 1, f"{name} {amount}, with a floor of one, allows 1")
    return _Limit(0, high, f"{name} {amount} allows {high if high > 0 else 'none'}", rounded_to_zero)


def _warnings(check: Check, kind: str, targets: Sequence[Target], limit: _Limit) -> Iterator[str]:
    if limit.rounded_to_zero:
        yield (
            f"{limit.text}: the percentage rounds to zero in so small a pool, so nothing will ever be repaired. "
            "Use a count, or turn on floor_of_one (slipway_floor_of_one in a playbook)."
        )
    if not targets:
        yield f"spec.selector matches no {kind}, so nothing is checked."
    if kind == "Machine" and check.is_cluster_api and not any(check.selector.values()):
        yield "spec.selector is empty, which Cluster API refuses. Here it selects all of the cluster's Machines."
    for rule in check.node_rules:
        if meant := _near_miss(rule.type):
            yield f"a rule waits for condition type {rule.type!r}, which must match exactly. Did you mean {meant}?"
        if rule.status not in ("True", "False", "Unknown"):
            yield f"the {rule.type} rule waits for status {rule.status!r}, but Nodes report True, False or Unknown."
    for field in check.ignored_fields:
        yield f"spec.{field} has no effect: it needs the history that only the NodeHealthCheck operator keeps."


def _near_miss(condition_type: str) -> str:
    """The standard type that this one seems to misspell. Any type is legal, since other programs add their own."""
    if condition_type in _NODE_CONDITIONS:
        return ""
    folded = {name.casefold(): name for name in _NODE_CONDITIONS}
    near = difflib.get_close_matches(unicodedata.normalize("NFKC", condition_type).casefold(), folded, n=1, cutoff=0.8)
    return folded[near[0]] if near else ""
