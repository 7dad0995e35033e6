"""Private to slipway.kube. The steps, through the cluster's API, that replace nodes."""

from __future__ import annotations

import base64
import hashlib
import ssl
from pathlib import Path

from ...module_utils._api import tokens
from ...module_utils._api.pools import deployment_rollout, machine_tokens, owned, pool_nodes
from ...module_utils._model.results import StepResult
from ...module_utils._model.steps.machines import (
    AwaitMachines,
    CheckSuccessors,
    DeleteClaims,
    IssueMachineTokens,
    MarkJoined,
    MarkLeaving,
    RevokeMachineTokens,
    RollDeployment,
)
from ...module_utils._nodespec import first_boot
from ...module_utils._system.tls import first_certificate
from .. import _access
from .agent_bundle import bundle
from .executor import Running, execute

_SEED = Path(__file__).parents[2] / "module_utils/_node/agent/seed.py"


@execute.register
def _issue_machine_tokens(step: IssueMachineTokens, run: Running) -> StepResult:
    spec, program = step.blueprint["pool"]["spec"], base64.b64encode(bundle("_node/agent/joining.py")).decode()
    ca = ssl.PEM_cert_to_DER_cert(first_certificate(tokens.authority(run.api)))
    common = {"servers": first_boot.servers(step.blueprint), "authority_sha256": hashlib.sha256(ca).hexdigest()}
    # The provider may take its time before the wait begins.
    lifetime, machines = spec["join_timeout"] + 60 * len(step.machines), []
    for machine in step.machines:
        order = {**first_boot.order(step.blueprint, machine["name"], machine["zone"]), "program": program}
        seed = machine_tokens.issue(run.api, machine["name"], order, lifetime)
        text = first_boot.user_data(spec["user_data"], {**common, **seed}, _SEED.read_text(encoding="utf-8"))
        machines.append({**machine, "user_data": text})
    return {"changed": True, "machines": machines}


@execute.register
def _revoke_machine_tokens(step: RevokeMachineTokens, run: Running) -> StepResult:
    return {"changed": machine_tokens.revoke(run.api, step.names)}


@execute.register
def _await_machines(step: AwaitMachines, run: Running) -> StepResult:
    pool_nodes.await_joined(run.lock, step.marks, step.timeout)
    return {"changed": True}


@execute.register
def _mark_joined(step: MarkJoined, run: Running) -> StepResult:
    pool_nodes.enlist(run.api, step.marks)
    return {"changed": True}


@execute.register
def _mark_leaving(step: MarkLeaving, run: Running) -> StepResult:
    with run.noting_failure(step, list(step.marks)):
        pool_nodes.condemn(run.api, step.marks, step.others, step.floor)
    run.note(list(step.marks), "MachineRetiring", f"{step.title}.")
    return {"changed": True}


@execute.register
def _delete_claims(step: DeleteClaims, run: Running) -> StepResult:
    with run.noting_failure(step, []):
        owned.delete_claims(run.lock, step.pool, step.uids, step.timeout, step.consent)
    run.note([], "NodeClaimsDeleted", f"{step.title}.")
    return {"changed": True}


@execute.register
def _check_successors(step: CheckSuccessors, run: Running) -> StepResult:
    owned.check_successors(run.api, step.pool, step.known, step.version)
    return {}


@execute.register
def _roll_deployment(step: RollDeployment, run: Running) -> StepResult:
    with run.noting_failure(step, []):
        manager = _access.management(run.context, run.api)
        deployment_rollout.roll(run.lock, manager, step)
    run.note([], "MachineDeploymentRolled", f"{step.title}.")
    return {"changed": True}
