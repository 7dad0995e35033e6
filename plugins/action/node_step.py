# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs one step on a host. Those of `backup` and `restore` have a part on the controller too."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._execute.backup_steps import ON_THE_CONTROLLER, BackupSteps
from ..plugin_utils._host_action import HostAction


class ActionModule(HostAction):
    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        action, given, context = arguments["action"], arguments["arguments"], arguments.get("context", {})
        locked = action != "take_lock" and self._task.delegate_to in context.get("host_locks", ())
        holder = context["holder"] if locked else None
        if "secrets" in arguments:
            given["secrets"] = arguments["secrets"]
        if action in ON_THE_CONTROLLER:
            return dict(ON_THE_CONTROLLER[action](BackupSteps(self, holder, context), **given))
        return {"changed": bool(self.step(action, holder, **given))}
