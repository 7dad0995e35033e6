"""Private to slipway.kube. What a run says at its end."""

from __future__ import annotations

from collections.abc import Sequence

from .model import listing


def report(
    job: str,
    cluster: str,
    summary: Sequence[str],
    warnings: Sequence[str],
    problems: Sequence[str],
    shortfalls: Sequence[str],
    failures: Sequence[str],
    drifted: Sequence[str],
    check_mode: bool,
) -> tuple[list[str], str]:
    """The lines to print, and the message to fail with, if any."""
    title = f"{job} of cluster {cluster}"
    if problems:
        outcome, details = "was refused, and changed nothing", problems
    elif failures:
        outcome, details = "stopped. Correct the cause, and run it again to go on", [*failures, *shortfalls]
    elif shortfalls:
        outcome, details = "is incomplete", shortfalls
    else:
        outcome, details = "would do this" if check_mode else "is done", []
    lines = [*summary, *([f"Bring {listing(drifted)} back to the wanted configuration."] if drifted else [])]
    if job == "status":
        lines.insert(0, f"Cluster {cluster}")
    elif details:
        lines = [f"The plan for the {title}:", *lines] if lines else []
    else:
        lines = [f"The {title} {outcome}:", *lines] if lines else [f"The {title} has nothing to change."]
    lines += [f"Warning: {warning}" for warning in warnings]
    return lines, "\n- ".join([f"The {title} {outcome}:", *details]) if details else ""
