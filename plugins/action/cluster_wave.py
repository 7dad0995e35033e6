# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Says whether the clusters before this one let it begin, and waits for its lock to be free."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Mapping
from typing import Any

from ..module_utils._base.errors import SlipwayError
from ..module_utils._base.json_data import Json
from ..module_utils._rollout.waves import OPEN, reason_to_hold
from ..plugin_utils import _access
from ..plugin_utils._action import ControllerAction, plain


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        own, clusters = variables["__observe_cluster"], variables["__observe_sorted"]["clusters"]
        place = [each["name"] for each in clusters].index(own["name"])
        earlier: dict[str, str | None] = {}
        own_wave: dict[str, str | None] = {}
        for index, each in enumerate(clusters):
            if each["wave"] <= own["wave"]:
                beside = each["coordinator"] in variables["ansible_play_batch"]
                outcome = _outcome(variables["hostvars"][each["coordinator"]], beside) if index < place else OPEN
                (earlier if each["wave"] < own["wave"] else own_wave)[each["name"]] = outcome
        settings, context = variables["__observe_settings"]["settings"], plain(variables["__decide_result"]["context"])
        held = reason_to_hold(earlier, own_wave, settings["failure_budget"])
        if not held and context["access"] and not settings["break_lock"]:
            _await_lock(context, settings["node_timeout"])
        return {"held": held}


def _outcome(coordinator: Mapping[str, Any], may_be_running: bool) -> str | None:
    """A cluster that is still cleaning up after a failure has failed already."""
    if outcome := coordinator.get("__run_record", {}).get("record", {}).get("outcome"):
        return plain(outcome)
    if not may_be_running:
        return None
    failed = any(not failure.get("paused") and not failure["echo"] for failure in coordinator.get("__run_failures", ()))
    return "failed" if failed or coordinator["__decide_result"]["plan"]["problems"] else OPEN


def _await_lock(context: Json, timeout: float) -> None:
    """A repair may have it just now. Whatever is still wrong afterwards is for the plan to report."""
    with contextlib.suppress(SlipwayError):
        lock, deadline = _access.lock(context, patience=2), time.monotonic() + timeout
        while lock.rival(lock.read()) and time.monotonic() < deadline:
            time.sleep(1)
