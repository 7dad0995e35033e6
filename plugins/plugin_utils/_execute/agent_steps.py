"""Private to slipway.kube. The steps, through the cluster's API, that serve the node agents."""

from __future__ import annotations

from ...module_utils._api.pools import agent_tokens, agents
from ...module_utils._base.wording import listing
from ...module_utils._model.results import StepResult
from ...module_utils._model.steps.agents import PublishToAgents, ReleaseToAgents, RevokeAgentToken, WithdrawFromAgents
from .._input.os_configs import name_static_pods
from .executor import Running, execute


@execute.register
def _publish_to_agents(step: PublishToAgents, run: Running) -> StepResult:
    silent = agents.offer(run.lock, step.slot, name_static_pods(step.document), step.hostnames)
    warning = f"No agent reports from {listing(silent)}, so it gets its Secret in a later run."
    return {"changed": len(silent) < len(step.hostnames), "warnings": [warning] * bool(silent)}


@execute.register
def _withdraw_from_agents(step: WithdrawFromAgents, run: Running) -> StepResult:
    for node in step.nodes:
        agents.withdraw(run.api, node)
    return {"changed": True}


@execute.register
def _revoke_agent_token(step: RevokeAgentToken, run: Running) -> StepResult:
    changed, left = agent_tokens.revoke(run.api, step.secret, step.nodes)
    warning = (
        f"The agent of {listing(left)} is still of an earlier release. Until configure has updated it, its pool's "
        f"token stays, and reads only the empty Secret {step.secret}."
    )
    return {"changed": changed, "warnings": [warning] * bool(left)}


@execute.register
def _release_to_agents(step: ReleaseToAgents, run: Running) -> StepResult:
    agent_tokens.hand_over(run.lock, step.releases, step.reboot_timeout)
    agents.release(run.lock, step.releases, step.reboot_timeout)
    return {"changed": True}
