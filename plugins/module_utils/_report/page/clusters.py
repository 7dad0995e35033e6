"""Private to slipway.kube. The page's clusters: by version, and one row each that opens."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .markup import Content, Html, tag
from .parts import Cluster, alarm, badge, chips, counted, moment, natural, section, took, unknown, when

_COLUMNS = ("Cluster", "Outcome", "Wave", "API servers", "Kubelets", "Target", "Ready", "Drift", "Certificates")
_LISTS = {"failures": "Failures", "blockers": "Blockers", "skipped": "Skipped", "warnings": "Warnings"}


def versions(clusters: Sequence[Cluster]) -> Html:
    by_minor: dict[str, list[Cluster]] = {}
    for each in clusters:
        for minor in {_minor(version) for version in (*each.data["api_servers"], *each.data["kubelets"])} or {""}:
            by_minor.setdefault(minor, []).append(each)
    rows = []
    for minor in sorted(by_minor, key=natural, reverse=True):
        members = by_minor[minor]
        kubelets = sum(n for each in members for at, n in each.data["kubelets"].items() if _minor(at) == minor)
        figures = counted(len(members), "cluster") + (f", {counted(kubelets, 'kubelet')}" if minor else "")
        heading = tag("h3", minor or "unknown", tag("small", figures))
        rows.append(tag("div.version", heading, chips(members), data_group=True))
    return section("Versions", "A cluster is listed under each minor that it runs", tag("div.box.rows", rows))


def table(clusters: Sequence[Cluster]) -> Html:
    # Each cell has its own label, which narrow screens show and screen readers speak.
    heading = tag("div.row.heading", [tag("span", column) for column in _COLUMNS], aria_hidden="true")
    rows = [
        tag(
            "details.cluster",
            tag("summary.row", [tag("span", tag("i", name, " "), cell) for name, cell in zip(_COLUMNS, _cells(each))]),
            # A browser opens the row for a link to its inside.
            tag("div.inside", _inside(each), id=f"c{each.number}"),
            open=len(clusters) == 1,
            data_of=each.number,
            data_tags=each.outcome + " attention" * each.needs_attention,
        )
        for each in clusters
    ]
    return section("Clusters", "The worst first. Open a row for the rest", tag("div.box.rows", heading, rows))


def others(records: Sequence[Mapping[str, Any]]) -> Html | None:
    pairs = [(tag("dt", each["name"]), tag("dd", "Last success: ", _last_success(each))) for each in records]
    heading = tag("header", tag("h2", "Other clusters"), tag("p.quiet", "This run left them out"))
    return tag("section", heading, tag("div.box", tag("div.inside", tag("dl", pairs)))) if pairs else None


def _last_success(record: Mapping[str, Any]) -> Content:
    return when(record["last_success"]) if record["last_success"] else unknown("none known")


def _minor(version: str) -> str:
    match = re.match(r"[0-9]+\.[0-9]+", version)
    return match.group() if match else version


def _cells(cluster: Cluster) -> Iterator[Content]:
    data = cluster.data
    yield tag("b", cluster.name)
    notes = [counted(len(data[key]), key[:-1]) for key in ("blockers", "warnings") if data[key]]
    yield badge(cluster.outcome), [tag("small", note) for note in notes]
    yield str(data["wave"])
    yield _counts(data["api_servers"])
    yield _counts(data["kubelets"])
    yield data["target_version"] or unknown("none")
    if health := data["health"]:
        ready = f"{health['ready']} of {health['nodes']}"
        yield alarm("bad", ready) if cluster.not_ready else ready
    else:
        yield unknown("not read")
    if data["drift"] is None:
        yield unknown("not measured")
    else:
        yield alarm("warn", counted(len(data["drift"]), "host")) if data["drift"] else "none"
    yield cluster.certificates()


def _counts(counts: Mapping[str, int]) -> Content:
    return [
        tag("span.count", version, tag("small", f"\N{MULTIPLICATION SIGN}{counts[version]}"), " ")
        for version in sorted(counts, key=natural, reverse=True)
    ] or unknown()


def _inside(cluster: Cluster) -> Html:
    data = cluster.data
    facts: dict[str, Content] = {"Next": data["next"]}
    facts.update({title: [tag("pre", line) for line in data[key]] for key, title in _LISTS.items()})
    if data["summary"]:
        # It may be a fixed-width table, which must scroll and not wrap.
        wide = any("  " in line.strip() for line in data["summary"])
        facts["Summary"] = tag("pre.wide" if wide else "pre", "\n".join(data["summary"]))
    facts["Not Ready"] = ", ".join(data["health"]["not_ready"]) if data["health"] else None
    facts["Drift"] = ", ".join(data["drift"] or ())
    facts["Batches"] = [
        tag(
            "p.batch",
            tag("span.quiet", f"{moment(batch['started']):%H:%M:%S}, {took(batch)}"),
            tag("span", batch["title"], " ", tag("small", ", ".join(batch["nodes"]))),
        )
        for batch in data["batches"]
    ]
    if data["started"]:
        facts["Started"] = when(data["started"]) + (f", and took {took(data)}" if data["ended"] else "")
    facts["Last success"] = _last_success(data) if "last_success" in data else None
    facts["First expiry"] = data["certificates_expire"] and when(data["certificates_expire"])
    facts["Plan's hash"] = data["plan_hash"] and tag("code", data["plan_hash"])
    pairs = [(tag("dt", title), tag("dd", content)) for title, content in facts.items() if content]
    return tag("dl", pairs) if pairs else unknown("Nothing more is known.")
