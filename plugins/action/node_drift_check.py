# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Validates and merges a node's documents on the controller, as the action `osc` does."""

from __future__ import annotations

import json
from typing import Any

from ..plugin_utils._input.os_configs import as_one, parse_config
from . import node_downloads


class ActionModule(node_downloads.ActionModule):
    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        work = arguments["work"]
        config = as_one(parse_config(work["config"]), "config")
        return super().act({**arguments, "work": json.dumps({**work, "config": config})})
