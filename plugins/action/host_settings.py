# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads one host's `slipway_` variables. The role `observe` has their one definition, in its argument spec."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

from ..module_utils._decide import artifacts
from ..module_utils._decide.errors import SlipwayError
from ..module_utils._decide.settings import PREFIX, read_settings
from ..plugin_utils._action import CONTROL_PLANE, ControllerAction, plain
from ..plugin_utils._inputs import Inputs

_SPEC = Path(__file__).parents[2] / "roles/observe/meta/argument_specs.yml"
_ASKS_THE_MIRROR = ("bootstrap", "upgrade", "plan")


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        options = yaml_load(_SPEC.read_text(encoding="utf-8"))["argument_specs"]["main"]["options"]
        options = {name: option for name, option in options.items() if name.startswith(PREFIX)}
        given = {
            name: plain(self._templar.template(variables[name])) if name in options else None
            for name in variables
            if name.startswith(PREFIX)
        }
        settings, problems = read_settings(given, options, variables["inventory_hostname"])
        inputs = Inputs(self._loader, plain(variables.get("ansible_inventory_sources") or []))
        try:
            settings.update(inputs.for_hosts(settings, variables.get("inventory_dir")))
        except SlipwayError as error:
            problems.append(str(error))
        if settings["backup_host"] is not None and settings["backup_host"] not in variables["groups"]["all"]:
            problems.append(f"slipway_backup_host: the inventory has no host {settings['backup_host']}.")
        mirror = None
        if arguments["job"] in _ASKS_THE_MIRROR and settings["version"] and not problems:
            sources = artifacts.in_folder(settings, settings["mirror_dir"]) if settings["push"] else settings
            mirror = {
                "version": settings["version"],
                "control_plane": CONTROL_PLANE in variables["group_names"],
                "versions": settings["versions"],
                "registry_mirrors": settings["registry_mirrors"],
                "push": settings["push"],
                "upgrade": arguments["job"] != "bootstrap",
                "sources": {
                    key: value for key, value in sources.items() if key.endswith(("_url", "_version", "_source"))
                },
            }
        # `remediate` may run every minute, so at first it asks only the hosts that it needs for credentials.
        control_planes = arguments["job"] != "remediate" or not settings["kubeconfig"]
        needed = control_planes if CONTROL_PLANE in variables["group_names"] else arguments["job"] != "remediate"
        return {
            "settings": settings,
            "problems": problems,
            "mirror": mirror,
            "observe": needed and not problems,
            "observe_control_planes": control_planes,
        }
