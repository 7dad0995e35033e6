"""Private to slipway.kube. What a job's report keeps of the one before it. Pure."""

from __future__ import annotations

import json
from collections.abc import Collection

from .._base.errors import SlipwayError
from .._base.json_data import Json
from . import metrics

# A backup is of the whole cluster, whichever hosts --limit leaves it.
_NEVER_PARTIAL = ("backup",)


def with_history(report: Json, previous: str, partial: Collection[str] = ()) -> Json:
    """`previous` is the text of the job's last real report. `partial` are the clusters that were run only in part."""
    earlier = _records_in(previous)
    clusters = []
    for cluster in report["clusters"]:
        counts = cluster["name"] not in partial or report["job"] in _NEVER_PARTIAL
        before = earlier.pop(cluster["name"], {}).get("last_success")
        clusters.append({**cluster, "last_success": (counts and _success(report, cluster)) or before})
    return {**report, "clusters": clusters, "other_clusters": [earlier[name] for name in sorted(earlier)]}


def _success(report: Json, cluster: Json) -> str | None:
    """A cluster that was skipped has not had the job done."""
    done = cluster["outcome"] in ("done", "unchanged") or (report["job"], cluster["outcome"]) == ("plan", "planned")
    return (cluster["ended"] or report["ended"]) if done and not report["check_mode"] else None


def _records_in(text: str) -> dict[str, Json]:
    """Empty if the text is no report: a damaged file must not cost the next one."""
    try:
        report = json.loads(text)
        # Earlier releases wrote --check runs to the same file, and kept no time.
        records = [] if report["check_mode"] else [*report.get("other_clusters", []), *report["clusters"]]
        records = [{"last_success": _success(report, each), **each} for each in records]
        metrics.render({**report, "clusters": records, "other_clusters": []})
    except (ValueError, LookupError, TypeError, AttributeError, SlipwayError):
        return {}
    return {each["name"]: each for each in records}
