"""Private to slipway.kube. A cluster as the page sees it, and the pieces that its sections share."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from ..._base.durations import format_duration, parse_time
from ..outcomes import OUTCOMES
from .markup import Content, Html, tag

# As in `status`, which asks for a renewal from then on.
CERTIFICATE_NOTICE = timedelta(days=30)


class Cluster:
    def __init__(self, number: int, data: Mapping[str, Any], now: datetime) -> None:
        # Links and the filter go by the number, so that no name has to be fit for an id.
        self.number, self.data = number, data
        self.name: str = data["name"]
        self.outcome: str = data["outcome"]
        self.sign, self.tone = OUTCOMES[self.outcome].sign, OUTCOMES[self.outcome].tone
        self.stopped = self.tone in ("bad", "warn") or bool(data["blockers"] or data["failures"])
        self.not_ready: int = data["health"]["nodes"] - data["health"]["ready"] if data["health"] else 0
        self.time_left = moment(data["certificates_expire"]) - now if data["certificates_expire"] else None
        self.expiring = self.time_left is not None and self.time_left <= CERTIFICATE_NOTICE
        self.needs_attention = bool(self.stopped or self.not_ready or self.expiring or data["drift"])

    def urgency(self) -> tuple[object, ...]:
        return not self.needs_attention, list(OUTCOMES).index(self.outcome), self.data["wave"], natural(self.name)

    def link(self) -> Html:
        return tag("a", self.name, href=f"#c{self.number}")

    def chip(self) -> Html:
        sign = tag(f"span.{self.tone}", self.sign, role="img", aria_label=self.outcome)
        return tag("a.chip", sign, " ", self.name, href=f"#c{self.number}", title=self.outcome, data_of=self.number)

    def certificates(self) -> Html:
        if self.time_left is None:
            return unknown()
        if self.time_left <= timedelta(0):
            return alarm("bad", "expired")
        words = counted(self.time_left.days, "day") if self.time_left.days else "under a day"
        return alarm("warn", words) if self.expiring else tag("span", words)


def badge(outcome: str) -> Html:
    sign, tone, meaning = OUTCOMES[outcome]
    return tag(f"span.badge.{tone}", tag("span", sign, aria_hidden="true"), " ", outcome, title=meaning)


def alarm(tone: str, words: str) -> Html:
    return tag(f"b.{tone}", "▲\N{NO-BREAK SPACE}", words)


def unknown(words: str = "unknown") -> Html:
    return tag("span.quiet", words)


def section(title: str, note: str, *content: Content) -> Html:
    heading = tag("header", tag("h2", title), tag("p.quiet", note))
    return tag("section", heading, content, id=title.lower().replace(" ", "-"), data_group=True)


def folded(items: Sequence[Html], shown: int, holder: str = "div") -> Html:
    """The first few, and the rest in a fold. A fold for one more would save no room."""
    if len(items) <= shown + 1:
        return tag(holder, items)
    rest = tag("summary", f"{len(items) - shown} more"), tag(holder, items[shown:])
    return tag("div", tag(holder, items[:shown]), tag("details.more", rest, data_group=True))


def chips(clusters: Sequence[Cluster]) -> Html:
    return folded([each.chip() for each in clusters], 18, "div.chips")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def moment(text: str) -> datetime:
    return parse_time(text, "report")


def when(text: str) -> str:
    return f"{moment(text):%Y-%m-%d %H:%M:%S} UTC"


def took(span: Mapping[str, Any]) -> str:
    return format_duration(moment(span["ended"]) - moment(span["started"]))


def natural(text: str) -> list[tuple[int, str]]:
    """Sorts 1.9 before 1.10, and edge-2 before edge-10."""
    return [(len(part) * (index % 2), part) for index, part in enumerate(re.split(r"([0-9]+)", text))]
