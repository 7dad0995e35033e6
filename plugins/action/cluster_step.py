# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Carries out one step of a plan through the cluster's API, under its lock."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Any

from ..module_utils._api import addons, events, manifests, nodes, tokens
from ..module_utils._api.client.connection import ApiError
from ..module_utils._api.lock import Lock
from ..module_utils._api.repair import histories, machine_orders
from ..module_utils._api.rollout import drain, owed_hooks, settle, soak
from ..module_utils._api.rollout.gates import await_open
from ..module_utils._base.errors import SlipwayError
from ..module_utils._jobs.table import JOBS
from ..module_utils._model.facts import HostFacts
from ..module_utils._model.host import Host
from ..module_utils._model.node_objects import is_ready
from ..module_utils._model.settings import Consent, Settings, Window
from ..module_utils._rollout.batches.headroom import shortages
from ..module_utils._rollout.windows import reason_to_pause
from ..module_utils._system.tls import embedded_credentials
from ..plugin_utils import _access
from ..plugin_utils._action import ControllerAction
from ..plugin_utils._execute import journal
from ..plugin_utils._execute.agent_steps import AgentSteps
from ..plugin_utils._execute.machine_steps import MachineSteps
from ..plugin_utils._lock import lock_loss, locks

# Each is written once its step has worked.
_EVENTS = {
    "condemn": "MachineRetiring",
    "delete_claims": "NodeClaimsDeleted",
    "roll_deployment": "MachineDeploymentRolled",
}


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        action = arguments["action"]
        if action == "stop_if_lost":
            return lock_loss.failure(variables)
        context = arguments["context"]
        if action == "connect":
            return {"context": _connect(context, arguments["facts"])}
        if action == "soak":
            journal.note(context["cluster"], None)
            reason = soak.soak(_access.connect(context["access"], patience=5), **arguments["arguments"])
            return {"failed": True, "paused": reason, "msg": reason} if reason else {}
        if action == "release":
            return {"changed": locks.release(context)}
        lock = _access.lock(context)
        lock.hold()
        steps = next(kind for kind in (_Steps, AgentSteps, MachineSteps) if hasattr(kind, action))
        given = arguments["arguments"]
        names, by = given.get("names") or list(given.get("marks", ())), f"By {context['holder']['name']}."
        try:
            result = getattr(steps(lock, context), action)(**given)
        except SlipwayError as error:
            # With the API away, there is nowhere to write it.
            if not isinstance(error, ApiError) and action in ("drain", *_EVENTS):
                events.note(lock.api, names, "StepFailed", f"{self._task.name} failed. {by}", "Warning")
            raise
        if event := _EVENTS.get(action):
            events.note(lock.api, names, event, f"{self._task.name}. {by}")
        return result


def _connect(context: Mapping[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
    """A cluster that this run has just created, or brought back."""
    access = _access.find_access(
        [Host("the control plane", Settings(), control_plane=True, facts=HostFacts(**facts))], None
    )
    if not access:
        raise SlipwayError("The new cluster's credentials could not be read. Run bootstrap again.")
    connected = {**context, "access": access, "leased": True, "locked": True}
    lock = _access.lock(connected, patience=20)
    # A restored Lease is that of the run which took the backup.
    lock.take(force=JOBS[context["job"]].restores)
    connected["access"] = {**access, "servers": lock.api.servers}
    locks.keep(connected)
    return connected


class _Steps:
    """One method for each action that a planner can ask for."""

    def __init__(self, lock: Lock, context: Mapping[str, Any]) -> None:
        self._lock, self._api, self._context = lock, lock.api, context

    def hold(self, purpose: str) -> dict[str, Any]:
        events.note(self._api, [], "StepStarted", f"Next: {purpose}. By {self._context['holder']['name']}.")
        return {}

    def checkpoint(self, batch: str, names: Sequence[str], windows: Sequence[Window]) -> dict[str, Any]:
        if reason := reason_to_pause(windows, soak.pause_note(self._api), datetime.now(timezone.utc)):
            events.note(self._api, [], "RolloutPaused", reason)
            return {"failed": True, "paused": reason, "msg": reason}
        soak.restart(self._api)
        journal.note(self._context["cluster"], batch, names)
        events.note(self._api, names, "BatchStarted", f"Beginning {batch}. By {self._context['holder']['name']}.")
        return {}

    def network(self, documents: Sequence[dict[str, Any]], digest: str, timeout: int) -> dict[str, Any]:
        manifests.apply(self._lock, documents, timeout)
        # Last, so that an interrupted run applies them again.
        manifests.remember(self._api, manifests.NETWORK_RECORD, {"digest": digest})
        return {"changed": True}

    def remember_settings(self, asked: Mapping[str, Any]) -> dict[str, Any]:
        manifests.remember(self._api, manifests.SETTINGS_RECORD, {"asked": json.dumps(asked)})
        return {"changed": True}

    def token(self) -> dict[str, Any]:
        admin = self._context["access"]["admin"]
        authority = embedded_credentials(admin, "admin.conf").authority if admin else tokens.authority(self._api)
        return {"changed": True, "secrets": tokens.issue(self._api, authority)}

    def revoke(self) -> dict[str, Any]:
        return {"changed": tokens.revoke(self._api)}

    def export(self, path: str, endpoint: str | None) -> dict[str, Any]:
        server = f"https://{endpoint}" if endpoint else min(self._api.servers, key=lambda each: "https://" not in each)
        _access.export(self._context["access"], self._context["cluster"], server, path)
        return {"changed": True}

    def label(self, changes: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        return {"changed": sum(nodes.relabel(self._api, name, change) for name, change in changes.items()) > 0}

    def _note(self, names: Sequence[str], reason: str, words: str) -> dict[str, Any]:
        """Of the nodes that a step has changed, if there are any."""
        if names:
            events.note(self._api, names, reason, f"{words} By {self._context['holder']['name']}.")
        return {"changed": bool(names)}

    def forget(self, names: Sequence[str]) -> dict[str, Any]:
        histories.forget(self._api, names)
        deleted = [name for name in names if self._api.delete(f"{nodes.NODES}/{name}")]
        return self._note(deleted, "NodeRemoved", "The Node is deleted.")

    def drain(
        self,
        names: Sequence[str],
        timeout: int,
        consent: Consent,
        leaving: bool = False,
        allowance: object = None,
    ) -> dict[str, Any]:
        """A node that is `leaving` the cluster need not be alive."""
        known = self._context["out_of_service"]
        if allowance:
            settle.await_none(self._lock, timeout, lambda: shortages(nodes.listed(self._api), names, known, allowance))
        if not JOBS[self._context["job"]].erases:
            settle.note_baseline(self._api, names)
            machine_orders.shield(self._api, names, wanted=True)
        self._note(names, "DrainStarted", "Its drain begins.")
        try:
            drain.drain(
                self._lock, names, timeout, consent, drain.Repair(data_survives=False) if leaving else None, known
            )
        except SlipwayError:
            machine_orders.shield(self._api, names, wanted=False)
            raise
        return {"changed": True}

    def await_silence(self, name: str, timeout: int, warning: str, cause: str) -> dict[str, Any]:
        """For a host that SSH has lost. If its kubelet still reports, the host is not dead, and the step has failed."""
        for _tick in self._lock.ticks(timeout, pause=1):
            if not is_ready(self._api.find(f"{nodes.NODES}/{name}")):
                return {"outcome": {"summary": [], "repaired": [], "warnings": [warning], "shortfalls": []}}
        raise SlipwayError(f"{name} is still Ready, but its host is {cause}")

    def owe_hook(self, hook: str, batch: Sequence[str], owed: bool) -> dict[str, Any]:
        owed_hooks.note(self._api, self._context["job"], hook, batch, owed)
        return {}

    def remember_route(self, route: Sequence[str]) -> dict[str, Any]:
        settle.begin(self._api, route)
        return {"changed": True}

    def await_workloads(self, timeout: int) -> dict[str, Any]:
        settle.await_workloads(self._lock, timeout)
        return {}

    def await_addons(self, version: str, timeout: int) -> dict[str, Any]:
        settle.await_addons(self._lock, version, timeout)
        return {}

    def move_proxy(self, version: str) -> dict[str, Any]:
        addons.move_kube_proxy(self._api, version)
        return {"changed": True}

    def await_gates(self, gates: Sequence[Mapping[str, str]], timeout: int) -> dict[str, Any]:
        await_open(self._lock, gates, timeout)
        return {}

    def shield(self, names: Sequence[str], wanted: bool) -> dict[str, Any]:
        return {"changed": machine_orders.shield(self._api, names, wanted)}

    def warn(self, subject: Mapping[str, str], reason: str, message: str) -> dict[str, Any]:
        events.warn(self._api, subject, reason, message)
        return {}

    def uncordon(self, names: Sequence[str]) -> dict[str, Any]:
        machine_orders.shield(self._api, names, wanted=False)
        freed = [name for name in names if nodes.uncordon(self._api, name, self._context["job"])]
        return self._note(freed, "Uncordoned", "It takes pods again.")

    def await_nodes(
        self, names: Sequence[str], timeout: int, version: str | None = None, heartbeat: bool = False
    ) -> dict[str, Any]:
        nodes.await_ready(
            self._lock, names, timeout, version, heartbeat, settle.ailing_daemons(self._api) if version else []
        )
        return {}

    def await_proxies(self, names: Sequence[str], timeout: int) -> dict[str, Any]:
        nodes.await_proxies(self._lock, names, timeout)
        return {}

    def await_dns(self, timeout: int) -> dict[str, Any]:
        nodes.await_dns(self._lock, timeout)
        return {}
