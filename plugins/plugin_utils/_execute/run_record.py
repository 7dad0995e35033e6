"""Private to slipway.kube. Makes the record of one cluster's run, with the state that the run has left it in."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from ...module_utils._api import nodes, run_history
from ...module_utils._base.errors import SlipwayError
from ...module_utils._base.json_data import Json
from ...module_utils._base.wording import listing
from ...module_utils._jobs.table import JOBS
from ...module_utils._model.node_objects import cordoned_by, cordons_as
from ...module_utils._model.steps.api import Checkpoint
from ...module_utils._model.steps.trial import Attempt, BeginTrial
from ...module_utils._report import cluster_state
from ...module_utils._report import record as report
from ...module_utils._report.progress import progress_of
from .. import _access
from .._action import plain
from .._output import step_log
from . import journal

_TRYING = (BeginTrial.kind, Attempt.kind)


def of_idle_cluster(variables: Mapping[str, Any], check_mode: bool) -> Json:
    result, run = variables["__decide_result"], report.Run({"failures": [], "worked": False, "due": []})
    times = plain(result["times"])
    return {**of_run(variables, plain(result["context"]), run, times["started"], check_mode), **times}


def of_run(variables: Mapping[str, Any], context: Json, run: report.Run, started: str, check_mode: bool) -> Json:
    """`variables` are the coordinating host's."""
    result, cluster = variables["__decide_result"], variables["__observe_cluster"]
    facts = plain(result["facts"])
    plan = {key: plain(value) for key, value in result["plan"].items() if key not in ("work", "steps", "shared")}
    acted = bool(run.progress["due"]) and not (check_mode or run.held or plan["ends_cluster"])
    soaked = cluster["soaks"] and not run.held and not plan["problems"]
    batches = journal.batches(cluster["name"])
    step_log.begin(cluster["name"], step_log.Entry())
    failed = any(not task.get("paused") and not task.get("echo") for task in run.failed_tasks)
    progress = progress_of(batches, failed and journal.is_in_batch(cluster["name"]), int(run.rolled_back))
    planned = [plain(step["names"]) for step in result["plan"]["steps"] if step["kind"] == Checkpoint.kind]
    # Someone else may have the API servers emulate a version too.
    tried = facts["state"]["trial"] or any(step["kind"] in _TRYING for step in result["plan"]["steps"])
    is_gone = plan["ends_cluster"] and not (check_mode or plan["problems"])
    record = {
        "name": plain(cluster["name"]),
        "wave": plain(cluster["wave"]),
        "started": None if run.held else started,
        "ended": None if run.held else journal.now(),
        "target_version": plain(variables["__observe_settings"]["settings"]["version"]),
        "plan_hash": plan["hash"],
        **(cluster_state.UNKNOWN if is_gone else facts["state"]),
        **(_state_now(context, acted, bool(tried)) if (acted or soaked) and context["access"] else {}),
        "drift": None if plan["drift"] is None else progress.drift_left(plan["drift"], planned),
        **report.judge(JOBS[context["job"]], plan, run, check_mode),
        "batches": batches,
    }
    record["next"] = report.with_trial(record)
    if record["outcome"] == "failed" and batches and record["health"]:
        record["warnings"] += _still_cordoned(context)
    steps = len(run.progress["due"])
    changed = report.changes(JOBS[context["job"]], record, facts["state"], steps, progress) if acted else ""
    # Nodes that could not be listed mean that the API is away.
    if acted and context["access"] and record["health"] and not JOBS[context["job"]].backs_up:
        _note_in_history(context, record, changed)
    return {**record, "changed": changed}


def _still_cordoned(context: Json) -> list[str]:
    with contextlib.suppress(SlipwayError):
        cordoned = _access.connect(context["access"], patience=2).items(
            nodes.NODES, fieldSelector="spec.unschedulable=true"
        )
        if names := [node["metadata"]["name"] for node in cordoned if cordoned_by(node) == cordons_as(context["job"])]:
            return [f"This run leaves {listing(names)} cordoned."]
    return []


def _note_in_history(context: Json, record: Json, changed: str) -> None:
    job, _by, who = context["holder"]["name"].partition(" by ")
    api = _access.connect(context["access"], patience=2)
    # The step that failed or paused took a time that says nothing.
    seconds = step_log.mean_seconds(record["name"]) if record["outcome"] == "done" else {}
    run_history.add(api, seconds, ended=record["ended"], job=job, by=who, outcome=record["outcome"], changed=changed)


def _state_now(context: Json, acted: bool, tried: bool) -> Json:
    """Only the hosts could tell of new certificates."""
    state = dict(cluster_state.UNKNOWN)
    if not acted or not JOBS[context["job"]].makes_certificates:
        del state["certificates_expire"]
    with contextlib.suppress(SlipwayError):
        api = _access.connect(context["access"], patience=2)
        present = {node["metadata"]["name"]: node for node in api.items(nodes.NODES)}
        servers = api.items("/api/v1/namespaces/kube-system/pods", labelSelector="component=kube-apiserver")
        containers = [pod["spec"]["containers"][0] for pod in servers]
        tags = list(map(cluster_state.tag_of, containers))
        state["trial"] = cluster_state.trial_among(containers) if tried else None
        state.update(cluster_state.of_nodes(present, tags or [api.get("/version")["gitVersion"]]))
    return state
