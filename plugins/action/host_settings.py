# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads one host's `slipway_` variables. `_settings/variables.py` has the table of them."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from ..module_utils._awx import slicing
from ..module_utils._base.errors import SlipwayError
from ..module_utils._base.json_data import Json
from ..module_utils._jobs.table import JOBS
from ..module_utils._model.job import Job
from ..module_utils._model.plan import Plan
from ..module_utils._model.settings import PoolSpec, Settings
from ..module_utils._nodespec.mirror_query import mirror_query, sources_of
from ..module_utils._settings.additions import base_of
from ..module_utils._settings.pools import MARKS
from ..module_utils._settings.reading import read_settings
from ..module_utils._settings.variables import PREFIX, SHARED, VARIABLES
from ..plugin_utils._action import CONTROL_PLANE, ENTRIES, WORKERS, ControllerAction, plain
from ..plugin_utils._input import providers
from ..plugin_utils._input.files import Inputs

# For the playbooks that only read the inventory.
_NO_JOB = Job("", "", lambda _situation: Plan())
_BACKUP_KEYS = ("slipway_backup_passphrase", "slipway_backup_recipients")
# Without one of these a run does more, and perhaps what cannot be undone.
_RESTRAINTS = ("slipway_trial", "slipway_trial_soak", "slipway_plan_hash", "slipway_control_plane_only")
_NOT_FOR_POOLS = (*SHARED, "cluster", "node_name", "pool", "zone", "agent")


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        self._inputs, self._folder = Inputs(self._loader, variables), variables.get("inventory_dir")
        given = {
            name: plain(self._templar.template(variables[name])) if base_of(name) in VARIABLES else None
            for name in variables
            if name.startswith(PREFIX)
        }
        given.update(blanks := self._beneath_blanks(variables))
        job = JOBS[arguments["job"]] if "job" in arguments else _NO_JOB
        name, groups = variables["inventory_hostname"], set(variables["group_names"])
        if entry := ENTRIES in groups:
            given.update(slipway_cluster=given.get("slipway_cluster") or name, slipway_node_name="entry")
        settings, problems = self._read(given, name)
        problems += filter(None, [slicing.refusal(variables)])
        for empty in (each for each in _BACKUP_KEYS if job.backs_up and self._is_left_empty(each, given, variables)):
            problems.append(
                f"{empty} is empty, as after a lookup that found nothing. Give it a value, or remove the "
                "variable for a backup that is not encrypted."
            )
        problems += (
            f"{each} is empty, as after a shell variable that is not set. Give it a value, or leave it out."
            for each in _RESTRAINTS
            if each in blanks and not blanks[each] and not variables.get("awx_job_id") and _heeds(job, each)
        )
        problems += self._slips(job, given, settings, variables)
        if entry and groups & {CONTROL_PLANE, WORKERS}:
            problems.append(f"is in {ENTRIES}, where an entry stands for a cluster. It cannot be a node as well.")
        if settings.backup_host is not None and settings.backup_host not in variables["groups"]["all"]:
            problems.append(f"slipway_backup_host: the inventory has no host {settings.backup_host}.")
        for pool in settings.machine_pools if not problems else ():
            problems += self._complete(pool, given, settings.cluster)
        # `remediate` may run every minute, so at first it asks only the hosts that it needs for credentials.
        control_planes = not job.repairs or not settings.kubeconfig
        needed = control_planes if CONTROL_PLANE in groups else not job.repairs and not entry
        return {
            "settings": asdict(settings),
            "restores": job.restores,
            "creates": job.creates,
            "problems": problems,
            "mirror": None if problems else mirror_query(job, settings, CONTROL_PLANE in groups),
            "survey": sources_of(settings) if job.adopts else None,
            "observe": needed and not problems,
            "observe_control_planes": control_planes,
            "pools": [] if problems else settings.machine_pools,
            # For what the run must keep on the controller's disk between two tasks.
            "stash_key": secrets.token_hex(),
        }

    def _slips(self, job: Job, given: Json, settings: Settings, variables: Mapping[str, Any]) -> Iterator[str]:
        """What a shell makes of a variable that is unset or has a space, and Kubespray's name for slipway_nodes."""
        # Only these jobs' surveys ask for nodes.
        unanswered = variables.get("awx_job_id") and job.disposes_of_nodes
        if "slipway_nodes" in given and not settings.nodes and not unanswered:
            yield "slipway_nodes is set, but names no node. Name some, or leave it out to mean the whole cluster."
        extra = self._task.get_variable_manager().extra_vars
        if job.erases == "selected" and not settings.nodes and (near := sorted(extra.keys() & {"node", "nodes"})):
            yield f"-e {near[0]} does not narrow a reset. Use slipway_nodes, or leave it out to erase every node."
        if "_raw_params" in extra and any(name.startswith(PREFIX) for name in extra):
            # It may be half of a passphrase, so it is not shown.
            yield "-e has a word that belongs to no variable. Put commas between names, and use JSON for spaces."

    def _is_left_empty(self, name: str, given: Json, variables: Mapping[str, Any]) -> bool:
        if name not in given or str(given[name] or "").strip():
            return False
        # Under AWX it may be only a survey's question that was not answered.
        return not variables.get("awx_job_id") or name in variables["hostvars"][variables["inventory_hostname"]]

    def _beneath_blanks(self, variables: Mapping[str, Any]) -> Json:
        """An unanswered survey question is an empty extra variable, which hides the inventory's value."""
        extra = self._task.get_variable_manager().extra_vars
        blank = [name for name in VARIABLES if name in extra and extra[name] in (None, "")]
        for name in blank:
            # This is a worker's copy.
            del extra[name]
        own = variables["hostvars"][variables["inventory_hostname"]] if blank else {}
        return {name: plain(own.get(name)) for name in blank}

    def _read(self, given: Json, host: str) -> tuple[Settings, list[str]]:
        settings, problems = read_settings(given, host)
        try:
            settings = self._inputs.for_hosts(settings, self._folder)
        except SlipwayError as error:
            problems.append(str(error))
        return settings, problems

    def _complete(self, pool: PoolSpec, given: Json, cluster: str) -> list[str]:
        """With its provider's place, and the settings that its `vars` change. Returns the problems."""
        own = {name: value for name, value in pool["vars"].items() if not name.startswith("ansible_")}
        # The plan adds the labels and taints that all hosts share.
        inherited = {
            name: value
            for name, value in given.items()
            if base_of(name).removeprefix(PREFIX) not in (*MARKS, "host_defaults")
        }
        settings, problems = self._read({**inherited, **own}, "machine")
        keys = sorted({base_of(name).removeprefix(PREFIX) for name in own if base_of(name) in VARIABLES})
        problems += [f"{PREFIX}{key} cannot be set for one pool." for key in keys if key in _NOT_FOR_POOLS]
        pool["cluster"], pool["overrides"] = cluster, settings.pick(*keys)
        try:
            providers.locate(pool, lambda path: self._inputs.locate(path, self._folder))
        except SlipwayError as error:
            return [str(error)]
        return [f"The vars of pool {pool['name']}: {problem}" for problem in problems]


def _heeds(job: Job, restraint: str) -> bool:
    if restraint == "slipway_control_plane_only":
        return job.control_plane_only != "ignored"
    return "upgrade" in (job.name, job.previews)
