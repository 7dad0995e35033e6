# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A host that cannot be observed is a fact for the plan, not a failure."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleError

from . import on_host


class ActionModule(on_host.ActionModule):
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        before = time.time()
        try:
            result = super().run(tmp, task_vars)
        except AnsibleError as error:
            result = {"msg": str(error)}
        if "facts" not in result:
            cause = " ".join(str(result.get(key) or "").strip()[-500:] for key in ("msg", "module_stderr"))
            return {"changed": False, "facts": {}, "error": " ".join(cause.split())}
        started, ended = result["facts"].pop("clock")
        result["facts"]["clock_offset"] = [ended - time.time(), started - before]
        result["facts"]["ssh_address"] = self._play_context.remote_addr
        return {**result, "error": ""}
