# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Makes the record of one cluster's run, with the state that the run has left it in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._report.record import Run
from ..plugin_utils._action import ControllerAction, plain
from ..plugin_utils._execute import run_record


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        context, run = plain(variables["__run_context"]), Run(**arguments["run"])
        return {"record": run_record.of_run(variables, context, run, arguments["started"], self._task.check_mode)}
