"""Private to slipway.kube. Where the page's timeline draws a span, which is anything with `started` and `ended`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timezone

from ...module_utils._base.json_data import Json
from .clusters import Cluster, moment

_STEPS = (1, 2, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
_DAY = 86400


class Axis:
    def __init__(self, spans: Sequence[Json]) -> None:
        times = [moment(span[key]).timestamp() for span in spans for key in ("started", "ended")]
        self._start, self._length = min(times), max(1, max(times) - min(times))

    def x(self, time: str) -> str:
        return f"{self._percent(moment(time).timestamp()):.2f}%"

    def place(self, span: Json) -> dict[str, str]:
        left, right = (self._percent(moment(span[key]).timestamp()) for key in ("started", "ended"))
        # The shortest batch must still be seen.
        width = max(0.4, right - left)
        return {"x": f"{min(left, 100 - width):.2f}%", "width": f"{width:.2f}%"}

    def ticks(self) -> Iterator[tuple[str, str]]:
        """Each one's place and label."""
        step = next((step for step in _STEPS if self._length / step <= 5), _DAY * (int(self._length / 5) // _DAY + 1))
        style = "%H:%M:%S" if step < 60 else "%H:%M" if self._length < _DAY else "%a %Hh" if step < _DAY else "%d %b"
        for time in range(int(self._start) // step * step, int(self._start + self._length) + 1, step):
            if 0 <= (x := self._percent(time)) <= 90:
                yield f"{x:.2f}%", datetime.fromtimestamp(time, timezone.utc).strftime(style)

    def _percent(self, time: float) -> float:
        return 100 * (time - self._start) / self._length


def axis_of(report: Json) -> Axis | None:
    batches = [batch for each in report["clusters"] for batch in each["batches"]]
    timed = [each for each in report["clusters"] if each["started"] and each["ended"]]
    return Axis([report, *timed, *batches]) if batches else None


def span_of(clusters: Sequence[Cluster]) -> dict[str, str]:
    """From the start of their first batch to the end of their last. Empty without one."""
    batches = [batch for each in clusters for batch in each.data["batches"]]
    ends = (("started", min), ("ended", max))
    return {key: pick((batch[key] for batch in batches), key=moment) for key, pick in ends if batches}
