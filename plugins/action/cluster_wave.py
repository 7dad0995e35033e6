# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Says whether the waves before a cluster's own let it begin, and waits for its lock to be free."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Mapping
from typing import Any

from ..module_utils._decide.errors import SlipwayError
from ..module_utils._decide.model import Json
from ..module_utils._decide.waves import reason_to_hold
from ..plugin_utils import _access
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
        settings, context = variables["__observe_settings"]["settings"], plain(variables["__decide_result"]["context"])
        held = reason_to_hold(earlier, settings["failure_budget"] or 0)
        if not held and context["access"] and not settings["break_lock"]:
            _await_lock(context, settings["node_timeout"])
        return {"held": held}


def _await_lock(context: Json, timeout: float) -> None:
    """A repair may have it just now. Whatever is still wrong afterwards is for the plan to report."""
    with contextlib.suppress(SlipwayError):
        lock, deadline = _access.lock(context, patience=2), time.monotonic() + timeout
        while lock.rival(lock.read()) and time.monotonic() < deadline:
            time.sleep(1)
