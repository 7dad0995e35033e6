"""Private to slipway.kube. Has a MachineDeployment replace its Machines, and follows it until it has."""

from __future__ import annotations

import time

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import listing
from ..._jobs.replace.deployment_checks import OUR_PAUSE, is_paused_by_others, is_paused_by_us, pause_note
from ..._jobs.replace.deployment_progress import Progress, progress_of
from ..._jobs.replace.deployments import DEPLOYMENT_LABEL
from ..._model.steps.machines import RollDeployment
from .. import nodes, waits
from ..client.connection import Connection, ignoring
from ..lock import Lock


def roll(lock: Lock, manager: Connection, step: RollDeployment) -> None:
    """Only a rollout that stands still for the timeout is late."""
    path = f"{step.root}/machinedeployments/{step.name}"

    def look() -> Progress:
        machines = manager.items(f"{step.root}/machines", labelSelector=f"{DEPLOYMENT_LABEL}={step.name}")
        present = {node["metadata"]["name"]: node for node in lock.api.items(nodes.NODES)}
        return progress_of(manager.get(path), machines, present, "" if step.machine else step.version)

    first, since = look(), time.monotonic()
    # The plan may be an hour old.
    if is_paused_by_others(deployment := manager.get(path)):
        raise SlipwayError(f"MachineDeployment {step.name} has been paused. Resume it, and run the job again.")
    cluster_name = deployment["spec"]["clusterName"]
    with ignoring(403, 404):
        if is_paused_by_others(manager.get(f"{step.root}/clusters/{cluster_name}")):
            raise SlipwayError(f"Cluster {cluster_name} has been paused. Resume it, and run the job again.")
    if step.machine:
        unchanged = {"preconditions": {"uid": step.machine["uid"]}}
        manager.request("DELETE", f"{step.root}/machines/{step.machine['name']}", unchanged)
    else:
        wanted = {"version": f"v{step.version}", "infrastructureRef": {"name": step.template}}
        resume = _our_pause(None, template={"spec": wanted})
        manager.patch(
            path, resume if is_paused_by_us(deployment) else {**resume, "spec": {"template": {"spec": wanted}}}
        )
    most_done, fewest_old = -1, len(first.staying)
    for _tick in lock.ticks(float("inf"), pause=2):
        if not (now := look()).faults:
            return
        waits.note(now.faults)
        if wrong := [words for name, words in now.wrong.items() if name not in first.wrong]:
            if not is_paused_by_others(deployment := manager.get(path)):
                manager.patch(path, _our_pause(pause_note(deployment)))
            raise SlipwayError(
                f"{listing(wrong)}, not {step.version}, so MachineDeployment {step.name} is paused. Name a template "
                "with the right image in slipway_machine_templates, and run the job again."
            )
        old = len(first.staying & now.staying)
        if now.done > most_done or old < fewest_old:
            most_done, fewest_old, since = max(most_done, now.done), old, time.monotonic()
        elif time.monotonic() - since > step.timeout:
            raise SlipwayError(
                f"MachineDeployment {step.name} has made no progress for {step.timeout:g} s: {listing(now.faults)}."
            )


def _our_pause(note: str | None, **spec: Json) -> Json:
    return {"metadata": {"annotations": {OUR_PAUSE: note}}, "spec": {"paused": bool(note) or None, **spec}}
