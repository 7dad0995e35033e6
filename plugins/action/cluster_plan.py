# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gathers what is known of one cluster, has the job's planner decide, and takes the lock if there is work."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import traceback
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..module_utils._api.client.connection import ApiError
from ..module_utils._api.lock import Lock, Locked
from ..module_utils._base.errors import LockLost, SlipwayError
from ..module_utils._base.json_data import Json
from ..module_utils._jobs.planning import decide
from ..module_utils._jobs.remediate import standing_aside
from ..module_utils._jobs.replace.planner import plan_round
from ..module_utils._jobs.table import JOBS, POOL_ROUND
from ..module_utils._kube import membership
from ..module_utils._model.drift_check import DriftCheck
from ..module_utils._model.plan import Plan
from ..module_utils._model.refusals import Code, coded, of_error, refusal
from ..module_utils._model.situation import Situation
from ..module_utils._model.steps.base import outline
from ..module_utils._model.steps.hosts import Switch
from ..module_utils._model.steps.machines import Round
from ..module_utils._model.steps.node_actions import TakeLock
from ..module_utils._nodespec.agent_config import runs_agent
from ..module_utils._nodespec.reserved_fields import disagreements
from ..module_utils._report import cluster_state
from ..module_utils._rollout.batches.headroom import out_of_service
from ..module_utils._rollout.takeover import wait_for_leftovers
from ..module_utils._settings.agreement import inventory_problems, uneven_settings
from ..plugin_utils import _access
from ..plugin_utils._action import ENTRIES, ControllerAction, plain
from ..plugin_utils._backup import staging
from ..plugin_utils._execute import journal
from ..plugin_utils._execute.agent_bundle import bundle
from ..plugin_utils._input import requirements
from ..plugin_utils._input.inventory import Inventory
from ..plugin_utils._input.os_configs import validate_together
from ..plugin_utils._lock import lock_holder, locks
from ..plugin_utils._output import narration
from ..plugin_utils._reading import read_cluster

_ROUTE_AGENT = Path(__file__).parents[1] / "module_utils/_node/route_agent.py"
_FIREWALL = _ROUTE_AGENT.with_name("firewall")


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        """The result holds credentials, so the task has `no_log`, and errors are returned for the report to print."""
        job, cluster, started = JOBS[arguments["job"]], arguments["cluster"], journal.now()
        self._job, self._arguments, self._variables = job, arguments, variables
        self._round = Round(**arguments["round"]) if "round" in arguments else None
        self._context: Json = {
            "job": job.name,
            "cluster": cluster["name"],
            "access": None,
            **locks.unlocked(),
            "makes_tokens": job.makes_tokens,
            "holder": lock_holder.this_run(job.name, variables.get("awx_job_id")),
            **arguments.get("context", {}),
        }
        self._late = {result["item"]: result for result in arguments["seen"]}
        self._inventory = Inventory(self._loader, job, cluster, self._late, variables)
        self._facts: Json = {"state": cluster_state.UNKNOWN, "report_dir": None, "after_wave": None, "soak": None}
        try:
            plan = self._plan()
        except (SlipwayError, LockLost) as error:
            plan = Plan(problems=[of_error(_code_of(error), error)])
        except Exception:
            fault = f"slipway.kube has a fault. Please report it:\n{traceback.format_exc()}"
            plan = Plan(problems=[refusal("InternalFault", fault)])
        if plan.problems:
            summary = plan.summary if job.rolls or job.previews else []
            plan = Plan(plan.problems, warnings=plan.warnings, summary=summary, failed_round=plan.failed_round)
        elif job.previews and not plan.observe:
            plan = replace(plan, warnings=[*plan.warnings, *plan.shortfalls], shortfalls=[], steps=[], work={})
        if plan.observe:
            plan.observe = list(dict.fromkeys([*plan.observe, *self._late]))
        machines = [host.name for host in self._inventory.machines if host.observed]
        plan.work = {name: plan.work.get(name, {"mode": "none"}) for name in (*cluster["hosts"], *machines)}
        data = plan.as_data()
        announced = self._announcement(plan)
        # After a drift check, the plan is often the same.
        is_known = arguments["drift_checked"] and announced == variables["__decide_result"]["announced"]
        if announced and not is_known:
            narration.say(cluster["name"], announced)
        # Ansible includes an item once for all hosts that have an equal one, at the first host's place.
        due = ({**outline(step, index), "cluster": cluster["name"]} for index, step in enumerate(data["steps"]))
        return {
            "plan": data,
            "announced": announced,
            "context": self._context,
            "facts": self._facts,
            "hosts": self._inventory.additions(job) if plan.observe else [],
            "due": list(due) if self._round else [],
            "idle": self._is_idle(plan),
            "times": {"started": started, "ended": journal.now()},
        }

    def _is_idle(self, plan: Plan) -> bool:
        """A cluster without hosts that has nothing to do needs no further task, which counts in a large fleet."""
        is_entry = len(self._arguments["cluster"]["hosts"]) == 1 and ENTRIES in self._variables["group_names"]
        has_more = plan.steps or plan.observe or plan.again or self._inventory.machines or self._context["kept"]
        is_later = self._round or self._arguments["drift_checked"]
        # Each cluster of a rollout has a turn, and a record that the later ones read.
        return is_entry and not (has_more or is_later or self._variables["__observe_sorted"]["rollout"])

    def _announcement(self, plan: Plan) -> list[str]:
        """A job that changes nothing prints its plan at its end, which comes at once."""
        works = plan.steps or any(work["mode"] in ("install", "reset") for work in plan.work.values())
        if not works or self._task.check_mode or self._round or self._arguments["turn"]:
            return []
        lines = [f"The plan for the {self._job.noun}:", *(f"  {line}" for line in (*plan.summary, *plan.estimate))]
        return [*lines, *(f"Warning: {each}" for each in plan.warnings)]

    def _plan(self) -> Plan:
        try:
            situation = self._inventory.situation(self._arguments["listed"])
        except SlipwayError:
            self._facts["report_dir"] = self._inventory.report_dir()
            raise
        settings = situation.settings
        self._facts.update(settings.pick("report_dir", "after_wave"))
        if (
            problems := coded("InvalidVariable", self._inventory.problems)
            or coded("MissingDependency", requirements.missing(settings))
            or coded("InvalidVariable", [*inventory_problems(situation), *self._reserved_fields(situation)])
        ):
            return Plan(problems=problems)
        # A round sees the control plane anew, since the last has changed it.
        needed = situation.control_planes if self._round else self._inventory.machines
        # Hours may have passed while a cluster waited for its wave.
        needed = situation.hosts if self._arguments["turn"] and not self._round else needed
        at_once = self._round or self._variables["__observe_settings"]["observe_control_planes"]
        if at_once and (unseen := [host.name for host in needed if host.name not in self._late]):
            return Plan(observe=unseen)
        self._complete(situation)
        situation.export_to = self._check_destinations(situation)
        warnings: list[str] = []
        job = replace(self._job, reads=POOL_ROUND) if self._round else self._job
        lock = read_cluster(situation, self._context, job, use_kubeconfig=not situation.export_to, warnings=warnings)
        membership.match_by_address(situation)
        if situation.live and not self._round:
            # By a second plan, the Lease is this run's own.
            stale = self._context["took_over"] if self._context["leased"] else situation.live.stale_lock
            situation.live.stale_lock = self._context["took_over"] = stale
        soak = {"seconds": settings.wave_soak, "wanted": settings.gates, "patience": settings.node_timeout}
        self._facts.update(state=cluster_state.of_situation(situation), soak=soak)
        situation.route_agent = _ROUTE_AGENT.read_text(encoding="utf-8")
        situation.firewall_program = {path.name: path.read_text("utf-8") for path in sorted(_FIREWALL.glob("*.py"))}
        if self._round:
            self._context["makes_tokens"] = True
            locks.take(situation, Plan(), lock, self._context)
            plan = plan_round(situation, self._round, self._job)
            self._lock_founders(situation, plan)
        else:
            plan = self._plan_job(situation, lock)
            plan.warnings += [*warnings, *uneven_settings(situation)]
            self._context["out_of_service"] = out_of_service(situation.live.nodes.values() if situation.live else ())
        if access := self._context["access"]:
            last = {
                server for host in situation.hosts if host.name in plan.leaving for server in _access.servers_of(host)
            }
            access["servers"] = sorted(access["servers"], key=last.__contains__)
        return plan

    def _reserved_fields(self, situation: Situation) -> list[str]:
        return list(dict.fromkeys(disagreements(situation))) if self._job.needed_documents is None else []

    def _lock_founders(self, situation: Situation, plan: Plan) -> None:
        """A round has no work for all hosts at once, so its first steps take their locks."""
        if plan.host_locks and not plan.problems:
            locks.take(situation, plan, None, self._context)
            plan.steps[:0] = [TakeLock(f"Lock {name}", name, **work["lock"]) for name, work in plan.work.items()]

    def _complete(self, situation: Situation) -> None:
        situation.drift_checked = self._arguments["drift_checked"]
        for host in situation.selected if situation.drift_checked else ():
            own = self._variables["hostvars"][host.name]
            if own.get("__decide_work", {}).get("mode") == "none":
                continue
            failure = own.get("__prepare_failure", "--limit leaves this machine out.")
            found = own.get("__prepare_drift", {})
            parts = {each.name: plain(found[each.name]) for each in fields(DriftCheck) if each.name in found}
            host.drift_check = replace(DriftCheck(**parts), error=plain(failure))
        if situation.pools or any(map(runs_agent, situation.hosts)):
            situation.node_agent = base64.b64encode(bundle()).decode()
        situation.ephemeral = bool(self._variables.get("awx_job_id"))
        if self._job.restores and situation.hosts:
            situation.backup = staging.open_for_restore(situation, self._arguments["fetched"])

    def _check_destinations(self, situation: Situation) -> str | None:
        """Returns where to write the administrator's kubeconfig, if that is to be done."""
        settings, path = situation.settings, situation.settings.kubeconfig
        if self._job.backs_up and settings.backup_dir and not settings.backup_host:
            _check_writable(f"{settings.backup_dir}/archive", "backup_dir")
        if self._job.adopts:
            situation.adopt_vars = settings.adopt_vars or os.path.abspath(f"adopted-{situation.name}.yml")
            if os.path.isdir(situation.adopt_vars):
                raise SlipwayError(f"slipway_adopt_vars {situation.adopt_vars} is a folder. Name a file.")
            _check_writable(situation.adopt_vars, "adopt_vars")
        if settings.report_dir:
            _check_writable(f"{settings.report_dir}/report", "report_dir")
        if self._arguments["cluster"]["shares_nodes"]:
            words = "slipway_nodes is set for several clusters, whose nodes may have the same names. Use --limit."
            raise SlipwayError(refusal("InvalidSelection", words))
        ours = situation.control_planes or any(pool.serves for pool in situation.pools)
        if not self._job.creates or not path or not ours:
            return None
        if self._arguments["cluster"]["shares_kubeconfig"]:
            if not os.path.lexists(path):
                words = f"Several clusters would write slipway_kubeconfig {path}. Give each its own."
                raise SlipwayError(refusal("InvalidVariable", words))
            return None
        if not os.path.lexists(path):
            _check_writable(path, "kubeconfig")
            return path
        if all(host.facts and not host.facts.ca for host in situation.control_planes):
            raise SlipwayError(f"slipway_kubeconfig {path} exists, and is for no cluster on these hosts. Move it away.")
        return None

    def _plan_job(self, situation: Situation, lock: Lock | None) -> Plan:
        job = self._job
        # Until its wave comes, a cluster is only staged, and stays free for repairs.
        due = not self._task.check_mode and (self._arguments["turn"] or not self._arguments["cluster"]["waits"])
        if due and job.changes:
            # Before planning: beside another run's half-done step, a plan would give misleading reasons.
            try:
                locks.refuse_if_held(situation, lock, self._context["holder"])
            except Locked as error:
                if not job.repairs:
                    raise
                return standing_aside(error.holder)
            # A second plan has no new facts. A backup disturbs nothing, but would clear the sign of a dead run.
            first = not situation.drift_checked or self._arguments["turn"]
            bears_on_it = not job.backs_up or (situation.live and situation.live.stale_lock)
            if bears_on_it and first and (waiting := wait_for_leftovers(situation)):
                return waiting
        plan = decide(job, situation)
        # All that the hosts' work was made from, and that another run could change.
        basis = [
            plan.hash,
            [(host.name, host.record, host.facts.api_address) for host in situation.hosts if host.facts],
        ]
        self._facts["basis"] = hashlib.sha256(json.dumps(basis, sort_keys=True).encode()).hexdigest()
        if (
            self._arguments["turn"]
            and plan.steps
            and self._facts["basis"] != self._variables["__run_first_plan"]["basis"]
        ):
            plan.refuse(
                "ClusterChanged",
                "The cluster has changed while it waited for its wave, so its hosts must be staged again.",
            )
        if self._arguments["cluster"]["soaks"] and plan.skipped:
            plan.warnings.append("It is skipped, and so is its gate: it proves nothing for the waves that follow.")
        if job.needed_documents is None:
            _validate_configurations(situation, plan)
        # A killed run's lock goes, even if that run had done all its work.
        live = situation.live
        tidy = bool(live and live.stale_lock and (not live.lock_holder or situation.settings.break_lock))
        acting = due and job.changes and not plan.problems
        if acting and (plan.steps or plan.work or tidy):
            try:
                locks.take(situation, plan, lock, self._context)
            except Locked as error:
                if not job.repairs:
                    raise
                return standing_aside(error.holder)
        return plan


def _code_of(error: SlipwayError | LockLost) -> Code:
    if isinstance(error, (Locked, LockLost)):
        return "Locked"
    return "ApiUnreadable" if isinstance(error, ApiError) else "InvalidInput"


def _validate_configurations(situation: Situation, plan: Plan) -> None:
    """The user's documents are valid alone. Together, and beside ours, they may not be."""
    switches = (each["new"] for step in plan.steps if isinstance(step, Switch) for each in step.configurations.values())
    configs = [work["config"] for work in (*plan.work.values(), *switches) if "config" in work]
    try:
        for config in (*configs, *(pool.settings.os_configs for pool in situation.pools)):
            validate_together(config)
    except SlipwayError as error:
        raise SlipwayError(of_error("InvalidConfiguration", error)) from None


def _check_writable(path: str, setting: str) -> None:
    folder = next(parent for parent in Path(path).parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise SlipwayError(f"slipway_{setting} cannot be written: {folder} is not a writable folder.")
