# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs a module on a host. Losing the host is an ordinary failure, so `rescue` and `always` still run."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import normal

from ..plugin_utils._execute.side_by_side import side_by_side
from ..plugin_utils._host_action import unreachable, with_cause
from ..plugin_utils._lock import lock_loss
from ..plugin_utils._output.narration import narrated


class ActionModule(normal.ActionModule):
    @narrated
    @side_by_side
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            return lock_loss.failure(task_vars) or with_cause(super().run(tmp, task_vars))
        except AnsibleConnectionFailure as error:
            return unreachable(error)
