"""Private to slipway.kube. One round of a machine pool's work: what is asked, who must go, and the common steps."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import by_message, listing, with_verb
from ..._health.repair_history import REPAIRING, history_of, on_node
from ..._model import owners
from ..._model.cluster import Cluster
from ..._model.host import MachinePool
from ..._model.node_objects import is_ready, why_kept_out
from ..._model.plan import Plan
from ..._model.refusals import Refusal, coded
from ..._model.situation import Situation
from ..._model.steps.base import Step
from ..._model.steps.machines import CreateMachines, DeleteMachines, MarkJoined, MarkLeaving, PoolRounds, Round
from ..._nodespec import first_boot
from ..._rollout import sequence, steps
from ..._rollout.pool_machines import Census, Machine


def rounds_from(first: Round) -> Step:
    verb = {"scale": "Scale", "roll": "Roll", "repair": "Replace what is beyond repair in"}[first.aim]
    return PoolRounds(f"{verb} pool {first.pool}", first)


class PoolPlanner:
    """`staying` and `going` are the machines that have joined. `going` has the reasons, the most urgent first."""

    def __init__(self, situation: Situation, pool: MachinePool, asked: Round, hindrances: Sequence[Refusal]) -> None:
        """`hindrances` are the reasons why no machine may be created just now."""
        self.situation, self.pool, self._hindrances = situation, pool, hindrances
        self.asked, self.live = Round(**asdict(asked)), situation.live or Cluster({})
        self.census = Census(situation, pool)
        self.plan = Plan(problems=coded("PoolMismatch", [] if asked.failed else list(self.census.problems())))
        self.digest = self.census.digest()
        self._inventory_digest = self.census.digest(inventory_only=True)
        if asked.aim == "repair":
            self.pool = replace(pool, spec={**pool.spec, "user_data": self.census.tried_user_data()})
        watched = {*asked.created, *asked.awaited}
        self.new = [each for each in self.census.machines if each.is_new and (not each.is_lost or each.name in watched)]
        self.plan.unjoined = [each.name for each in self.new if each.name in watched]
        joined = [each for each in self.census.machines if each not in self.new]
        self.going = {each.name: (each, reason) for each in joined if (reason := self._reason(each))}
        if asked.aim == "repair" and self.going and (reason := self.census.pending_edit()):
            self.plan.shortfalls.append(f"{with_verb(self.going, 'is')} not replaced: {reason}")
            self.going = {}
        self.staying = [each for each in joined if each.name not in self.going]
        # A repair resizes no workers. A control plane has to grow back, since its dead member goes first.
        repairing = asked.aim == "repair" and not pool.serves
        self.size = min(pool.spec["size"], len(joined)) if repairing else pool.spec["size"]
        if asked.aim != "repair" and not asked.failed and self._to_adopt() and len(self.staying) > self.size:
            self.plan.refuse(
                "PoolMismatch",
                f"Pool {pool.name} has the size {self.size}, so adopting {listing(e.name for e in self._to_adopt())} "
                f"would delete a machine. Raise its size to {len(self.staying)}, and lower it in a later run.",
            )
        while asked.aim != "repair" and len(self.staying) > self.size:
            self.staying.remove(surplus := self._most_dispensable())
            self.going[surplus.name] = surplus, f"the pool's size is {self.size}"
        ranked = sorted(self.going.values(), key=lambda pair: (not pair[0].record.get("leaving"), pair[0].is_available))
        self.going = {each.name: (each, reason) for each, reason in ranked}

    def _reason(self, machine: Machine) -> str:
        rolling = self.asked.aim == "roll" and not self.asked.named
        return self.compulsion(machine) or (
            self.outdated(machine) if rolling and not why_kept_out(machine.node) else ""
        )

    def compulsion(self, machine: Machine) -> str:
        """Why this very machine is to go, whatever it runs."""
        if self.asked.aim == "repair":
            return "it is beyond repair" * (machine.name in self.asked.named and self._is_beyond_repair(machine))
        if machine.name in self.asked.named:
            return "slipway_nodes names it"
        if machine.record.get("leaving"):
            return "an earlier run began to"
        return "" if machine.listed else "its machine is gone"

    def _is_beyond_repair(self, machine: Machine) -> bool:
        try:
            history = history_of(self.live, machine.name)
        except SlipwayError:
            return False
        returned = history.vanished and is_ready(machine.node) and not on_node(machine.node)
        return (history.state, history.running) == (REPAIRING, "replace") and not returned

    def outdated(self, machine: Machine) -> str:
        return self.census.why_outdated(machine, self.digest, self.asked.version or "")

    def _most_dispensable(self) -> Machine:
        zones = Counter(each.zone for each in self.staying)
        in_service = [each for each in self.staying if not why_kept_out(each.node)]
        return min(
            in_service or self.staying, key=lambda each: (each.is_available, not self.outdated(each), -zones[each.zone])
        )

    def describe(self) -> Iterator[str]:
        title = f"Pool {self.pool.name}"
        if adopted := [each.name for each in self._to_adopt()]:
            yield f"{title}: adopt {listing(adopted)}."
        if self.new:
            yield f"{title}: see {listing(each.name for each in self.new)} join, or else delete it."
        if (lacking := self.size - len(self.staying) - len(self.new)) > 0:
            at = f" at {self.asked.version}" if self.asked.version else ""
            yield f"{title}: create {lacking} machine{'s' * (lacking > 1)}{at}."
        reasons = ((name, f"drain and delete, since {reason}.") for name, (_each, reason) in self.going.items())
        yield from (f"{title}: {line}" for line in by_message(reasons))

    def _to_adopt(self) -> list[Machine]:
        adopted = (each for each in self.census.machines if each.adopted and each.listed)
        return [each for each in adopted if each.record.get("pool") != self.pool.name]

    def marks(self, machines: Sequence[Machine]) -> dict[str, Json]:
        """For each Node, what makes it the pool's."""
        return {
            each.name: {
                "labels": self.pool.host(each.name, each.zone).labels,
                "annotations": {owners.RECORD: json.dumps(self._record(each))},
            }
            for each in machines
        }

    def _record(self, machine: Machine) -> Json:
        digest = machine.digest or self.digest
        inventory = self._inventory_digest if digest == self.digest else machine.record.get("inventory")
        made = machine.name in self.asked.created
        form = {"user_data": self.pool.spec["user_data"]} if made else self.census.format_of(machine)
        return {"format": 1, "pool": self.pool.name, "digest": digest, "inventory": inventory, **form}

    def adopt(self) -> None:
        if adopted := self._to_adopt():
            title = f"Adopt {listing(each.name for each in adopted)}"
            self.plan.steps.append(MarkJoined(title, marks=self.marks(adopted)))

    def newcomers(self, count: int) -> list[Machine]:
        self.plan.problems += [each for each in self._hindrances if each not in self.plan.problems]
        taken = {*self.pool.listed, *self.live.nodes, *self.asked.created}
        repairing = self.asked.aim == "repair"
        if repairing and (reason := self.census.pending_edit()):
            self.plan.refuse("PoolUnsettled", f"No machine is made: {reason}")
        zones = self.census.tried_zones() if repairing else self.pool.spec["zones"]
        made = self.census.newcomers(count, self.digest, zones, self.staying, taken)
        self.asked.created += [each.name for each in made]
        self.plan.summary.append(f"Created {listing(each.name for each in made)}.")
        return made

    def create(self, machines: Sequence[Machine], join_alone: bool) -> Step:
        idle = first_boot.user_data(self.pool.spec["user_data"])
        given = [{"name": each.name, "zone": each.zone, "user_data": idle} for each in machines]
        return CreateMachines(f"Create {listing(each.name for each in machines)}", self.pool.spec, given, join_alone)

    def delete(self, machines: Sequence[Machine]) -> Iterator[Step]:
        if listed := [each for each in machines if each.listed]:
            self.asked.deleted += [each.name for each in listed]
            self.plan.summary.append(f"Deleted {listing(each.name for each in listed)}.")
            if self.asked.aim == "repair":
                self.plan.shared["repaired"] = [name for name in self.going if name in self.asked.deleted]
            yield steps.check_lock(f"the deletion of {listing(each.name for each in listed)}")
            yield deletion(self.pool, listed)

    def checkpoint(self, title: str, names: Sequence[str]) -> list[Step]:
        return [sequence.checkpoint(self.situation.settings, title, names)] if self.asked.aim == "roll" else []

    def condemn(self, machines: Sequence[Machine], others: Sequence[Machine], floor: int) -> Iterator[Step]:
        """From then on, any later run finishes the job. A pause stops it, unless it is a repair."""
        names, settings = [each.name for each in machines], self.situation.settings
        if self.asked.aim == "scale" or (self.asked.aim == "roll" and self.pool.serves):
            # A control plane that has grown by one must get back to its size, even if the window has closed.
            yield sequence.checkpoint(
                replace(settings, maintenance_windows=[]), f"the removal of {listing(names)}", names
            )
        title, staying = f"Check that the pool can do without {listing(names)}", [each.name for each in others]
        yield MarkLeaving(title, marks=self.marks(machines), others=staying, floor=floor)
        yield from sequence.owe_after_batch(settings, names) if self.asked.aim != "repair" else ()

    def unjoined(self) -> list[Machine]:
        """After a failure. Of a machine that this run has not seen fail, nothing is known."""
        return [each for each in self.new if each.name in self.plan.unjoined]

    def conclude(self, again: bool) -> Plan:
        if not self.asked.failed:
            self.plan.next_round = self.asked if again else None
            self.plan.failed_round = replace(self.asked, failed=True, deleted=[])
        return self.plan


def deletion(pool: MachinePool, machines: Sequence[Machine]) -> Step:
    listed = [each.listed for each in machines if each.listed]
    return DeleteMachines(f"Delete {listing(each.name for each in machines)}", pool.spec, listed)
