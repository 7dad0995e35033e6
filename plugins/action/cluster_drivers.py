# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sorts the hosts into clusters, and picks one host of each to lend its name to the cluster's steps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._action import CONTROL_PLANE, ControllerAction


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        hostvars, playing = variables["hostvars"], dict.fromkeys(variables["ansible_play_hosts_all"])
        clusters: dict[str, dict[str, Any]] = {}
        for host in playing:
            # A host whose own name for its cluster is refused still needs a driver to say so.
            name = hostvars[host]["__observe_settings"]["settings"]["cluster"] or "(unknown)"
            clusters.setdefault(name, {"name": name, "driver": host, "hosts": [], "outside": []})["hosts"].append(host)
        for host in variables["groups"].get(CONTROL_PLANE, []):
            if host not in playing:
                name = str(hostvars[host].get("slipway_cluster") or "kubernetes").strip()
                clusters.get(name, {"outside": []})["outside"].append(host)
        for cluster in clusters.values():
            at_once = hostvars[cluster["driver"]]["__observe_settings"]["observe_control_planes"]
            cluster["observe"] = cluster["outside"] if at_once else []
        return {"clusters": list(clusters.values())}
