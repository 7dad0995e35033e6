"""Private to slipway.kube. The steps, through the cluster's API, that serve the node agents."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._cluster import agents
from ..module_utils._cluster.lock import Lock
from ..module_utils._decide.agent_protocol import TOKEN_OWNER
from ..module_utils._decide.places import AGENT_TOKEN
from ._osc_input import name_static_pods


class AgentSteps:
    def __init__(self, lock: Lock, context: Mapping[str, Any]) -> None:
        self._lock, self._api, self._context = lock, lock.api, context

    def offer(self, secret: str, documents: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        agents.offer(self._lock, secret, {slot: name_static_pods(each) for slot, each in documents.items()})
        return {"changed": True}

    def withdraw(self, secret: str) -> dict[str, Any]:
        agents.withdraw(self._api, secret)
        return {"changed": True}

    def agent_token(self, secret: str | None) -> dict[str, Any]:
        """The host's configuration that holds it. Without a Secret, the one that takes it away."""
        content = {"inline": {"data": agents.token(self._lock, secret)}, "sensitive": True} if secret else None
        return {
            "name": TOKEN_OWNER,
            "config": [{"spec": {"files": [{"path": AGENT_TOKEN, "content": content}]}}] if secret else [],
        }

    def release_to_agents(self, releases: Mapping[str, dict[str, Any]], reboot_timeout: int) -> dict[str, Any]:
        agents.release(self._lock, releases, reboot_timeout)
        return {"changed": True}
