"""Private to slipway.kube. Which patch stands for each minor of an upgrade, and how long a minor is supported."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from ..._base.errors import SlipwayError
from ..._base.versions import Version, parse_version, parse_wanted
from .fleet import Fleet

_END_OF_LIFE = {
    29: date(2025, 2, 28),
    30: date(2025, 7, 15),
    31: date(2025, 11, 11),
    32: date(2026, 2, 28),
    33: date(2026, 6, 28),
    34: date(2026, 10, 27),
    35: date(2027, 2, 28),
    36: date(2027, 6, 28),
    37: date(2027, 10, 28),
}


def past_end_of_life(minor: int, today: date) -> str:
    """When the minor's support ended, in words. Empty while it lasts, and for minors newer than the table."""
    first = min(_END_OF_LIFE)
    end = _END_OF_LIFE.get(max(minor, first))
    return f"{'before' if minor < first else 'on'} {end}" if end and today > end else ""


class Releases:
    """`patches` holds every minor whose patch is known, and `goal` is the target's minor."""

    def __init__(self, version: str, versions: Mapping[str, str], fleet: Fleet, passed: Sequence[str]) -> None:
        wanted = parse_wanted(version, "version")
        if not wanted.startswith("1."):
            raise SlipwayError(f'version: {wanted} is not a Kubernetes version such as "1.34.3".')
        self._fleet = fleet
        self.goal = int(wanted.split(".")[1])
        pinned = _pinned(versions)
        self.target = parse_version(wanted) if wanted.count(".") == 2 else pinned.get(self.goal)

        earlier = sorted(parse_version(text, "the stored route") for text in passed)
        self._passed = earlier if earlier[-1:] == [self.target] else []
        # What the control plane has already begun or left behind is history, whatever is pinned now.
        history = [*fleet.running, *(version for version in self._passed if version.minor <= fleet.oldest.minor)]
        self.patches = {**_by_minor(self._passed), **pinned, **_by_minor(history)}
        self.patches.pop(self.goal, None)
        if self.target:
            self.patches[self.goal] = self.target

    def missing(self) -> list[int]:
        """Minors that the control plane has to reach, and whose patch is unknown."""
        return [minor for minor in self._from(self._fleet.oldest.minor + 1) if minor not in self.patches]

    def unknown(self) -> list[int]:
        """Those, and the ones that workers only replay."""
        return [minor for minor in self._needed() if minor not in self.patches]

    def patch(self, minor: int) -> Version:
        """Every patch of a minor has its migrations, so the first one will do for a replay."""
        return self.patches.get(minor, Version(1, minor, 0))

    def route(self, used: Iterable[Version]) -> list[str]:
        """Given back as `passed`, it stays the same however far the upgrade has come."""
        kept = (old for old in self._passed if old.minor <= self._fleet.oldest.minor or old == self.patch(old.minor))
        return [str(version) for version in sorted({*kept, *used, *map(self.patch, self._needed())})]

    def _needed(self) -> range:
        migrated = (worker.migrated.minor for worker in self._fleet.workers if worker.migrated)
        return self._from(min([self._fleet.oldest.minor, *migrated]) + 1)

    def _from(self, minor: int) -> range:
        return range(min(minor, self.goal), self.goal + 1)


def _by_minor(versions: Iterable[Version]) -> dict[int, Version]:
    return {version.minor: version for version in sorted(versions)}


def _pinned(versions: Mapping[str, str]) -> dict[int, Version]:
    pinned = []
    for key, value in versions.items():
        series, patch = parse_wanted(key, "a key of versions"), parse_wanted(value, f"versions.{key}")
        if patch.rpartition(".")[0] != series or not series.startswith("1."):
            raise SlipwayError(
                f'versions: {value!r} is not a patch of {key}. Quote both sides, as in "1.30": "1.30.3".'
            )
        pinned.append(parse_version(patch))
    return _by_minor(pinned)
