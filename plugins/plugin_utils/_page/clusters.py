"""Private to slipway.kube. A report's clusters, as the page sorts and groups them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from ...module_utils._base.durations import parse_time
from ...module_utils._base.json_data import Json
from ...module_utils._report.outcomes import OUTCOMES

# As in `status`, which asks for a renewal from then on.
CERTIFICATE_NOTICE = timedelta(days=30)


class Cluster:
    def __init__(self, number: int, data: Json, now: datetime) -> None:
        # Links and the filter go by the number, so that no name has to be fit for an id.
        self.number, self.data = number, data
        self.name: str = data["name"]
        self.outcome: str = data["outcome"]
        self.sign, self.tone = OUTCOMES[self.outcome].sign, OUTCOMES[self.outcome].tone
        self.stopped = self.tone in ("bad", "warn") or bool(data["blockers"] or data["failures"])
        self.not_ready: int = data["health"]["nodes"] - data["health"]["ready"] if data["health"] else 0
        self.time_left = moment(data["certificates_expire"]) - now if data["certificates_expire"] else None
        self.expiring = self.time_left is not None and self.time_left <= CERTIFICATE_NOTICE
        self.trial: dict[str, str] | None = data.get("trial")
        self.needs_attention = bool(self.stopped or self.not_ready or self.expiring or data["drift"] or self.trial)

    def urgency(self) -> tuple[object, ...]:
        return not self.needs_attention, list(OUTCOMES).index(self.outcome), self.data["wave"], natural(self.name)


class Stop(NamedTuple):
    outcome: str
    causes: tuple[str, ...]
    advice: str
    clusters: list[Cluster]


class Minor(NamedTuple):
    name: str
    clusters: list[Cluster]
    kubelets: int


def stops(clusters: Sequence[Cluster]) -> list[Stop]:
    """One cause often stops a whole wave, and is then told once."""
    alike: dict[tuple[str, tuple[str, ...], str], list[Cluster]] = defaultdict(list)
    # If a gate between waves ended the run, only the held clusters say why.
    for each in [each for each in clusters if each.stopped] or [each for each in clusters if each.outcome == "held"]:
        causes = [*each.data["failures"], *each.data["blockers"]] or each.data["skipped"]
        alike[each.outcome, tuple(causes), each.data["next"]].append(each)
    return [Stop(*key, members) for key, members in alike.items()]


def minors(clusters: Sequence[Cluster]) -> list[Minor]:
    members: dict[str, list[Cluster]] = defaultdict(list)
    kubelets: dict[str, int] = defaultdict(int)
    for each in clusters:
        for minor in {_minor(version) for version in (*each.data["api_servers"], *each.data["kubelets"])} or {""}:
            members[minor].append(each)
        for version, count in each.data["kubelets"].items():
            kubelets[_minor(version)] += count
    return [Minor(name, members[name], kubelets[name]) for name in sorted(members, key=natural, reverse=True)]


def _minor(version: str) -> str:
    match = re.match(r"[0-9]+\.[0-9]+", version)
    return match.group() if match else version


def moment(text: str) -> datetime:
    return parse_time(text, "report")


def natural(text: str) -> list[tuple[int, str]]:
    """Sorts 1.9 before 1.10, and edge-2 before edge-10."""
    return [(len(part) * (index % 2), part) for index, part in enumerate(re.split(r"([0-9]+)", text))]
