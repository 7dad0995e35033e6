# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Says whether the waves before a cluster's own let it begin."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._decide.waves import reason_to_hold
from ..plugin_utils._action import ControllerAction, plain


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        own = variables["__observe_cluster"]
        earlier = {
            each["name"]: plain(
                variables["hostvars"][each["driver"]].get("__run_record", {}).get("record", {}).get("outcome")
            )
            for each in variables["__observe_sorted"]["clusters"]
            if each["wave"] < own["wave"]
        }
        return {"held": reason_to_hold(earlier, variables["__observe_settings"]["settings"]["failure_budget"] or 0)}
