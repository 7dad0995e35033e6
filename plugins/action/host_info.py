# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A host that cannot be observed is a fact for the plan, not a failure."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import normal


class ActionModule(normal.ActionModule):
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            self._connect_aloud()
        except AnsibleError as error:
            return _unobserved(f"unreachable. {error}")
        before = time.time()
        try:
            result = super().run(tmp, task_vars)
        except AnsibleError as error:
            result = {"msg": str(error)}
        if "facts" not in result:
            # Not "unreachable", which may cost a host its power.
            cause = " ".join(str(result.get(key) or "").strip()[-500:] for key in ("msg", "module_stderr"))
            return _unobserved(f"reached, but not read. {cause}")
        started, ended = result["facts"].pop("clock")
        result["facts"]["clock_offset"] = [ended - time.time(), started - before]
        result["facts"]["ssh_address"] = self._play_context.remote_addr
        return {**result, "error": ""}

    def _connect_aloud(self) -> None:
        """Under `no_log`, SSH would not say why it failed. This command has nothing to hide."""
        context = self._connection._play_context
        hidden, context.no_log = context.no_log, False
        try:
            self._low_level_execute_command("true", sudoable=False)
        finally:
            context.no_log = hidden


def _unobserved(cause: str) -> dict[str, Any]:
    return {"changed": False, "facts": {}, "error": " ".join(cause.split())[:1000]}
