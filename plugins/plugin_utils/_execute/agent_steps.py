"""Private to slipway.kube. The steps, through the cluster's API, that serve the node agents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._api.lock import Lock
from ...module_utils._api.pools import agent_tokens, agents
from ...module_utils._base.wording import listing
from .._input.os_configs import name_static_pods


class AgentSteps:
    def __init__(self, lock: Lock, context: Mapping[str, Any]) -> None:
        self._lock, self._api, self._context = lock, lock.api, context

    def offer(self, slot: str, document: dict[str, Any], hostnames: Mapping[str, str | None]) -> dict[str, Any]:
        silent = agents.offer(self._lock, slot, name_static_pods(document), hostnames)
        warning = f"No agent reports from {listing(silent)}, so it gets its Secret in a later run."
        return {"changed": len(silent) < len(hostnames), "warnings": [warning] * bool(silent)}

    def withdraw(self, nodes: Sequence[str]) -> dict[str, Any]:
        for node in nodes:
            agents.withdraw(self._api, node)
        return {"changed": True}

    def revoke_agent_token(self, secret: str, nodes: Sequence[str]) -> dict[str, Any]:
        changed, left = agent_tokens.revoke(self._api, secret, nodes)
        warning = (
            f"The agent of {listing(left)} is still of an earlier release. Until configure has updated it, its pool's "
            f"token stays, and reads only the empty Secret {secret}."
        )
        return {"changed": changed, "warnings": [warning] * bool(left)}

    def release_to_agents(self, releases: Mapping[str, dict[str, Any]], reboot_timeout: int) -> dict[str, Any]:
        agent_tokens.hand_over(self._lock, releases, reboot_timeout)
        agents.release(self._lock, releases, reboot_timeout)
        return {"changed": True}
