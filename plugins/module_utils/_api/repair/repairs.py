"""Private to slipway.kube. The API's side of a repair. A round chooses each host's next step, and later verifies it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from functools import partial
from typing import Any

from ..._base.durations import format_time
from ..._base.json_data import Json
from ..._health import ladder, machine_repair
from ..._health.assessment import Assessment, assess, complaint, policies
from ..._health.ladder import Kind, Move
from ..._health.repair_history import OUT_OF_SERVICE, History, has_taint
from ..._jobs import claim_repair, remediate
from ..._jobs.table import JOBS
from ..._kube.workloads import eviction
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.node_objects import is_ready
from ..._model.settings import Settings
from ..._model.situation import Situation
from .. import events, nodes, snapshot, waits
from ..client.connection import Connection
from ..lock import Lock
from ..pools import owned
from ..rollout import drain
from . import histories, machine_orders

# Long enough for another controller manager to take over.
_LEADER_ELECTION_SECONDS = 30


class Repairs:
    """`shared` is the plan's. `changes` has the labels and taints that each host's Node loses if it is deleted."""

    def __init__(
        self, lock: Lock, shared: Mapping[str, Any], changes: Mapping[str, Json], management: Callable[[], Connection]
    ) -> None:
        self._management = management
        self._lock, self._api, self._shared, self._changes = lock, lock.api, shared, changes
        self.outcome: dict[str, list[str]] = {"summary": [], "repaired": [], "warnings": [], "shortfalls": []}
        self._settings = Settings(**shared["settings"])
        self.changed = False

    def _read(self, hosts: Sequence[Host]) -> tuple[Situation, Cluster, Assessment]:
        settings, now = self._settings, datetime.now(timezone.utc)
        live = snapshot.read_live(self._lock, JOBS["remediate"], policies(settings), management=self._management)
        return Situation("", list(hosts), now, live), live, assess(live, self._shared["expected"], settings, now)

    def choose(self, hosts: Sequence[Host], peers: Sequence[Host], resuming: bool) -> dict[str, Move]:
        """Stores each move before it is made, and returns those that have steps or a wait."""
        situation, live, assessment = self._read([*hosts, *peers])
        moves = {host.name: ladder.next_move(situation, live, assessment, host, resuming) for host in hosts}
        for host, move in zip(hosts, moves.values()):
            self._make(host, move)
            if move.kind is Kind.CLIMB and move.steps:
                machine_orders.shield(self._api, [host.node_name], wanted=True)
                cause = assessment.verdicts[host.node_name]["message"]
                self._event(host, "RepairStarted", f"About to {ladder.REPAIR_STEPS[move.steps[-1]]}. {cause}")
        return {name: move for name, move in moves.items() if move.kind is Kind.CLIMB or move.steps}

    def confirm(self, host: Host, peers: Sequence[Host]) -> bool:
        move = ladder.last_word(*self._read([host, *peers]), host)
        self._make(host, move)
        return move.kind is Kind.CLIMB

    def _revise(self, host: Host, change: Callable[[History], History]) -> tuple[History, History]:
        old, new = histories.revise(self._api, host.node_name, change)
        self.changed |= old != new
        return old, new

    def _make(self, host: Host, move: Move) -> None:
        old, _new = self._revise(host, lambda _old: move.history)
        if old.vanished and self._changes[host.name] and self.node(host):
            nodes.relabel(self._api, host.node_name, self._changes[host.name])
        if old.tainted and not move.history.tainted:
            self.outcome["summary"].append(f"{host.name} is back, so it has lost the taint out-of-service.")
        if move.kind in (Kind.CLOSE, Kind.GIVE_UP):
            machine_orders.shield(self._api, [host.node_name], wanted=False)
        if move.kind is Kind.CLOSE:
            self.outcome["summary"].append(f"{host.name} {move.words}")
        elif move.kind is Kind.GIVE_UP:
            self._event(host, "RepairGivenUp", move.words)
            self.outcome["shortfalls"].append(f"{host.name} is given up, and stays cordoned: {move.words}")
        elif move.kind is Kind.REFUSE:
            self.outcome["shortfalls"].append(remediate.refused(host, move))
        elif move.kind is Kind.LEAVE:
            self.outcome["warnings"].append(remediate.left_alone(host, move))
        elif move.kind is not Kind.CLIMB and old == move.history:
            self.outcome["summary"].append(f"{host.name}'s health has changed since the plan, so nothing was done.")

    def _event(self, host: Host, reason: str, message: str) -> None:
        # `kubectl describe node` finds events whose uid is the Node's name.
        events.warn(self._api, {"kind": "Node", "name": host.node_name, "uid": host.node_name}, reason, message)

    def _failed(self, host: Host, repair_step: str, why: str) -> None:
        """The Event has no detail, since more people can read Events than reports."""
        self.outcome["summary"].append(f"{host.name}, {repair_step}: {why}")
        self._event(host, "RepairFailed", f"The step {repair_step} did not cure it.")

    def node(self, host: Host) -> Json | None:
        return self._api.find(f"{nodes.NODES}/{host.node_name}")

    def drain(self, host: Host, data_survives: bool) -> None:
        if self.node(host):
            consent, timeout = host.settings.consent, host.settings.drain_timeout
            patience = min(_LEADER_ELECTION_SECONDS, timeout / 2)
            drain.drain(self._lock, [host.node_name], timeout, consent, drain.Repair(data_survives, patience))
            self.changed = True

    def await_silence(self, host: Host) -> None:
        """kubeadm will not join in the name of a Node that is Ready."""
        for _tick in self._lock.ticks(host.settings.repair_timeout, pause=1):
            if not is_ready(self.node(host)):
                return

    def take_out_of_service(self, host: Host) -> bool:
        """Only for a host that is confirmed off. Gives Kubernetes time to free its pods and volumes."""
        if not (node := self.node(host)) or is_ready(node):
            return False
        if not has_taint(node):
            self._revise(host, lambda old: old._replace(tainted=True))
        for _tick in self._lock.ticks(host.settings.repair_timeout, pause=1):
            pods = (pod for pod in nodes.pods_on(self._api, [host.node_name]) if eviction.is_evicted(pod))
            attached = (self.node(host) or node)["status"].get("volumesAttached")
            if not attached and all(eviction.tolerates(pod, OUT_OF_SERVICE) for pod in pods):
                break
        return True

    def verify(self, hosts: Sequence[Host], futile: Mapping[str, str]) -> list[Host]:
        """Returns those that are still ill. `futile` says why a host's step cannot have helped."""
        waiting = {}
        for host in hosts:
            _old, history = self._revise(host, partial(_after_step, failed=host.name in futile))
            if host.name in futile:
                self._failed(host, ladder.last_step(history), futile[host.name])
            else:
                waiting[host.name] = host, history
        cured = []
        for _tick in self._lock.ticks(float("inf")):
            for host, history in list(waiting.values()):
                node, now, repair_step = self.node(host), datetime.now(timezone.utc), ladder.last_step(history)
                rebooting = "it has not rebooted." if ladder.awaits_reboot(node, history) else ""
                fault = rebooting or complaint(node, self._shared["node_checks"], now)
                if fault and history.age(now) < ladder.patience(host, repair_step):
                    waits.note([f"{host.name} ({fault})"])
                    continue
                del waiting[host.name]
                if fault:
                    self._failed(host, repair_step, f"no cure. {fault[0].upper()}{fault[1:]}")
                else:
                    self._make(
                        host, Move(Kind.CLOSE, ladder.recovered(history, now), f"is healthy again after {repair_step}.")
                    )
                    cured.append(host)
                    self.outcome["repaired"].append(host.name)
            if not waiting:
                break
        return [host for host in hosts if host not in cured]

    def delete_claim(self, uid: str, name: str, slots: int) -> None:
        situation, live, assessment = self._read([])
        owned.read_for_repair(self._api, live, claim_repair.unhealthy(live, assessment))
        due = claim_repair.orders(live, assessment, slots, self._settings, situation.now).claims
        if claim := next((each for each in due if each["metadata"]["uid"] == uid), None):
            owned.delete_claim(self._api, claim)
            words = f"Its NodeClaim was deleted. {assessment.verdicts[name]['message']}"
            events.warn(self._api, {"kind": "Node", "name": name, "uid": name}, "RepairStarted", words)
            self.outcome["repaired"].append(name)
            self.changed = True
        else:
            self.outcome["warnings"].append(f"{name} was left alone: things have changed since the plan.")

    def machine(self, action: str, uid: str, name: str, slots: int) -> None:
        _situation, live, assessment = self._read([])
        machine_orders.read_stakes(self._api, live, assessment, self._settings)
        for order in machine_repair.orders(live, assessment, slots, self._settings).due:
            if (order.action, order.machine["metadata"]["uid"]) == (action, uid):
                machine_orders.carry_out(self._api, self._management, order)
                self.changed = True
                return
        self.outcome["warnings"].append(f"Machine {name} was left alone: things have changed since the plan.")


def _after_step(history: History, failed: bool) -> History:
    if not history.running:
        return history
    now = format_time(datetime.now(timezone.utc))
    boot_id = "" if failed else history.boot_id
    return history._replace(tried=(*history.tried, history.running), running="", at=now, boot_id=boot_id)
