"""Private to slipway.kube. Puts several health checks together: a node needs all that cover it to allow its repair."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from .._base.json_data import Json, section
from .._base.selectors import matches
from .._model.cluster import Cluster, Watch
from .._model.node_objects import is_ready
from .._model.settings import Settings
from .evaluation import default_policy, evaluate_health
from .policy import read_check
from .targets import REMEDIATE, SKIP, Target, judge_target

# As the value of skip-remediation, it tells our annotation from the user's.
OUR_SKIP = "slipway.kube"
_SEVERITY = ("healthy", "pending", "unhealthy")


@dataclass
class Assessment:
    """`verdicts` and `held` are by Node name. `held` says why a node must not be repaired."""

    results: list[tuple[Watch, Json]] = field(default_factory=list)
    verdicts: dict[str, Json] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)


def policies(settings: Settings) -> list[Json]:
    return settings.health_checks or [default_policy(settings.unhealthy_after, settings.max_unhealthy)]


def assess(live: Cluster, hosts: Mapping[str, Mapping[str, str]], settings: Settings, now: datetime) -> Assessment:
    """`hosts` has the labels that each inventory host's Node would have."""
    assessment, nodes = Assessment(), list(live.nodes.values())
    for watch in live.watches:
        result = evaluate_health(
            watch.policy,
            nodes,
            now=now,
            machines=watch.machines,
            cluster=watch.cluster,
            hosts=hosts,
            source=watch.title,
            floor_of_one=settings.floor_of_one or not settings.health_checks,
        )
        assessment.results.append((watch, result))
        shielded = {m["metadata"]["name"] for m in watch.machines if annotations_of(m).get(SKIP) == OUR_SKIP}
        for row in result["targets"]:
            if row["node"] and row["name"] not in shielded and (reason := objection(watch, result, row)):
                assessment.held.setdefault(row["node"], reason)
            if result["target_kind"] == "Node" and row["verdict"] != "skipped":
                rows = (assessment.verdicts.get(row["node"], row), row)
                assessment.verdicts[row["node"]] = max(rows, key=lambda each: _SEVERITY.index(each["verdict"]))
    return assessment


def objection(watch: Watch, result: Json, row: Json) -> str:
    if watch.operated or row["name"] in watch.operated_targets:
        return "a controller in the cluster already runs this check."
    if row["verdict"] == "skipped" or row["exempt"]:
        return f"{watch.title} exempts it. {row['exempt'] or row['message']}"
    return "" if result["remediation_allowed"] else f"{watch.title} is over its limit."


def annotations_of(subject: Json | None) -> Mapping[str, str]:
    return section(subject, "metadata", "annotations")


def complaint(node: Json | None, checks: Sequence[Json], now: datetime) -> str:
    """What is still wrong after a repair. A request for repair, which no repair takes away, is overlooked."""
    if not node:
        return "its Node does not exist."
    kept = {key: value for key, value in annotations_of(node).items() if key != REMEDIATE}
    name = node["metadata"]["name"]
    target = Target(name, name, {**node, "metadata": {**node["metadata"], "annotations": kept}})
    for check in (read_check(policy, "A health check") for policy in checks):
        if matches(check.selector, section(node, "metadata", "labels")):
            verdict = judge_target(check, target, None, now)
            if verdict.verdict in ("pending", "unhealthy"):
                return verdict.message
    return "" if is_ready(node) else "it is not Ready."
