"""Private to slipway.kube. A report as one HTML page that needs no other file."""

from __future__ import annotations

import functools
import re
from base64 import b64encode
from collections import Counter
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...module_utils._base.durations import format_duration
from ...module_utils._base.json_data import Json
from ...module_utils._base.wording import listing
from ...module_utils._report.outcomes import OUTCOMES
from .clusters import Cluster, minors, moment, natural, stops
from .timeline import axis_of, span_of

_TEMPLATES = Path(__file__).with_name("templates")
# Control characters, those that reorder text, and the lone surrogates that UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render(report: Json) -> str:
    now = moment(report["ended"])
    clusters = sorted((Cluster(n, data, now) for n, data in enumerate(report["clusters"])), key=Cluster.urgency)
    page = (
        _environment()
        .get_template("page.html")
        .render(
            report=report,
            clusters=clusters,
            counts=Counter(each.outcome for each in clusters),
            stops=stops(clusters),
            minors=minors(clusters),
            axis=axis_of(report),
            style=(_TEMPLATES / "style.css").read_text(encoding="utf-8"),
            script=(_TEMPLATES / "script.js").read_text(encoding="utf-8"),
        )
    )
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", page)


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(OUTCOMES=OUTCOMES, span_of=span_of)
    environment.filters.update(
        counted=lambda count, noun, plural="": f"{count:,} {noun if count == 1 else plural or noun + 's'}",
        when=lambda text: f"{moment(text):%Y-%m-%d %H:%M:%S} UTC",
        clock=lambda text: f"{moment(text):%H:%M:%S}",
        took=lambda span: format_duration(moment(span["ended"]) - moment(span["started"])),
        listing=listing,
        newest_first=lambda versions: sorted(versions, key=natural, reverse=True),
        digest=lambda source: f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}",
    )
    return environment
