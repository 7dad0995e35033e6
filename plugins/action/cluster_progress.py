# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Looks at how the hosts' own work went, and says which clusters and steps may go on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._decide.model import by_message
from ..plugin_utils._action import ControllerAction, plain

_SHOWN = ("title", "runner", "host", "batch", "path", "advice")


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        clusters = {}
        for driver in arguments["drivers"]:
            cluster = plain(variables["hostvars"][driver]["__observe_cluster"])
            own = {name: variables["hostvars"][name] for name in cluster["hosts"]}
            failures = [
                (name, plain(host["__prepare_failure"])) for name, host in own.items() if host.get("__prepare_failure")
            ]
            drifted = {name for name, host in own.items() if host.get("__prepare_drifted")}
            steps = [] if failures else variables["hostvars"][driver]["__decide_result"]["plan"]["steps"]
            clusters[cluster["name"]] = {
                "failures": by_message(failures),
                "drifted": sorted(drifted),
                # Ansible logs the items of a loop, and a step's arguments may hold secrets.
                "due": [
                    {"index": index, **{key: plain(step[key]) for key in _SHOWN if key in step}}
                    for index, step in enumerate(steps)
                    if "if_drifted" not in step or step["if_drifted"] in drifted
                ],
            }
        return {"clusters": clusters}
