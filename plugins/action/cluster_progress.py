# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Looks at how the hosts' own work went, and says which clusters and steps may go on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._decide.disruption import exceeds, level_of
from ..module_utils._decide.model import by_message
from ..module_utils._decide.steps import outline
from ..plugin_utils import _journal
from ..plugin_utils._action import ControllerAction, plain

_LEFT_OUT = "is a pool's machine, which --limit leaves out. Limit the run by a group of the cluster's hosts."


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        clusters = {}
        for driver in arguments["drivers"]:
            cluster = plain(variables["hostvars"][driver]["__observe_cluster"])
            plan = variables["hostvars"][driver]["__decide_result"]["plan"]
            own = {name: variables["hostvars"][name] for name in plan["work"]}
            failures = [(name, failure) for name, host in own.items() if (failure := _failure(host))]
            drifted, withheld = _drifted(own)
            steps = [] if failures else plan["steps"]
            clusters[cluster["name"]] = {
                "failures": by_message(failures),
                "drifted": sorted(drifted),
                "withheld": withheld,
                "worked": any(work["mode"] in ("install", "reset") for work in plan["work"].values()),
                "due": [
                    # Ansible includes an item once for all hosts that have an equal one, at the first host's place.
                    {**plain(outline(step, index)), "cluster": cluster["name"]}
                    for index, step in enumerate(steps)
                    if "if_drifted" not in step or step["if_drifted"] in drifted
                ],
            }
        return {"clusters": clusters, "now": _journal.now()}


def _failure(host: Mapping[str, Any]) -> str:
    """A survey that only informs may fail, and the plan says so."""
    work = host["__decide_work"]
    return "" if work["mode"] == "none" or work.get("read_only") else plain(host.get("__prepare_failure", _LEFT_OUT))


def _drifted(hosts: Mapping[str, Any]) -> tuple[set[str], list[str]]:
    """The hosts whose drift `bootstrap` repairs, and those where the user's rules ask for a drain."""
    drifted, withheld = set(), []
    for name, host in hosts.items():
        survey = plain(host.get("__prepare_survey", {})) if host["__decide_work"]["mode"] == "compare" else {}
        if "osc" in survey and (survey["packages"] or survey["osc"]["changed"]):
            osc, rules = survey["osc"], plain(host["__decide_work"]["rules"])
            if exceeds(level_of(osc["files"], [*osc["restarted"], *osc["stopped"]], rules, defaults=()), "restart"):
                withheld.append(name)
            else:
                drifted.add(name)
    return drifted, withheld
