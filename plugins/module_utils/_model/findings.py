"""Private to slipway.kube. A plan's blockers and warnings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from .._base.wording import listing

SPELT_OUT = 5


class Finding(NamedTuple):
    reason: str
    subject: str
    message: str


class Line(TypedDict):
    """One finding or several, as they are shown."""

    reason: str
    message: str


@dataclass
class Findings:
    blockers: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)

    def block(self, reason: str, subject: str, message: str) -> None:
        self.blockers.append(Finding(reason, subject, message))

    def warn(self, reason: str, subject: str, message: str) -> None:
        self.warnings.append(Finding(reason, subject, message))


def fold(findings: Iterable[Finding]) -> list[Line]:
    """For each reason: the first few subjects in full, each once, and one line for the rest."""
    grouped: dict[str, dict[str, str]] = defaultdict(dict)
    for reason, subject, message in findings:
        grouped[reason].setdefault(subject, message)
    lines: list[Line] = []
    for reason, messages in grouped.items():
        subjects = sorted(messages)
        lines += [{"reason": reason, "message": messages[subject]} for subject in subjects[:SPELT_OUT]]
        if rest := subjects[SPELT_OUT:]:
            lines.append({"reason": reason, "message": f"Likewise for {len(rest)} more: {listing(rest, 20)}."})
    return lines


def messages(findings: Iterable[Finding]) -> list[str]:
    return [line["message"] for line in fold(findings)]
