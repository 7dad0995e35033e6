"""Private to slipway.kube. What a step returns to Ansible."""

from __future__ import annotations

from typing import TypedDict

from .._base.json_data import Json


class Outcome(TypedDict):
    """The lines that a step adds to its cluster's report."""

    summary: list[str]
    repaired: list[str]
    warnings: list[str]
    shortfalls: list[str]


class StepResult(TypedDict, total=False):
    changed: bool
    warnings: list[str]
    failed: bool
    msg: str
    # Why the rollout may not go on just now. That is no failure of the cluster's.
    paused: str
    outcome: Outcome
    # From the steps that make tokens.
    secrets: dict[str, str]
    machines: list[Json]


def warning_of(*warnings: str) -> Outcome:
    return {"summary": [], "repaired": [], "warnings": list(warnings), "shortfalls": []}


def paused(reason: str) -> StepResult:
    return {"failed": True, "paused": reason, "msg": reason}
