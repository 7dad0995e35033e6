# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes one drained node through its switch, without waiting for the batch's other nodes between the modules."""

from __future__ import annotations

import json
from typing import Any

from ..plugin_utils._host_action import HostAction, network_option
from ..plugin_utils._input.os_configs import as_one, parse_config
from ..plugin_utils._lock import lock_loss


class ActionModule(HostAction):
    _supports_check_mode = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        kept = {"kept": json.dumps(arguments["kept"])} if arguments["kept"] else {}
        saved = self.module("slipway.kube.kubelet_state", {"state": "saved", "switch": arguments["switch"], **kept})
        if not (work := arguments["work"]):
            return saved
        packages = {"programs": work["programs"], "cni_plugins": work["cni_plugins"] or None}
        self.module("slipway.kube.node_packages", {**packages, **network_option(self._task, self.variables)})
        if lost := lock_loss.failure(self.variables):
            return lost
        config = as_one(parse_config([*arguments["sandbox"][work["version"]], *work["config"]]), "config")
        applied = {"name": "node", "config": json.dumps([config]), "settle": 0.7, **work.get("checks", {})}
        return {**self._execute_module("slipway.kube.osc", applied, None, self.variables), "changed": True}
