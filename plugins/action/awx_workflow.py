# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes, for each job that rolls in waves, a file for `awx import` that gives every cluster a job of its own."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_dump, yaml_load

from ..module_utils._awx.limit import limit
from ..module_utils._awx.workflow import Cluster, workflows
from ..module_utils._base.json_data import Json
from ..module_utils._base.wording import by_message, listing
from ..module_utils._jobs.table import JOBS
from ..module_utils._model.refusals import refused
from ..module_utils._system.files import read_text, write_atomically
from ..plugin_utils._action import CONTROL_PLANE, ENTRIES, WORKERS, ControllerAction, plain
from ..plugin_utils._input.files import Inputs

_IMPORT = Path(__file__).parents[2] / "extensions/awx/slipway.yml"
_AGREED = ("wave", "max_clusters", "machine_pools")


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        groups = plain(variables["groups"])
        hosts = _settings(variables["hostvars"], groups)
        clusters = [_cluster(name, own, groups) for name, own in _by_cluster(hosts).items()]
        folders = {settings["report_dir"] for settings in hosts.values()}
        if len(folders) > 1 or None in folders:
            raise refused(
                "MissingVariable", "Set slipway_report_dir to one folder for the files, with -e or for all hosts."
            )
        folder = Inputs(self._loader, variables).locate(folders.pop(), variables.get("inventory_dir"))
        templates = {each["name"]: each for each in yaml_load(_IMPORT.read_text(encoding="utf-8"))["job_templates"]}
        lines, changed = [], False
        for job in (each.name for each in JOBS.values() if each.rolls):
            made, path = workflows(templates[f"Slipway {job}"], clusters), os.path.join(folder, f"awx-{job}.yml")
            changed |= self._write(path, yaml_dump({"workflow_job_templates": made}, sort_keys=False))
            lines.append(f"Import {path} with extensions/awx/load.py, then launch {made[0]['name']}")
        return {"changed": changed, "lines": lines}

    def _write(self, path: str, text: str) -> bool:
        """Whether it differed."""
        try:
            differs = read_text(path) != text
            if differs and not self._task.check_mode:
                write_atomically(path, text.encode(), 0o644)
        except OSError as error:
            raise refused("InvalidInput", f"{path} cannot be written: {error.strerror}.") from None
        return differs


def _settings(hostvars: Mapping[str, Any], groups: Json) -> dict[str, Json]:
    names = sorted({host for group in (CONTROL_PLANE, WORKERS, ENTRIES) for host in groups.get(group, ())})
    if not names:
        raise refused(
            "InvalidInput",
            f"The groups {CONTROL_PLANE} and {ENTRIES} are empty or missing. Check the inventory's path.",
        )
    read = {name: plain(hostvars[name].get("__observe_settings")) for name in names}
    if outside := [name for name in names if not read[name]]:
        raise refused("LeftOut", f"A workflow covers the whole inventory, but --limit leaves out {listing(outside)}.")
    if problems := [(name, problem) for name in names for problem in read[name]["problems"]]:
        raise refused("InvalidVariable", " ".join(by_message(problems)))
    return {name: read[name]["settings"] for name in names}


def _by_cluster(hosts: Mapping[str, Json]) -> dict[str, dict[str, Json]]:
    clusters: dict[str, dict[str, Json]] = defaultdict(dict)
    for host, settings in hosts.items():
        clusters[settings["cluster"]][host] = settings
    return clusters


def _cluster(name: str, hosts: Mapping[str, Json], groups: Json) -> Cluster:
    first, *others = hosts
    for key in _AGREED:
        if unlike := [host for host in others if hosts[host][key] != hosts[first][key]]:
            raise refused(
                "InvalidVariable", f"In cluster {name}, slipway_{key} differs between {first} and {listing(unlike)}."
            )
    wave, at_once, pools = (hosts[first][key] for key in _AGREED)
    return Cluster(wave, name, limit(name, list(hosts), pools or (), groups), at_once)
