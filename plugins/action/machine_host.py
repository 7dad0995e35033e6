# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Adds a pool's machine to the inventory. The free strategy refuses Ansible's own add_host."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import add_host


class ActionModule(add_host.ActionModule):
    BYPASS_HOST_LOOP = False

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        host = self._task.args.pop("host")
        self._task.args.update(host["variables"], name=host["name"], groups=host["groups"])
        return super().run(tmp, task_vars)
