"""Private to slipway.kube. What a run says at its end. docs/reports.md describes the record of a cluster."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._base.json_data import Json
from .._base.tables import table
from .._base.wording import by_message, listing
from .._kube.emulation import both_ways
from .._model.job import Job
from .._rollout.waves import SUCCESSES
from .progress import Progress

_WORDS = {
    "refused": "is refused, and nothing was changed",
    "failed": "stopped. Correct the cause, and run it again to go on",
    "incomplete": "is incomplete",
    "paused": "is paused. Run it again to go on",
    "held": "has not begun",
    "unfinished": "was cut short",
    "planned": "would do this",
    "done": "is done",
}
_NEXT = {
    "refused": "Correct what the refusal names, and run {job} again.",
    "failed": "Correct the cause, and run {job} again.",
    "incomplete": "See to what was skipped, and run {job} again.",
    "paused": "Run {job} again when it may go on.",
    "held": "Run {job} again once the earlier clusters can finish.",
    "planned": "Run {job} to do this.",
}
UNFINISHED = {
    **dict.fromkeys(("summary", "blockers", "codes", "failures", "warnings", "repaired"), ()),
    "outcome": "unfinished",
    "skipped": ["Its run has not reached its end."],
    "next": "If the run is over, its output has the cause. Run it again to go on.",
}
_PAGE_LINES = 30
# A join token, and user-data in base64, which a provider's error may quote.
_SECRET = re.compile(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|[A-Za-z0-9+/]{200,}=*")


class Run(NamedTuple):
    """What became of a cluster's plan. Steps that decide as they go give `outcomes`."""

    progress: Mapping[str, Any]
    failed_tasks: Sequence[Json] = ()
    outcomes: Sequence[Mapping[str, Sequence[str]]] = ()
    held: str = ""
    # How many hosts of the batch that failed are as they were.
    rolled_back: int = 0


def judge(job: Job, plan: Mapping[str, Any], run: Run, check_mode: bool) -> Json:
    """The part of a cluster's record that tells what happened."""
    done, repaired, warnings, shortfalls = (
        [line for outcome in run.outcomes for line in outcome[key]]
        for key in ("summary", "repaired", "warnings", "shortfalls")
    )
    progress, foreseen = run.progress, check_mode or job.previews
    advice = {step["title"]: step["advice"] for step in progress["due"] if "advice" in step}
    pauses = [task["paused"] for task in run.failed_tasks if task.get("paused")]
    tasks = [task for task in run.failed_tasks if not task.get("paused") and not task.get("echo")]
    failures = [*progress["failures"], *(_describe(task, advice) for task in tasks)]
    skipped = [*pauses[:1], *filter(None, [run.held, plan["skipped"]]), *plan["shortfalls"], *shortfalls]
    summary = [*plan["summary"], *(plan["estimate"] if foreseen else ())]
    summary += ["What happened:", *done] if done else []
    warnings = [*plan["warnings"], *warnings, *([plan["pause"]] if foreseen and plan["pause"] else [])]
    reasons = {
        "held": run.held,
        "refused": plan["problems"],
        "failed": failures,
        "paused": pauses,
        "skipped": plan["skipped"],
        "incomplete": skipped,
        "planned": foreseen and (progress["due"] or (summary and not (job.describes or job.repairs))),
        "done": progress["due"] or progress.get("worked"),
    }
    outcome = next((name for name, applies in reasons.items() if applies), "unchanged")
    following = _NEXT.get(outcome, "").format(job=job.previews if job.previews and outcome == "planned" else job.name)
    following *= set(plan["codes"]) != {"NoWayBack"}
    return {
        "outcome": outcome,
        "summary": summary,
        "skipped": skipped,
        "blockers": list(plan["problems"]),
        "codes": list(plan["codes"]),
        "failures": failures,
        "warnings": warnings,
        "next": following or ("Run configure to undo the drift." if job.describes and plan["drift"] else ""),
        "repaired": repaired,
    }


def with_trial(record: Mapping[str, Any]) -> str:
    """What to do next."""
    version = record["trial"] and record["outcome"] != "planned" and record["trial"]["version"]
    trial = version and f"{version} is on trial. {both_ways(version)}"
    return " ".join(filter(None, [record["next"], trial]))


def words(job: Job, record: Mapping[str, Any], check_mode: bool) -> tuple[list[str], str]:
    """The lines to print for one cluster, and the message to fail with, if any."""
    title, outcome = f"{job.noun} of cluster {record['name']}", record["outcome"]
    lines, verdict = list(record["summary"]), _WORDS.get(outcome, _WORDS["planned" if check_mode else "done"])
    if job.repairs and outcome in SUCCESSES and not check_mode:
        verdict = f"repaired {listing(record['repaired']) or 'no host'}"
    if job.describes:
        lines.insert(0, f"Cluster {record['name']}")
    elif outcome == "skipped":
        lines = [f"The {title} is skipped: {record['skipped'][0]}"]
    elif outcome not in SUCCESSES:
        lines = [f"The plan for the {title}:", *lines] if lines else []
    else:
        lines = [f"The {title} {verdict}:", *lines] if lines else [f"The {title} has nothing to change."]
    lines += [f"Warning: {warning}" for warning in record["warnings"]]
    if outcome in SUCCESSES:
        return lines, ""
    # Ansible prints a failure as one line, so it has only the first cause.
    causes = "\n".join("- " + detail.replace("\n", "\n  ") for detail in _causes(record)).splitlines()
    more = " (The rest is above.)" if len(causes) > 1 else ""
    return [*lines, f"The {title} {verdict}:", *causes], f"The {title} {verdict}: {causes[0][2:]}{more}"


def abridged(lines: list[str]) -> list[str]:
    """For a job's page in AWX. The plan is at the start, and the verdict at the end."""
    left_out = len(lines) - 2 * _PAGE_LINES
    if left_out <= 1:
        return lines
    return [*lines[:_PAGE_LINES], f"({left_out} more lines are in the output.)", *lines[-_PAGE_LINES:]]


def _causes(record: Mapping[str, Any]) -> list[str]:
    blockers = [f"{code}: {message}" for code, message in zip(record["codes"], record["blockers"])]
    if record["outcome"] == "held":
        return [*record["skipped"], *blockers]
    return [*blockers, *record["failures"], *record["skipped"]]


def overview(records: Sequence[Mapping[str, Any]]) -> list[str]:
    """One row for each cluster. What to do next is too wide for a column."""

    def row(record: Mapping[str, Any]) -> list[str]:
        cause = next(iter(_causes(record)), "-").splitlines()[0]
        health = record["health"]
        return [
            record["name"],
            str(record["wave"]),
            record["outcome"],
            ",".join(sorted({*record["api_servers"], *record["kubelets"]})) or "-",
            f"{health['ready']}/{health['nodes']}" if health else "-",
            record["changed"] or "-",
            cause if len(cause) <= 60 else f"{cause[:57]}...",
        ]

    headings = "CLUSTER", "WAVE", "OUTCOME", "VERSIONS", "READY", "CHANGED", "LEFT UNDONE"
    following = by_message((each["name"], each["next"]) for each in records if each["next"])
    return [*table(headings, list(map(row, records))), *(f"Next for {line}" for line in following)]


def changes(job: Job, record: Mapping[str, Any], before: Mapping[str, Any], steps: int, progress: Progress) -> str:
    """In a few words. `before` is the cluster's state when the run began."""
    if not before["health"] and not job.creates:
        # The API was down, so there is nothing to compare with.
        before = {**record, "trial": before["trial"]}
    found = [
        f"{label} {','.join(sorted(before[key])) or 'none'} > {','.join(sorted(record[key]))}"
        for key, label in (("api_servers", "API"), ("kubelets", "kubelets"))
        if record[key] and record[key].keys() != before[key].keys()
    ]
    if record["health"] and (count := (before["health"] or {"nodes": 0})["nodes"]) != record["health"]["nodes"]:
        found.append(f"{count} > {record['health']['nodes']} nodes")
    found += ["on trial"] * bool(record["trial"] and not before["trial"])
    found += ["trial ended"] * bool(before["trial"] and record["health"] and not record["trial"])
    found += [f"repaired {listing(record['repaired'], 3)}"] * bool(record["repaired"])
    found += filter(None, [progress.words()])
    return "; ".join(found) or (f"{steps} step{'s' * (steps > 1)}" if steps and record["outcome"] == "done" else "")


def cause_of(result: Mapping[str, Any]) -> str:
    """A task with a loop has its causes in its items."""
    # Some modules, such as dnf, have `results` of their own, which are text.
    items = (item for item in result.get("results") or [] if isinstance(item, Mapping))
    failed = [item for item in items if item.get("failed") or item.get("unreachable")]
    if failed:
        return " ".join(f"{_SECRET.sub('<hidden>', str(item.get('item')))}: {cause_of(item)}" for item in failed)
    lines = [str(result.get("msg") or "it failed."), *str(result.get("stderr") or "").splitlines()[-10:]]
    return _SECRET.sub("<hidden>", "\n".join(lines))


def _describe(task: Mapping[str, Any], advice: Mapping[str, str]) -> str:
    return "\n".join(filter(None, [f"{task['name']}: {cause_of(task)}", advice.get(task["name"])]))
