# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Asks a host again and again, across its reboot, until it awaits nothing."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import normal

from ..plugin_utils._execute.side_by_side import side_by_side
from ..plugin_utils._host_action import network_option
from ..plugin_utils._lock import lock_loss
from ..plugin_utils._output.narration import narrated


class ActionModule(normal.ActionModule):
    @narrated
    @side_by_side
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._task.args.update(network_option(self._task, task_vars or {}))
        timeout = int(self._task.args.get("timeout", 0))
        deadline = time.monotonic() + timeout
        while True:
            if lost := lock_loss.failure(task_vars):
                return lost
            try:
                result = super().run(tmp, task_vars)
                # A host that is going down may end the module before it has answered.
                awaited = f"it did not answer: {result['msg']}" if "module_stdout" in result else result.get("awaited")
            except AnsibleError as error:
                awaited = f"it is unreachable. {error}"
                self._connection._shell.tmpdir = None
                self._connection.reset()
            if not awaited:
                return result
            if time.monotonic() >= deadline:
                return {"failed": True, "msg": f"After {timeout} s, {awaited.strip().rstrip('.')}."}
            time.sleep(1)
