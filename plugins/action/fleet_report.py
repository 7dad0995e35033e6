# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Puts all clusters' records into words, and into the report's files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..module_utils._base.json_data import Json
from ..module_utils._jobs.table import JOBS
from ..module_utils._report import cluster_state, record
from ..module_utils._rollout.waves import SUCCESSES
from ..plugin_utils import _report_folder
from ..plugin_utils._action import ControllerAction, plain
from ..plugin_utils._execute import journal, run_record

_ONLY_FOR_WORDS = ("changed", "repaired")


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        job, check_mode = JOBS[arguments["job"]], self._task.check_mode
        fleet = plain(variables["hostvars"][variables["groups"]["__slipway_coordinators"][0]]["__observe_sorted"])
        records, by_folder = [], defaultdict(list)
        for cluster in fleet["clusters"]:
            own = variables["hostvars"][cluster["coordinator"]]
            decided = own.get("__decide_result", {})
            if decided.get("idle"):
                records.append(run_record.of_idle_cluster(own, check_mode))
            else:
                records.append(plain(own.get("__run_record", {}).get("record")) or _unfinished(cluster))
            by_folder[plain(decided.get("facts", {}).get("report_dir"))].append(records[-1])
        head = {
            "format": 1,
            "job": job.name,
            "check_mode": check_mode,
            "started": fleet["started"],
            "ended": journal.now(),
        }
        partial = [cluster["name"] for cluster in fleet["clusters"] if not cluster["whole"]]
        faults = [fault for path, own in by_folder.items() if path and (fault := _write(path, head, own, partial))]
        words = {each["name"]: record.words(job, each, check_mode) for each in records}
        results = {
            each["name"]: {
                "outcome": each["outcome"],
                "codes": list(dict.fromkeys(each["codes"])),
                "next": each["next"],
                "summary": record.abridged(words[each["name"]][0]),
            }
            for each in records
        }
        stats: Json = {
            "slipway_results": {"format": 1, "job": job.name, "succeeded": _succeeded(records), "clusters": results}
        }
        if job.previews:
            stats["slipway_planned"] = {each["name"]: each["plan_hash"] for each in records}
        return {
            "lines": {name: lines for name, (lines, _failure) in words.items()},
            "failures": {name: failure or " ".join(faults) for name, (_lines, failure) in words.items()},
            "table": [*record.overview(records), *faults],
            "stats": stats,
        }


def _succeeded(records: list[Json]) -> bool:
    return all(each["outcome"] in SUCCESSES for each in records)


def _unfinished(cluster: Json) -> Json:
    return {
        **{key: cluster[key] for key in ("name", "wave")},
        **dict.fromkeys(("started", "ended", "target_version", "plan_hash", "drift")),
        **cluster_state.UNKNOWN,
        **record.UNFINISHED,
        "batches": journal.batches(cluster["name"]),
        "changed": "",
    }


def _write(folder: str, head: Json, records: list[Json], partial: list[str]) -> str:
    """Returns why it failed, if it did."""
    clusters = [{key: value for key, value in each.items() if key not in _ONLY_FOR_WORDS} for each in records]
    try:
        _report_folder.write(folder, {**head, "succeeded": _succeeded(records), "clusters": clusters}, partial)
    except OSError as error:
        return f"The report cannot be written to {folder}: {error.strerror}."
    return ""
