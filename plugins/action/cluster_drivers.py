# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sorts the hosts into clusters, and picks one host of each to lend its name to the cluster's steps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._action import CONTROL_PLANE, ENTRIES, WORKERS, ControllerAction


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        hostvars, playing = variables["hostvars"], dict.fromkeys(variables["ansible_play_hosts_all"])
        clusters: dict[str, dict[str, Any]] = {}
        for host in playing:
            # A host whose own name for its cluster is refused still needs a driver to say so.
            name = hostvars[host]["__observe_settings"]["settings"]["cluster"] or "(unknown)"
            empty = {"name": name, "driver": host, "hosts": [], "outside": [], "whole": True}
            clusters.setdefault(name, empty)["hosts"].append(host)
        groups = {name: set(variables["groups"].get(name, [])) for name in (CONTROL_PLANE, WORKERS, ENTRIES)}
        for host in sorted(set().union(*groups.values()).difference(playing)):
            default = host if host in groups[ENTRIES] else "kubernetes"
            if cluster := clusters.get(str(hostvars[host].get("slipway_cluster") or default).strip()):
                cluster["whole"] = False
                cluster["outside"] += [host] * (host in groups[CONTROL_PLANE])
        for cluster in clusters.values():
            at_once = hostvars[cluster["driver"]]["__observe_settings"]["observe_control_planes"]
            cluster["observe"] = cluster["outside"] if at_once else []
        return {"clusters": list(clusters.values())}
