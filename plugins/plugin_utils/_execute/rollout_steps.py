"""Private to slipway.kube. Carries out the steps that take a batch of nodes out of service, and back."""

from __future__ import annotations

from datetime import datetime, timezone

from ...module_utils._api import events, nodes
from ...module_utils._api.repair import histories, machine_orders
from ...module_utils._api.rollout import drain, keeping_out, owed_hooks, reboots, settle, soak
from ...module_utils._api.rollout.gates import await_open
from ...module_utils._base.errors import SlipwayError
from ...module_utils._base.wording import listing
from ...module_utils._model.node_objects import is_ready
from ...module_utils._model.results import StepResult, paused, warning_of
from ...module_utils._model.steps.api import (
    AwaitGates,
    AwaitNodes,
    AwaitSilence,
    AwaitWorkloads,
    CheckLock,
    Checkpoint,
    DeleteNodes,
    Drain,
    EndBatch,
    KeepOut,
    LetBack,
    OweHook,
    RememberBoots,
    RememberRoute,
    SkipRemediation,
    Uncordon,
)
from ...module_utils._rollout.batches.headroom import shortages
from ...module_utils._rollout.windows import reason_to_pause
from . import journal
from .executor import Running, execute


@execute.register
def _check_lock(step: CheckLock, run: Running) -> StepResult:
    run.note([], "StepStarted", f"Next: {step.purpose}.")
    return {}


@execute.register
def _checkpoint(step: Checkpoint, run: Running) -> StepResult:
    if reason := reason_to_pause(step.windows, soak.pause_note(run.api), datetime.now(timezone.utc)):
        events.note(run.api, [], "RolloutPaused", reason)
        return paused(reason)
    soak.restart(run.api)
    journal.note(run.context["cluster"], step.batch, step.names)
    run.note(step.names, "BatchStarted", f"Beginning {step.batch}.")
    return {}


@execute.register
def _end_batch(step: EndBatch, run: Running) -> StepResult:
    journal.note(run.context["cluster"], None)
    return {}


@execute.register
def _drain(step: Drain, run: Running) -> StepResult:
    with run.noting_failure(step, step.names):
        left = _drain_nodes(step, run)
    if not left:
        return {"changed": True}
    warning = f"Pod {listing(left)} came back to {listing(step.names)} despite the cordon, and was left there."
    return {"changed": True, "outcome": warning_of(warning)}


def _drain_nodes(step: Drain, run: Running) -> list[str]:
    names, known = step.names, run.context["out_of_service"]
    if (most := step.max_unavailable) and not nodes.all_serve(run.api, besides={*names, *known}):
        settle.await_none(run.lock, step.timeout, lambda: shortages(nodes.listed(run.api), names, known, most))
    if not run.job.erases:
        settle.note_baseline(run.api, names)
        machine_orders.shield(run.api, names, wanted=True)
    run.note(names, "DrainStarted", "Its drain begins.")
    manner = drain.Repair(data_survives=False) if step.leaving else None
    try:
        return drain.drain(run.lock, names, step.timeout, step.consent, manner, known)
    except SlipwayError:
        machine_orders.shield(run.api, names, wanted=False)
        raise


@execute.register
def _uncordon(step: Uncordon, run: Running) -> StepResult:
    machine_orders.shield(run.api, step.names, wanted=False)
    if freed := [name for name in step.names if nodes.uncordon(run.api, name, run.job.name)]:
        run.note(freed, "Uncordoned", "It takes pods again.")
    return {"changed": bool(freed)}


@execute.register
def _keep_out(step: KeepOut, run: Running) -> StepResult:
    by = run.lock.holder["name"].partition(" by ")[2].partition(",")[0]
    return {"changed": sum(keeping_out.keep_out(run.api, name, by, step.reason) for name in step.names) > 0}


@execute.register
def _let_back(step: LetBack, run: Running) -> StepResult:
    if freed := [name for name in step.names if keeping_out.let_back(run.api, name)]:
        run.note(freed, "Uncordoned", "It takes pods again.")
    return {"changed": bool(freed)}


@execute.register
def _remember_boots(step: RememberBoots, run: Running) -> StepResult:
    reboots.remember(run.api, step.boots)
    return {"changed": True}


@execute.register
def _delete_nodes(step: DeleteNodes, run: Running) -> StepResult:
    histories.forget(run.api, step.names)
    nodes.delete_api_server_pods(run.api, step.names)
    if deleted := [name for name in step.names if run.api.delete(f"{nodes.NODES}/{name}")]:
        run.note(deleted, "NodeRemoved", "The Node is deleted.")
    return {"changed": bool(deleted)}


@execute.register
def _skip_remediation(step: SkipRemediation, run: Running) -> StepResult:
    return {"changed": machine_orders.shield(run.api, step.names, step.wanted)}


@execute.register
def _await_nodes(step: AwaitNodes, run: Running) -> StepResult:
    ailing = settle.ailing_daemons(run.api) if step.version else []
    nodes.await_ready(run.lock, step.names, step.timeout, step.version, step.heartbeat, ailing)
    return {}


@execute.register
def _await_silence(step: AwaitSilence, run: Running) -> StepResult:
    for _tick in run.lock.ticks(step.timeout, pause=1):
        if not is_ready(run.api.find(f"{nodes.NODES}/{step.name}")):
            return {"outcome": warning_of(step.warning)}
    raise SlipwayError(f"{step.name} is still Ready, but its host is {step.cause}")


@execute.register
def _await_workloads(step: AwaitWorkloads, run: Running) -> StepResult:
    settle.await_workloads(run.lock, step.timeout)
    return {}


@execute.register
def _await_gates(step: AwaitGates, run: Running) -> StepResult:
    await_open(run.lock, step.gates, step.timeout)
    return {}


@execute.register
def _owe_hook(step: OweHook, run: Running) -> StepResult:
    owed_hooks.note(run.api, run.job.name, step.hook, step.batch, step.owed)
    return {}


@execute.register
def _remember_route(step: RememberRoute, run: Running) -> StepResult:
    settle.begin(run.api, step.route)
    return {"changed": True}
