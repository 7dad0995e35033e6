"""Private to slipway.kube. The page's first section: what someone has to look at."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.wording import listing
from .markup import Content, Html, tag
from .parts import Cluster, alarm, badge, counted, folded, section, when

_SHOWN = 4


def attention(clusters: Sequence[Cluster]) -> Content:
    # One cause often stops a whole wave, and is then told once.
    alike: dict[tuple[str, tuple[str, ...], str], list[Cluster]] = {}
    # If a gate between waves ended the run, only the held clusters say why.
    stopped = [each for each in clusters if each.stopped] or [each for each in clusters if each.outcome == "held"]
    for each in stopped:
        causes = [*each.data["failures"], *each.data["blockers"]] or each.data["skipped"]
        alike.setdefault((each.outcome, tuple(causes), each.data["next"]), []).append(each)
    cards = [_card(*key, members) for key, members in alike.items()]
    unready = sorted((each for each in clusters if each.not_ready), key=lambda each: -each.not_ready)
    expiring = sorted((each for each in clusters if each.expiring), key=lambda each: each.time_left or 0)
    findings = {
        "Nodes not Ready": [
            _line(each, alarm("bad", f"{each.not_ready} of {each.data['health']['nodes']}"), _names(each))
            for each in unready
        ],
        "Certificates to renew": [
            _line(each, each.certificates(), when(each.data["certificates_expire"])) for each in expiring
        ],
        "Drift": [
            _line(each, alarm("warn", counted(len(drift), "host")), listing(drift, 3))
            for each in clusters
            if (drift := each.data["drift"])
        ],
    }
    boxes = [
        tag(
            "article.box",
            tag("h3", title, tag("small", counted(len(lines), "cluster"))),
            folded(lines, _SHOWN),
            data_group=True,
        )
        for title, lines in findings.items()
        if lines
    ]
    if not cards and not boxes:
        return None
    count = sum(each.needs_attention for each in clusters)
    note = f"{count} of {counted(len(clusters), 'cluster')}" if count else ""
    return section("Needs attention", note, folded(cards, 6), tag("div.findings", boxes))


def _card(outcome: str, causes: Sequence[str], advice: str, members: Sequence[Cluster]) -> Html:
    names = [
        tag("span", each.link(), tag("small", f"wave {each.data['wave']}"), data_of=each.number) for each in members
    ]
    return tag(
        f"article.box.card.edge-{members[0].tone}",
        tag("header", badge(outcome), folded(names, _SHOWN, "div.names")),
        [tag("pre", cause) for cause in causes[:_SHOWN]],
        tag("p.quiet", f"{len(causes) - _SHOWN} more are in the cluster's row.") if causes[_SHOWN:] else None,
        tag("p", tag("b", "Next: "), advice) if advice else None,
        data_group=True,
    )


def _names(cluster: Cluster) -> str:
    return listing(cluster.data["health"]["not_ready"], 3)


def _line(cluster: Cluster, figure: Html, detail: str) -> Html:
    return tag("p.line", cluster.link(), figure, tag("small", detail), data_of=cluster.number)
