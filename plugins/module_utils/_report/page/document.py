"""Private to slipway.kube. A report as one HTML page that needs no other file."""

from __future__ import annotations

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

from ..outcomes import OUTCOMES
from .assets import SCRIPT, STYLE
from .attention import attention
from .clusters import others, table, versions
from .markup import Content, Html, tag
from .parts import Cluster, badge, counted, moment, took, when
from .timeline import timeline


def render(report: Mapping[str, Any]) -> str:
    now = moment(report["ended"])
    clusters = sorted((Cluster(n, data, now) for n, data in enumerate(report["clusters"])), key=Cluster.urgency)
    verdict = "succeeded" if report["succeeded"] else "did not succeed"
    title = f"{report['job']}{' --check' * report['check_mode']} {verdict}"
    policy = (
        f"default-src 'none'; style-src {_digest(STYLE)}; script-src {_digest(SCRIPT)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", f"{title} · slipway.kube"),
        # Without an icon, a browser asks the server for one.
        tag("link", rel="icon", href="data:,"),
        tag("style", Html(STYLE)),
    )
    # The list of clusters may be long, so it comes last.
    sections = (attention(clusters), versions(clusters), timeline(report, clusters), table(clusters))
    body = tag(
        "body",
        _header(report, title, clusters),
        tag("main", sections if clusters else None, others(report.get("other_clusters", ()))),
        tag("script", Html(SCRIPT)),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _header(report: Mapping[str, Any], title: str, clusters: Sequence[Cluster]) -> Content:
    sign, tone, _meaning = OUTCOMES["done" if report["succeeded"] else "failed"]
    facts = f"{counted(len(clusters), 'cluster')}. Ended {when(report['ended'])}, after {took(report)}."
    if report["check_mode"]:
        facts += " Nothing was changed."
    counts = Counter(each.outcome for each in clusters)
    choices: list[tuple[str, int, Content]] = [(name, counts[name], badge(name)) for name in OUTCOMES]
    urgent = sum(each.needs_attention for each in clusters)
    choices.insert(0, ("attention", urgent, "needs attention" if urgent == 1 else "need attention"))
    # The script enables these. Without it they are only the counts.
    buttons = [
        tag("button", tag("b", str(count)), " ", label, value=value, disabled=True, aria_pressed="false")
        for value, count, label in choices
        if count
    ]
    hint = "Filter by cluster, node, version or message"
    return tag(
        "header",
        tag("p.quiet", "slipway.kube"),
        tag("h1", tag(f"span.{tone}", sign, aria_hidden="true"), " ", title),
        tag("p", facts),
        tag("div.filters", buttons),
        tag(
            "div.filters",
            tag("input", type="search", placeholder=hint, aria_label=hint, autocomplete="off"),
            tag("output.quiet"),
            id="search",
            hidden=True,
        ),
    )


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
