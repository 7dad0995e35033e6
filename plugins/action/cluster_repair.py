# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turns what the role `run` has seen and done in a repair into calls of `Repairs`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from typing import Any

from ..module_utils._api.repair.repairs import Repairs
from ..module_utils._base.errors import SlipwayError
from ..module_utils._base.json_data import Json
from ..module_utils._health import ladder
from ..module_utils._jobs import claim_repair
from ..module_utils._jobs.remediate import host_in_round
from ..module_utils._model.host import Host
from ..module_utils._report.record import cause_of
from ..module_utils._system.files import write_atomically
from ..plugin_utils import _access
from ..plugin_utils._action import ControllerAction


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        lock = _access.lock(arguments["context"])
        lock.hold()
        step, shared = arguments["step"], arguments["shared"]
        changes = {name: patient["change"] for name, patient in step.get("hosts", {}).items()}
        repairs = Repairs(lock, shared, changes, lambda: _access.management(arguments["context"], lock.api))
        phases = _Phases(repairs, step, shared, arguments["context"]["cluster"])
        result = _PHASES[arguments["phase"]](phases, **arguments.get("arguments", {}))
        return {"changed": repairs.changed, **(result or {}), "outcome": repairs.outcome}


class _Phases:
    def __init__(self, repairs: Repairs, step: Json, shared: Json, cluster: str) -> None:
        self._repairs, self._step, self._cluster = repairs, step, cluster
        self._hosts = {name: host_in_round(patient["host"]) for name, patient in step.get("hosts", {}).items()}
        self._peers = [host_in_round(peer) for peer in shared["control_planes"] if peer["name"] not in self._hosts]

    def _learn(self, seen: Sequence[Json]) -> None:
        observed = {result["item"]: result for result in seen}

        def anew(host: Host) -> Host:
            return host.as_observed(observed[host.name]) if host.name in observed else host

        self._hosts, self._peers = (
            {name: anew(host) for name, host in self._hosts.items()},
            list(map(anew, self._peers)),
        )

    def choose(self, state: Json, seen: Sequence[Json]) -> Json:
        self._learn(seen)
        moves = self._repairs.choose([self._hosts[name] for name in state["open"]], self._peers, state["first"])
        nodes = {name: self._repairs.node(self._hosts[name]) for name in moves}
        due = [
            {
                "title": f"{name}: {ladder.REPAIR_STEPS[repair_step]}",
                "host": name,
                "name": repair_step,
                "reachable": bool(self._hosts[name].facts),
                "vanished": not nodes[name],
                "fence": self._hosts[name].settings.fence,
            }
            for name, move in moves.items()
            for repair_step in move.steps
            # The history now says so, and the pool's step takes it from there.
            if repair_step != "replace"
        ]
        return {
            "due": due,
            "conditions": {name: _conditions(node) for name, node in nodes.items()},
            "climbing": [
                name for name, move in moves.items() if move.kind is ladder.Kind.CLIMB and "replace" not in move.steps
            ],
        }

    def confirm(self, host: str, seen: Sequence[Json]) -> Json:
        self._learn(seen)
        if self._repairs.confirm(self._hosts[host], self._peers):
            return {}
        return {"failed": True, "withheld": True, "msg": f"Things have changed, so {host} is not stopped."}

    def keep(self, host: str, evidence: str, path: str | None) -> Json:
        places = [f"{path} on the host"] if path else []
        if folder := self._hosts[host].settings.report_dir:
            name = f"{self._hosts[host].node_name}-{datetime.now(timezone.utc):%Y%m%dT%H%M%SZ}.txt"
            places.append(os.path.join(folder, self._cluster, "evidence", name))
            try:
                write_atomically(places[-1], evidence.encode(), 0o600)
            except OSError as error:
                raise SlipwayError(f"{places[-1]} cannot be written: {error.strerror}.") from error
        where = f"in {' and in '.join(places)}." if places else "not saved, for want of slipway_report_dir."
        return {"changed": bool(places), "note": f"The evidence is {where}"}

    def drain(self, host: str, data_survives: bool) -> None:
        self._repairs.drain(self._hosts[host], data_survives)

    def await_silence(self, host: str) -> None:
        self._repairs.await_silence(self._hosts[host])

    def taint(self, host: str) -> Json:
        tainted = self._repairs.take_out_of_service(self._hosts[host])
        return {"note": f"It was confirmed off{', and tainted out-of-service' * tainted}."}

    def verify(self, climbing: list[str], taken: Sequence[Json]) -> Json:
        futile, outcome = {}, self._repairs.outcome
        for repair_step in taken:
            if withheld := repair_step.get("withheld"):
                climbing.remove(repair_step["host"])
                outcome.update({key: [*lines, *withheld[key]] for key, lines in outcome.items()})
                continue
            failure = [f"It failed. {cause_of(repair_step['failure'])}"] if "failure" in repair_step else []
            words = " ".join(filter(None, [repair_step["note"], *failure]))
            if repair_step["name"] != "evidence" and not repair_step["acted"]:
                futile[repair_step["host"]] = words
            elif words:
                outcome["summary"].append(f"{repair_step['host']}, {repair_step['name']}: {words}")
        ill = [host.name for host in self._repairs.verify([self._hosts[name] for name in climbing], futile)]
        return {"round": {"open": ill, "observe": sorted({*ill, *self._step["peers"]}), "first": False}}

    def machine(self) -> None:
        action, *subject = (self._step[name] for name in ("action", "uid", "name", "slots"))
        if action == claim_repair.ACTION:
            self._repairs.delete_claim(*subject)
        else:
            self._repairs.machine(action, *subject)


_PHASES: dict[str, Callable[..., Json | None]] = {
    "choose": _Phases.choose,
    "confirm": _Phases.confirm,
    "keep": _Phases.keep,
    "drain": _Phases.drain,
    "await_silence": _Phases.await_silence,
    "taint": _Phases.taint,
    "verify": _Phases.verify,
    "machine": _Phases.machine,
}


def _conditions(node: Json | None) -> str:
    if not node:
        return "The Node does not exist.\n"
    fields = ("type", "status", "lastTransitionTime", "reason", "message")
    rows = (" ".join(str(each.get(field, "")) for field in fields) for each in node["status"].get("conditions") or [])
    return "".join(f"{row}\n" for row in ("The Node's conditions:", *rows))
