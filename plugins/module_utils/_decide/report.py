"""Private to slipway.kube. What a run says at its end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .model import listing

_NOUNS = {
    "plan": "upgrade",
    "remediate": "remediation",
    "configure": "configuration",
    "patch": "patching",
    "replace": "replacement",
    "remove_node": "node removal",
    "renew_certificates": "certificate renewal",
    "defragment": "defragmentation",
}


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
    done, repaired, late_warnings, late_shortfalls = (
        [line for outcome in outcomes for line in outcome[key]]
        for key in ("summary", "repaired", "warnings", "shortfalls")
    )
    title = f"{_NOUNS.get(job, job)} of cluster {cluster}"
    advice = {step["title"]: step["advice"] for step in progress["due"] if "advice" in step}
    failures = [*progress["failures"], *(_describe(task, advice) for task in failed_tasks)]
    drifted, shortfalls = progress["drifted"], [*shortfalls, *late_shortfalls]
    if withheld := progress.get("withheld"):
        warnings = [
            *warnings,
            f"The drift on {listing(withheld)} needs a drain, so it is left for slipway.kube.configure.",
        ]
    details: Sequence[str] = []
    if problems:
        outcome, details = "is refused, and nothing was changed", problems
    elif failures:
        outcome, details = "stopped. Correct the cause, and run it again to go on", [*failures, *shortfalls]
    elif shortfalls:
        outcome, details = "is incomplete", shortfalls
    elif check_mode or job == "plan":
        outcome = "would do this"
    elif job == "remediate":
        outcome = f"repaired {listing(repaired) or 'no host'}"
    else:
        outcome = "is done"
    lines = [*summary, *([f"Bring {listing(drifted)} back to the wanted configuration."] if drifted else [])]
    lines += ["What happened:", *done] if done else []
    if job == "status":
        lines.insert(0, f"Cluster {cluster}")
    elif details:
        lines = [f"The plan for the {title}:", *lines] if lines else []
    else:
        lines = [f"The {title} {outcome}:", *lines] if lines else [f"The {title} has nothing to change."]
    lines += [f"Warning: {warning}" for warning in (*warnings, *late_warnings)]
    if not details:
        return lines, ""
    # Ansible prints a failure as one line, so it has only the first cause.
    causes = "\n".join("- " + detail.replace("\n", "\n  ") for detail in details).splitlines()
    more = " (The rest is above.)" if len(causes) > 1 else ""
    return [*lines, f"The {title} {outcome}:", *causes], f"The {title} {outcome}: {causes[0][2:]}{more}"


def cause_of(result: Mapping[str, Any]) -> str:
    """A task with a loop has its causes in its items."""
    # Some modules, such as dnf, have `results` of their own, which are text.
    items = (item for item in result.get("results") or [] if isinstance(item, Mapping))
    failed = [item for item in items if item.get("failed") or item.get("unreachable")]
    if failed:
        return " ".join(f"{item.get('item')}: {cause_of(item)}" for item in failed)
    return "\n".join([str(result.get("msg") or "it failed."), *str(result.get("stderr") or "").splitlines()[-10:]])


def _describe(task: Mapping[str, Any], advice: Mapping[str, str]) -> str:
    return "\n".join(filter(None, [f"{task['name']}: {cause_of(task)}", advice.get(task["name"])]))
