# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads, validates and merges the documents on the controller, then runs the module once."""

from __future__ import annotations

import json
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._base.errors import SlipwayError
from ..plugin_utils._execute.side_by_side import side_by_side
from ..plugin_utils._host_action import with_cause
from ..plugin_utils._input.os_configs import as_one, given_documents
from ..plugin_utils._lock import lock_loss
from ..plugin_utils._output.narration import narrated


class ActionModule(ActionBase):
    _supports_check_mode = True
    _supports_async = True

    @narrated
    @side_by_side
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        if lost := lock_loss.failure(task_vars):
            return lost
        args = dict(self._task.args)
        config, src = args.pop("config", None), args.pop("src", None)
        try:
            args["src"], documents = given_documents(self, config, src)
            # Below another root, the host adds the links that lead out of it to the same list of problems.
            if args.get("root", "/") == "/":
                documents = [as_one(documents, args["src"])]
            # YAML's binary values become lists, which are refused.
            # As one string, no_log hides the documents without blanking each of their words in the result.
            args["config"] = json.dumps(documents, default=lambda value: [] if isinstance(value, bytes) else str(value))
        except SlipwayError as error:
            return {**result, "failed": True, "changed": False, "msg": str(error)}
        except RecursionError:
            return {**result, "failed": True, "changed": False, "msg": "The documents are nested too deeply."}
        wrap_async = bool(self._task.async_val) and not self._connection.has_native_async
        try:
            ran = self._execute_module("slipway.kube.osc", args, None, task_vars, wrap_async=wrap_async)
            return {**result, **with_cause(ran)}
        finally:
            if not wrap_async:
                self._remove_tmp_path(self._connection._shell.tmpdir)
