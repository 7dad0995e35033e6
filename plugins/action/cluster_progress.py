# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Looks at how the hosts' own work went, and says which clusters and steps may go on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._base.wording import by_message
from ..module_utils._model.steps.base import outline
from ..plugin_utils._action import ControllerAction, plain
from ..plugin_utils._execute import journal

_LEFT_OUT = "is a pool's machine, which --limit leaves out. Limit the run by a group of the cluster's hosts."


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        clusters = {}
        for coordinator in arguments["coordinators"]:
            cluster = plain(variables["hostvars"][coordinator]["__observe_cluster"])
            result = variables["hostvars"][coordinator]["__decide_result"]
            if result["idle"]:
                continue
            plan = result["plan"]
            own = {name: variables["hostvars"][name] for name in plan["work"]}
            failures = [(name, failure) for name, host in own.items() if (failure := _failure(host))]
            steps = [] if failures else plan["steps"]
            clusters[cluster["name"]] = {
                "failures": by_message(failures),
                "worked": any(work["mode"] in ("install", "reset") for work in plan["work"].values()),
                "due": [
                    # Ansible includes an item once for all hosts that have an equal one, at the first host's place.
                    {**plain(outline(step, index)), "cluster": cluster["name"]}
                    for index, step in enumerate(steps)
                ],
            }
        return {"clusters": clusters, "now": journal.now()}


def _failure(host: Mapping[str, Any]) -> str:
    """A drift check that only informs may fail, and the plan says so."""
    work = host["__decide_work"]
    return "" if work["mode"] == "none" or work.get("read_only") else plain(host.get("__prepare_failure", _LEFT_OUT))
