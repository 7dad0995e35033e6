# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Carries out one step of a plan through the cluster's API, under its lock."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._model.steps.base import from_data
from ..plugin_utils import _access
from ..plugin_utils._action import ControllerAction
from ..plugin_utils._execute import (
    adoption_steps,
    agent_steps,
    cluster_steps,
    machine_steps,
    rollout_steps,
    rotation_steps,
    trial_steps,
)
from ..plugin_utils._execute.executor import Running, execute

# Importing them has registered their executors.
EXECUTORS = (adoption_steps, agent_steps, cluster_steps, machine_steps, rollout_steps, rotation_steps, trial_steps)


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        lock = _access.lock(arguments["context"])
        lock.hold()
        return dict(execute(from_data(arguments["step"]), Running(lock, arguments["context"])))
