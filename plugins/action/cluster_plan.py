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
from ..module_utils._decide import jobs, membership
from ..module_utils._decide.agent_config import runs_agent
from ..module_utils._decide.assessment import policies
from ..module_utils._decide.errors import SlipwayError
from ..module_utils._decide.model import Host, Plan, Situation, by_message
from ..module_utils._decide.remediate import standing_aside
from ..module_utils._osc.document import merge, validate_all
from ..plugin_utils import _access, _backups, _holder, _locks
from ..plugin_utils._action import CONTROL_PLANE, WORKERS, ControllerAction, plain
from ..plugin_utils._agent_bundle import bundle
from ..plugin_utils._inputs import Inputs
from ..plugin_utils._osc_input import name_static_pods

_ROUTE_AGENT = Path(__file__).parents[1] / "module_utils/_host/route_agent.py"


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        """The result holds credentials, so the task has `no_log`, and errors are returned for the report to print."""
        job = arguments["job"]
        self._context = {
            "job": job,
            "cluster": arguments["cluster"]["name"],
            "access": None,
            "locked": False,
            "host_locks": [],
        }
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
                summary=plan.summary if job in (*jobs.ROLLOUTS, "plan") else [],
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

        situation.ephemeral = bool(variables.get("awx_job_id"))
        if job == "restore":
            situation.backup = _backups.open_for_restore(situation.settings, arguments["fetched"])
        path = situation.settings["kubeconfig"]
        export_to = path if job == "bootstrap" and path and not os.path.lexists(path) else None
        if export_to:
            _check_writable(export_to, "kubeconfig")
        if job == "backup" and situation.settings["backup_dir"] and not situation.settings["backup_host"]:
            _check_writable(f"{situation.settings['backup_dir']}/archive", "backup_dir")
        warnings: list[str] = []
        lock = self._read_cluster(situation, None if export_to else path, job, warnings)
        reached_at = {
            host.name: str(variables["hostvars"][host.name].get("ansible_host") or host.name) for host in hosts
        }
        membership.match_by_address(situation, reached_at)
        bare = all(host.facts and not host.facts["authority"] for host in situation.control_planes)
        if job == "bootstrap" and path and not export_to and bare:
            raise SlipwayError(f"slipway_kubeconfig {path} exists, and is for no cluster on these hosts. Move it away.")
        if job not in ("plan", "status", "remediate") and not self._task.check_mode:
            # Before planning: beside another run's half-done step, a plan would give misleading reasons.
            _locks.refuse_if_held(situation, lock)
        if job in (*jobs.ROLLOUTS, "plan") and lock and situation.live:
            situation.live.shut_gates = list(gates.shut(lock.api, situation.settings["gates"]))
        plan = jobs.decide(job, situation, _ROUTE_AGENT.read_text(encoding="utf-8"), export_to)
        plan.warnings += warnings
        switches = [
            each["new"] for step in plan.steps if step["runner"] == "switch" for each in step["configurations"].values()
        ]
        for work in (*plan.work.values(), *switches):
            if "config" in work and job != "status":
                # The user's documents are valid alone. Beside ours, they may not be.
                validate_all([name_static_pods(merge(work["config"]))], "slipway_os_configs")
        tidy = bool(situation.live and situation.live.stale_lock and job in ("bootstrap", "upgrade"))
        acting = job not in ("plan", "status") and not plan.problems and not self._task.check_mode
        if acting and (plan.steps or plan.work or tidy):
            try:
                _locks.take(situation, plan, lock, self._context)
            except Locked as error:
                if job != "remediate":
                    raise
                return standing_aside(error.holder)
        if access := self._context["access"]:
            last = {server for host in hosts if host.name in plan.leaving for server in _access.servers_of(host)}
            access["servers"] = sorted(access["servers"], key=last.__contains__)
        return plan

    def _read_cluster(self, situation: Situation, kubeconfig: str | None, job: str, warnings: list[str]) -> Lock | None:
        access = _access.find_access(situation.control_planes, kubeconfig)
        host_errors = "; ".join(f"{host.name}: {host.error}" for host in situation.control_planes if host.error)
        if not access:
            situation.api_error = host_errors
            return None
        seen = [
            host.components.get("kube-apiserver", {"error": True}) for host in situation.control_planes if host.facts
        ]
        if job in ("restore", "renew_certificates") and seen and all(server["error"] for server in seen):
            # Without a quorum, each of them would keep us waiting.
            situation.api_error = "no API server is healthy."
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
        self._context["access"] = {**access, "servers": lock.api.servers}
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


def _check_writable(path: str, setting: str) -> None:
    folder = next(parent for parent in Path(path).parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise SlipwayError(f"slipway_{setting} cannot be written: {folder} is not a writable folder.")
