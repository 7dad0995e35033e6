"""Private to slipway.kube. The page's timeline. It is SVG because the page's policy forbids style attributes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timezone
from itertools import groupby
from typing import Any

from ..._base.wording import listing
from .markup import Content, Html, tag
from .parts import Cluster, chips, counted, folded, moment, section, took

_STEPS = (1, 2, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
_DAY = 86400
_LANES = 10


class _Axis:
    def __init__(self, spans: Sequence[Mapping[str, Any]]) -> None:
        times = [moment(span[key]).timestamp() for span in spans for key in ("started", "ended")]
        self.start, self.length = min(times), max(1, max(times) - min(times))

    def block(self, span: Mapping[str, Any], words: str, height: int) -> Html:
        left, right = (self.percent(moment(span[key]).timestamp()) for key in ("started", "ended"))
        # The shortest batch must still be seen.
        width = max(0.4, right - left)
        title = tag("title", f"{words}\n{moment(span['started']):%H:%M:%S}, {took(span)}")
        return tag(
            "rect", title, x=f"{min(left, 100 - width):.2f}%", width=f"{width:.2f}%", y=9 - height // 2, height=height
        )

    def ticks(self) -> Iterator[Html]:
        step = next((step for step in _STEPS if self.length / step <= 5), _DAY * (int(self.length / 5) // _DAY + 1))
        style = "%H:%M:%S" if step < 60 else "%H:%M" if self.length < _DAY else "%a %Hh" if step < _DAY else "%d %b"
        for time in range(int(self.start) // step * step, int(self.start + self.length) + 1, step):
            if 0 <= (x := self.percent(time)) <= 90:
                label = datetime.fromtimestamp(time, timezone.utc).strftime(style)
                yield tag("rect", x=f"{x:.2f}%", width=1, height=18)
                yield tag("text", label, x=f"{x:.2f}%", dx=4, y=13)

    def percent(self, time: float) -> float:
        return 100 * (time - self.start) / self.length


def timeline(report: Mapping[str, Any], clusters: Sequence[Cluster]) -> Content:
    if not any(each.data["batches"] for each in clusters):
        return None
    axis = _Axis([report, *(span for each in clusters for span in _spans(each))])
    ordered = sorted(clusters, key=lambda each: each.data["wave"])
    waves = [
        _wave(number, list(members), axis, len(clusters) <= 2 * _LANES)
        for number, members in groupby(ordered, lambda each: each.data["wave"])
    ]
    scale = tag("div.lane.heading", tag("span", "UTC"), tag("svg", axis.ticks()))
    return section(
        "Timeline", "A block is a batch. Its cluster's row lists the nodes", tag("div.box.rows", scale, waves)
    )


def _spans(cluster: Cluster) -> list[Mapping[str, Any]]:
    return [cluster.data] * bool(cluster.data["started"] and cluster.data["ended"]) + cluster.data["batches"]


def _wave(number: int, members: Sequence[Cluster], axis: _Axis, few: bool) -> Html:
    lanes = [_lane(each, axis) for each in members if each.data["batches"]]
    idle = [each for each in members if not each.data["batches"]]
    batches = [batch for each in members for batch in each.data["batches"]]
    words, picture = counted(len(members), "cluster"), None
    if stopped := sum(each.stopped for each in members):
        words += f", {stopped} stopped"
    if held := sum(each.outcome == "held" for each in members):
        words += f", {held} held"
    if batches:
        whole = {key: pick((b[key] for b in batches), key=moment) for key, pick in (("started", min), ("ended", max))}
        picture = tag("svg.quiet", axis.block(whole, f"Wave {number}", 6))
        words += f", {took(whole)}"
    return tag(
        "details.wave",
        tag("summary.lane", tag("span", tag("b", f"Wave {number}"), " ", tag("small", words)), picture),
        folded(lanes, _LANES),
        tag("div.lane", tag("small", "No batches"), chips(idle), data_group=True) if idle else None,
        open=few or bool(stopped),
        data_group=True,
    )


def _lane(cluster: Cluster, axis: _Axis) -> Html:
    data, batches = cluster.data, cluster.data["batches"]
    shapes = [axis.block(data, cluster.outcome, 2)] if data["started"] and data["ended"] else []
    shapes += [axis.block(batch, f"{batch['title']}\n{listing(batch['nodes'])}".strip(), 14) for batch in batches]
    if cluster.stopped:
        # The report does not say that a batch failed, only where the cluster stopped.
        end = axis.percent(moment(data["ended"] or batches[-1]["ended"]).timestamp())
        shapes.append(tag(f"text.{cluster.tone}", cluster.sign, x=f"{end:.2f}%", dx=2, y=13))
    picture = tag("svg.info", shapes, role="img", aria_label=counted(len(batches), "batch", "batches"))
    note = tag("small", cluster.outcome) if cluster.stopped else None
    return tag("div.lane", tag("span", cluster.chip(), " ", note), picture, data_of=cluster.number)
