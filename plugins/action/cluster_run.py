# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a run does around its steps: it connects, heeds a lost lock, releases the lock, and soaks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._api.rollout import soak
from ..module_utils._base.errors import SlipwayError
from ..module_utils._jobs.table import JOBS
from ..module_utils._model.facts import HostFacts
from ..module_utils._model.host import Host
from ..module_utils._model.results import paused
from ..module_utils._model.settings import Settings
from ..plugin_utils import _access
from ..plugin_utils._action import ControllerAction
from ..plugin_utils._execute import journal
from ..plugin_utils._lock import lock_loss, locks


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        action = arguments["action"]
        if action == "stop_if_lost":
            return lock_loss.failure(variables)
        context = arguments["context"]
        if action == "connect":
            return {"context": _connect(context, arguments["facts"])}
        if action == "release":
            return {"changed": locks.release(context)}
        journal.note(context["cluster"], None)
        reason = soak.soak(_access.connect(context["access"], patience=5), **arguments["arguments"])
        return dict(paused(reason)) if reason else {}


def _connect(context: Mapping[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
    """A cluster that this run has just created, brought back, or given new CAs."""
    access = _access.find_access(
        [Host("the control plane", Settings(), control_plane=True, facts=HostFacts(**facts))], None
    )
    if not access:
        raise SlipwayError("The new cluster's credentials could not be read. Run bootstrap again.")
    if JOBS[context["job"]].rotates:
        # Only the credentials are new, and that one host is about to restart.
        access = {**access, "servers": context["access"]["servers"], "tunnels": context["access"]["tunnels"]}
    connected = {**context, "access": access, "leased": True, "locked": True}
    lock = _access.lock(connected, patience=20)
    # A restored Lease is that of the run which took the backup.
    lock.take(force=JOBS[context["job"]].restores)
    connected["access"] = {**access, "servers": lock.api.servers}
    locks.keep(connected)
    return connected
