# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Puts one cluster's outcome into words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._decide.report import report
from ..plugin_utils._action import ControllerAction


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        lines, failure = report(check_mode=self._task.check_mode, **arguments)
        return {"lines": lines, "failure": failure}
