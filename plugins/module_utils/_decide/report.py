"""Private to slipway.kube. What a run says at its end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .model import listing

_NOUNS = {"plan": "upgrade", "remediate": "remediation"}


def report(
    job: str,
    cluster: str,
    summary: Sequence[str],
    warnings: Sequence[str],
    problems: Sequence[str],
    shortfalls: Sequence[str],
    progress: Mapping[str, Any],
    failed_tasks: Sequence[Mapping[str, Any]],
    outcomes: Sequence[Mapping[str, Sequence[str]]],
    check_mode: bool,
) -> tuple[list[str], str]:
    """The lines to print, and the message to fail with, if any. Steps that decide as they go give `outcomes`."""
    summary, warnings, shortfalls = (
        [*planned, *(line for outcome in outcomes for line in outcome[key])]
        for key, planned in (("summary", summary), ("warnings", warnings), ("shortfalls", shortfalls))
    )
    title = f"{_NOUNS.get(job, job)} of cluster {cluster}"
    advice = {step["title"]: step["advice"] for step in progress["due"] if "advice" in step}
    failures = [*progress["failures"], *(_describe(task, advice) for task in failed_tasks)]
    drifted = progress["drifted"]
    if problems:
        outcome, details = "is refused, and nothing was changed", problems
    elif failures:
        outcome, details = "stopped. Correct the cause, and run it again to go on", [*failures, *shortfalls]
    elif shortfalls:
        outcome, details = "is incomplete", shortfalls
    else:
        outcome, details = "would do this" if check_mode or job == "plan" else "is done", []
    lines = [*summary, *([f"Bring {listing(drifted)} back to the wanted configuration."] if drifted else [])]
    if job == "status":
        lines.insert(0, f"Cluster {cluster}")
    elif details:
        lines = [f"The {title}:" if outcomes else f"The plan for the {title}:", *lines] if lines else []
    else:
        lines = [f"The {title} {outcome}:", *lines] if lines else [f"The {title} has nothing to change."]
    lines += [f"Warning: {warning}" for warning in warnings]
    return lines, "\n- ".join([f"The {title} {outcome}:", *details]) if details else ""


def cause_of(task: Mapping[str, Any]) -> str:
    """A task with a loop has its causes in its items."""
    failed = (item for item in task["items"] if item.get("failed") or item.get("unreachable"))
    return " ".join(f"{item.get('item')}: {item.get('msg')}" for item in failed) or task["msg"]


def _describe(task: Mapping[str, Any], advice: Mapping[str, str]) -> str:
    return "\n".join(filter(None, [f"{task['name']}: {cause_of(task)}", advice.get(task["name"])]))
