"""Private to slipway.kube. Brings a pool of workers to its size and version: create, wait, drain, delete."""

from __future__ import annotations

from collections.abc import Sequence

from . import first_boot, sequence, steps
from .amounts import parse_amount
from .model import Plan, is_our_cordon, is_ready, listing
from .pool_machines import Machine
from .pool_round import PoolPlanner


class WorkerPlanner(PoolPlanner):
    def plan_round(self) -> Plan:
        if self.asked.failed:
            self._discard(self.unjoined())
            return self.conclude(again=False)
        self.adopt()
        hopeful = [each for each in self.new if each.node or each.name in self.live.invited]
        self._discard([each for each in self.new if each not in hopeful], kept=hopeful)
        if hopeful:
            # Their version is known only once they have joined.
            self.asked.awaited += [each.name for each in hopeful]
            self._await(hopeful)
        else:
            self._roll()
        return self.conclude(again=bool(hopeful))

    def _discard(self, machines: Sequence[Machine], kept: Sequence[Machine] = ()) -> None:
        needed = {each.name for each in kept}
        if void := [name for name in self.live.invited if self.census.is_ours(name) and name not in needed]:
            self.plan.steps.append(steps.in_cluster("disinvite", "Remove the tokens of machines", names=void))
        self._remove(machines, "the machines that did not join")

    def _await(self, machines: Sequence[Machine]) -> None:
        title = f"Wait until {listing(each.name for each in machines)} has joined"
        timeout = self.pool.spec["join_timeout"]
        self.plan.steps.append(steps.in_cluster("await_machines", title, marks=self.marks(machines), timeout=timeout))

    def _roll(self) -> None:
        spec, size, old = self.pool.spec, self.size, [each for each, _reason in self.going.values()]
        # As in a Deployment, the surge rounds up and the unavailable down, and one of them is at least 1.
        surge = parse_amount(spec["max_surge"], "max_surge").of(size, round_up=True)
        # A repair that deleted first, and was killed, would leave no sign that the pool is short.
        surge = max(surge, int(self.asked.aim == "repair"))
        unavailable = max(parse_amount(spec["max_unavailable"], "max_unavailable").of(size), int(not surge))
        floor = max(0, size - unavailable)
        if old and self.asked.aim != "repair":
            self.plan.steps += [sequence.settle(self.pool.settings), *sequence.gates(self.pool.settings)]
        while old or len(self.staying) < size:
            self.plan.steps += self.checkpoint(f"a batch of pool {self.pool.name}", [])
            if (room := min(size + surge - len(old), size) - len(self.staying)) > 0:
                self._add(room)
            batch = _dispensable(old, self.staying, floor)[: max(1, surge + unavailable)]
            if self.asked.aim == "repair":
                batch = batch[: len(self.staying) + len(old) - size]
            if not batch and room <= 0:
                ill = listing(each.name for each in self.staying if not each.is_available)
                (self.plan.problems if self.asked.strict else self.plan.shortfalls).append(
                    f"Pool {self.pool.name} keeps {listing(each.name for each in old)}: it must have {floor} machines "
                    f"in service, and {ill} is not. Repair that, or replace it with slipway_nodes."
                )
                return
            old = [each for each in old if each not in batch]
            if batch:
                self._retire(batch, [*self.staying, *old], floor)

    def _add(self, count: int) -> None:
        made = self.newcomers(count)
        if "blueprint" not in self.plan.shared:
            version = str(self.asked.version)
            self.plan.shared["blueprint"] = first_boot.blueprint(self.situation, self.pool, version, self.route_agent)
        self.plan.steps.append(self.create(made, seeded=True))
        self._await(made)
        self.staying += made

    def _retire(self, batch: Sequence[Machine], others: Sequence[Machine], floor: int) -> None:
        title = listing(each.name for each in batch)
        self.plan.steps.append(self.condemn(batch, others, floor))
        self._remove(batch, title)
        if self.asked.aim != "repair":
            self.plan.steps += sequence.after_batch(self.pool.settings, [each.name for each in batch])

    def _remove(self, machines: Sequence[Machine], title: str) -> None:
        """The Node goes last: while it is there, a rerun knows that the machine was to go."""
        if running := [self.pool.host(each.name) for each in machines if each.node and each.listed]:
            self.plan.steps.append(steps.drain(running, f"Drain {title}", may_be_dead=True))
            if any(is_ready(each.node) for each in machines):
                self.plan.steps.append(sequence.settle(self.pool.settings))
        self.plan.steps += self.delete(machines)
        if names := [each.name for each in machines]:
            self.plan.steps.append(steps.in_cluster("forget", f"Remove the Node {listing(names)}", names=names))


def _dispensable(old: Sequence[Machine], staying: Sequence[Machine], floor: int) -> list[Machine]:
    spare, found = sum(each.is_available for each in (*old, *staying)) - floor, []
    for each in old:
        idle = not each.listed or not is_ready(each.node) or is_our_cordon(each.node or {})
        if idle or spare >= each.is_available:
            found.append(each)
            spare -= each.is_available
    return found
