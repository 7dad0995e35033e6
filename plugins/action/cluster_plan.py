# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gathers what is known of one cluster, has the job's planner decide, and takes the lock if there is work."""

from __future__ import annotations

import base64
import os
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..module_utils._cluster import gates
from ..module_utils._cluster.connection import ApiError
from ..module_utils._cluster.lock import Lock, Locked
from ..module_utils._cluster.snapshot import read_live
from ..module_utils._decide import membership
from ..module_utils._decide.agent_config import runs_agent
from ..module_utils._decide.assessment import policies
from ..module_utils._decide.bootstrap import plan_bootstrap
from ..module_utils._decide.configure import plan_configure
from ..module_utils._decide.errors import SlipwayError
from ..module_utils._decide.model import Host, Plan, Situation, by_message
from ..module_utils._decide.patch import plan_patch
from ..module_utils._decide.remediate import plan_remediate, standing_aside
from ..module_utils._decide.reset import plan_reset
from ..module_utils._decide.status import plan_status
from ..module_utils._decide.upgrade import plan_upgrade
from ..module_utils._osc.document import merge, validate_all
from ..plugin_utils import _access, _holder
from ..plugin_utils._action import CONTROL_PLANE, WORKERS, ControllerAction, plain
from ..plugin_utils._agent_bundle import bundle
from ..plugin_utils._inputs import Inputs
from ..plugin_utils._osc_input import name_static_pods

_ROLLOUTS = ("upgrade", "configure", "patch")
_ROUTE_AGENT = Path(__file__).parents[1] / "module_utils/_host/route_agent.py"


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        """The result holds credentials, so the task has `no_log`, and errors are returned for the report to print."""
        job = arguments["job"]
        self._context = {"job": job, "cluster": arguments["cluster"]["name"], "access": None, "locked": False}
        self._context["holder"] = _holder.this_run(job, variables.get("awx_job_id"))
        self._context.update(arguments.get("context", {}))
        try:
            plan = self._plan(job, arguments, variables)
        except SlipwayError as error:
            plan = Plan(problems=[str(error)])
        except Exception:
            plan = Plan(problems=[f"slipway.kube has a fault. Please report it:\n{traceback.format_exc()}"])
        if plan.problems:
            plan = Plan(
                problems=plan.problems,
                warnings=plan.warnings,
                summary=plan.summary if job in (*_ROLLOUTS, "plan") else [],
            )
        elif job == "plan":
            plan = Plan(warnings=[*plan.warnings, *plan.shortfalls], summary=plan.summary)
        if plan.observe:
            plan.observe += [result["item"] for result in arguments["seen"]]
        plan.work = {name: plan.work.get(name, {"mode": "none"}) for name in arguments["cluster"]["hosts"]}
        return {"plan": asdict(plan), "context": self._context}

    def _plan(self, job: str, arguments: Mapping[str, Any], variables: Mapping[str, Any]) -> Plan:
        problems: list[tuple[str, str]] = []
        late = {result["item"]: result for result in arguments["seen"]}
        hosts = list(self._hosts(arguments["cluster"], late, variables, problems))
        if problems:
            return Plan(problems=by_message(problems))
        limited = bool(variables.get("ansible_limit"))
        situation = Situation(arguments["cluster"]["name"], hosts, datetime.now(timezone.utc), limited=limited)
        situation.surveyed = "context" in arguments
        for host in situation.selected if situation.surveyed else ():
            own = variables["hostvars"][host.name]
            host.survey = {**plain(own.get("__prepare_survey", {})), "error": plain(own.get("__prepare_failure"))}
        if any(map(runs_agent, hosts)):
            situation.node_agent = base64.b64encode(bundle()).decode()
        if found := list(membership.inventory_problems(situation)):
            return Plan(problems=found)

        path = situation.settings["kubeconfig"]
        export_to = path if job == "bootstrap" and path and not os.path.lexists(path) else None
        if export_to:
            _check_writable(export_to)
        warnings: list[str] = []
        lock = self._read_cluster(situation, None if export_to else path, job, warnings)
        bare = all(host.facts and not host.facts["authority"] for host in situation.control_planes)
        if job == "bootstrap" and path and not export_to and bare:
            raise SlipwayError(f"slipway_kubeconfig {path} exists, and is for no cluster on these hosts. Move it away.")
        if (
            job in ("bootstrap", *_ROLLOUTS)
            and not self._task.check_mode
            and lock
            and not situation.settings["break_lock"]
        ):
            # Before planning: beside another run's half-done step, a plan would give misleading reasons.
            lock.refuse_if_held(lock.read())
        if job in (*_ROLLOUTS, "plan") and lock and situation.live:
            situation.live.shut_gates = list(gates.shut(lock.api, situation.settings["gates"]))
        plan = _decide(job, situation, export_to)
        plan.warnings += warnings
        switches = [each["new"] for step in plan.steps if step["runner"] == "switch" for each in step["hosts"].values()]
        for work in (*plan.work.values(), *switches):
            if "config" in work and job != "status":
                # The user's documents are valid alone. Beside ours, they may not be.
                validate_all([name_static_pods(merge(work["config"]))], "slipway_os_configs")
        tidy = bool(situation.live and situation.live.stale_lock and job in ("bootstrap", "upgrade"))
        acting = job not in ("plan", "status") and not plan.problems and not self._task.check_mode
        if lock and acting and (plan.steps or plan.work or tidy):
            try:
                lock.take(force=situation.settings["break_lock"])
            except Locked as error:
                if job != "remediate":
                    raise
                return standing_aside(error.holder)
            # A cluster that is reset takes its lock with it.
            self._context["locked"] = job != "reset" or bool(plan.steps)
        return plan

    def _read_cluster(self, situation: Situation, kubeconfig: str | None, job: str, warnings: list[str]) -> Lock | None:
        access = _access.find_access(situation.control_planes, kubeconfig)
        host_errors = "; ".join(f"{host.name}: {host.error}" for host in situation.control_planes if host.error)
        if not access:
            situation.api_error = host_errors
            return None
        try:
            lock = _access.lock({**self._context, "access": access}, patience=5)
            situation.live = read_live(lock, job, policies(situation.settings), situation.surveyed)
        except SlipwayError as error:
            expired = isinstance(error, ApiError) and error.status == 401
            if kubeconfig and access["admin"] and (expired or not os.path.exists(kubeconfig)):
                fault = "is no longer accepted" if expired else "does not exist"
                warnings.append(f"slipway_kubeconfig {kubeconfig} {fault}, so a host's credentials were used.")
                return self._read_cluster(situation, None, job, warnings)
            situation.api_error = f"{error} {host_errors}".strip()
            return None
        self._context["access"] = access if kubeconfig else {**access, "servers": lock.api.servers}
        return lock

    def _hosts(
        self,
        cluster: Mapping[str, Any],
        late: Mapping[str, dict[str, Any]],
        variables: Mapping[str, Any],
        problems: list[tuple[str, str]],
    ) -> Iterator[Host]:
        control_planes, workers = (set(variables["groups"].get(group, [])) for group in (CONTROL_PLANE, WORKERS))
        inputs = Inputs(self._loader, plain(variables.get("ansible_inventory_sources") or []))
        settings: dict[str, Any] = {}
        for name in sorted(cluster["hosts"]):
            own = variables["hostvars"][name]
            read, seen = plain(own["__observe_settings"]), late.get(name) or plain(own["__observe_host"])
            problems += [(name, problem) for problem in read["problems"]]
            try:
                settings = inputs.load(read["settings"], own.get("inventory_dir"))
            except SlipwayError as error:
                problems.append((name, str(error)))
            yield Host(
                name,
                settings,
                name in control_planes,
                name in workers,
                True,
                seen.get("facts", {}),
                seen.get("error", ""),
            )
        for name in cluster["outside"]:
            seen = late.get(name, {})
            # A host that --limit leaves out is only looked at. Its name matters, and what it asks of the whole cluster.
            own = variables["hostvars"][name]
            node_name, asked = (
                plain(own.get("slipway_node_name") or name.lower()),
                plain(own.get("slipway_kubeadm_config")),
            )
            documents = inputs.documents(
                "kubeadm_config", asked if isinstance(asked, list) else [asked or []], own.get("inventory_dir")
            )
            borrowed = {
                **settings,
                "node_name": node_name,
                "pool": None,
                "zone": None,
                "kubeadm_config": list(documents),
            }
            yield Host(name, borrowed, True, name in workers, False, seen.get("facts", {}), seen.get("error", ""))


def _decide(job: str, situation: Situation, export_to: str | None) -> Plan:
    if job in ("reset", "patch"):
        return (plan_reset if job == "reset" else plan_patch)(situation)
    route_agent = _ROUTE_AGENT.read_text(encoding="utf-8")
    if job == "bootstrap":
        return plan_bootstrap(situation, route_agent, export_to)
    planners = {"configure": plan_configure, "remediate": plan_remediate, "status": plan_status}
    return planners.get(job, plan_upgrade)(situation, route_agent)


def _check_writable(path: str) -> None:
    folder = next(parent for parent in Path(path).parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise SlipwayError(f"slipway_kubeconfig {path} cannot be written: {folder} is not a writable folder.")
