# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sorts the hosts into clusters and waves, and picks one host of each cluster to lend its name to its steps."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..module_utils._base.json_data import Json
from ..module_utils._jobs.table import JOBS
from ..module_utils._rollout import waves
from ..plugin_utils._action import CONTROL_PLANE, ENTRIES, OLDER_GROUPS, WORKERS, ControllerAction, plain
from ..plugin_utils._execute import hooks, journal
from ..plugin_utils._input.files import Inputs

# Ansible imports this file in its main process, before it forks for the first step.
hooks.install()


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        hooks.require_installed()
        hostvars, playing = variables["hostvars"], dict.fromkeys(variables["ansible_play_hosts_all"])
        clusters: dict[str, Json] = {}
        # Of every cluster in the inventory, also those that --limit leaves out.
        fleet: dict[str, Mapping[str, Any]] = {}
        for host in playing:
            read = hostvars[host]["__observe_settings"]
            name = read["settings"]["cluster"]
            if name not in clusters:
                fleet[name] = {
                    key: plain(read["settings"][key]) for key in ("wave", "max_clusters", "kubeconfig", "nodes")
                }
                clusters[name] = {
                    "name": name,
                    "coordinator": host,
                    "hosts": [],
                    "outside": [],
                    "at_once": read["observe_control_planes"],
                }
            clusters[name]["hosts"].append(host)
        _warn_of_lookalikes(variables["groups"])
        partial = _look_outside(variables, playing, clusters, fleet)
        rolling = JOBS[arguments["job"]].rolls and not self._task.check_mode
        wave = {name: _wave(own) for name, own in fleet.items()}
        locate, folder = Inputs(self._loader, variables).locate, variables.get("inventory_dir")
        files = {
            name: os.path.realpath(locate(str(own["kubeconfig"]), folder))
            for name, own in fleet.items()
            if own["kubeconfig"]
        }
        sharers = Counter(files.values())
        limits = {name: fleet[name]["max_clusters"] for name in clusters}
        schedule = waves.schedule(wave, limits, rolling, int(variables.get("ansible_forks") or 0))
        limit = re.findall(r"[-\w]+", str(variables.get("ansible_limit")))
        # A limit that picks by role is meant to leave the other role's machines out.
        by_role = not {CONTROL_PLANE, WORKERS, *OLDER_GROUPS}.isdisjoint(limit)
        naming = [name for name in clusters if fleet[name]["nodes"]]
        for name, cluster in clusters.items():
            cluster.update(
                schedule.turns[name]._asdict(),
                observe=cluster["outside"] if cluster.pop("at_once") else [],
                whole=name not in partial and not by_role,
                shares_kubeconfig=name in files and sharers[files[name]] > 1,
                shares_nodes=any(fleet[other]["nodes"] == fleet[name]["nodes"] for other in naming if other != name),
            )
        return {
            "clusters": [clusters[name] for name in schedule.turns],
            "batch_sizes": schedule.batch_sizes,
            "rollout": arguments["job"] * rolling,
            "started": journal.now(),
        }


def _warn_of_lookalikes(groups: Mapping[str, Any]) -> None:
    for name in () if groups.get(WORKERS) else groups:
        if groups[name] and re.fullmatch(r"((kube|k8s)[-_]?)(node|worker)s?|workers?", name):
            Display().warning(f"The group {name} is ignored, and {WORKERS} is empty. Workers belong in {WORKERS}.")


def _wave(own: Mapping[str, Any]) -> int:
    return int(own["wave"]) if str(own["wave"]).strip().isdecimal() else 0


def _look_outside(
    variables: Mapping[str, Any], playing: Mapping[str, None], clusters: Mapping[str, Json], fleet: dict[str, Any]
) -> set[str]:
    """Returns the clusters of which --limit leaves a host out."""
    groups = {name: set(variables["groups"].get(name, [])) for name in (CONTROL_PLANE, WORKERS, ENTRIES)}
    partial = set()
    for host in sorted(set().union(*groups.values()).difference(playing)):
        own = variables["hostvars"][host]
        partial.add(
            name := str(own.get("slipway_cluster") or (host if host in groups[ENTRIES] else "kubernetes")).strip()
        )
        if name not in fleet:
            fleet[name] = {"wave": plain(own.get("slipway_wave")), "kubeconfig": plain(own.get("slipway_kubeconfig"))}
        if name in clusters and host in groups[CONTROL_PLANE]:
            clusters[name]["outside"].append(host)
    return partial
