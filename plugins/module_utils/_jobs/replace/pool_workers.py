"""Private to slipway.kube. Brings a pool of workers to its size and version: create, wait, drain, delete."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._base.wording import listing, with_verb
from ..._model.node_objects import is_our_cordon, is_ready
from ..._model.plan import Plan
from ..._model.steps.api import DeleteNodes
from ..._model.steps.base import Step
from ..._model.steps.machines import AwaitMachines, RevokeMachineTokens
from ..._nodespec import first_boot
from ..._rollout import rollout, sequence, steps
from ..._rollout.pool_machines import Machine
from .pool_round import PoolPlanner


class WorkerPlanner(PoolPlanner):
    def plan_round(self) -> Plan:
        if self.asked.failed:
            # Their tokens go last: a machine with neither a token nor a Node is taken to have worked.
            self.plan.steps += self._remove(self.unjoined(), "the machines that did not join")
            self._revoke_tokens(kept=[each for each in self.new if each not in self.unjoined()])
            return self.conclude(again=False)
        self.adopt()
        self._revoke_tokens(kept=self.new)
        if self.new:
            # Their version is known only once they have joined.
            self.asked.awaited += [each.name for each in self.new]
            self.plan.steps.append(self._await(self.new))
        else:
            self.plan.steps += self._roll()
        if (
            self.asked.aim != "repair"
            and not self.new
            and (lost := [each.name for each in self.staying if each.is_lost])
        ):
            self.plan.shortfalls.append(
                f"Pool {self.pool.name}: {with_verb(lost, 'has')} no Node. Restart the kubelet, or replace each: run "
                "slipway.kube.remediate, or slipway.kube.replace with slipway_nodes."
            )
        return self.conclude(again=bool(self.new))

    def _revoke_tokens(self, kept: Sequence[Machine]) -> None:
        needed = {each.name for each in kept}
        if void := [name for name in self.live.with_tokens if self.census.is_ours(name) and name not in needed]:
            self.plan.steps.append(RevokeMachineTokens("Remove the tokens of machines", names=void))

    def _await(self, machines: Sequence[Machine]) -> Step:
        title = f"Wait until {with_verb((each.name for each in machines), 'has')} joined"
        return AwaitMachines(title, marks=self.marks(machines), timeout=self.pool.spec["join_timeout"])

    def _roll(self) -> Iterator[Step]:
        if self.going and self.asked.aim != "repair":
            return rollout.roll(self.pool.settings, self._batches(), settle_first=True)
        return rollout.take(self._batches())

    def _batches(self) -> Iterator[sequence.Batch]:
        size, old = self.size, [each for each, _reason in self.going.values()]
        repairing, title = self.asked.aim == "repair", f"a batch of pool {self.pool.name}"
        surge, unavailable = self.pool.pace(size, repairing)
        floor = max(0, size - unavailable)
        while old or len(self.staying) < size:
            room = min(size + surge - len(old), size) - len(self.staying)
            acts = self._add(room) if room > 0 else []
            batch = _dispensable(old, self.staying, floor)[: self.pool.most_deletions(repairing)]
            if repairing:
                batch = batch[: len(self.staying) + len(old) - size]
            old, names = [each for each in old if each not in batch], [each.name for each in batch]
            if batch:
                acts += [*self.condemn(batch, [*self.staying, *old], floor), *self._remove(batch, listing(names))]
            changed = [] if repairing else names
            yield sequence.Batch(title, self.pool.settings, [], acts, changed, pausable=self.asked.aim == "roll")
            if not acts:
                ill = listing(each.name for each in self.staying if not each.is_available)
                kept = (
                    f"Pool {self.pool.name} keeps {listing(each.name for each in old)}: it must have {floor} machines "
                    f"in service, and {ill} is not. Repair that, or replace it with slipway_nodes."
                )
                if self.asked.strict:
                    self.plan.refuse("PoolUnsettled", kept)
                else:
                    self.plan.shortfalls.append(kept)
                return

    def _add(self, count: int) -> list[Step]:
        made = self.newcomers(count)
        if "blueprint" not in self.plan.shared:
            version = str(self.asked.version)
            self.plan.shared["blueprint"] = first_boot.blueprint(self.situation, self.pool, version)
        self.staying += made
        return [self.create(made, join_alone=True), self._await(made)]

    def _remove(self, machines: Sequence[Machine], title: str) -> Iterator[Step]:
        """The Node goes last: while it is there, a rerun knows that the machine was to go."""
        if running := [self.pool.host(each.name) for each in machines if each.node and each.listed]:
            yield steps.drain(running, f"Drain {title}", leaving=True)
            if any(is_ready(each.node) for each in machines):
                yield sequence.settle(self.pool.settings)
        if lost := [each.name for each in machines if each.is_lost]:
            # Once the machine is gone, nothing would end its repair.
            yield DeleteNodes(f"Close the repair of {listing(lost)}", names=lost)
        yield from self.delete(machines)
        if names := [each.name for each in machines]:
            yield DeleteNodes(f"Remove the Node {listing(names)}", names=names)


def _dispensable(old: Sequence[Machine], staying: Sequence[Machine], floor: int) -> list[Machine]:
    spare, found = sum(each.is_available for each in (*old, *staying)) - floor, []
    for each in old:
        idle = not each.listed or not is_ready(each.node) or is_our_cordon(each.node or {})
        if idle or spare >= each.is_available:
            found.append(each)
            spare -= each.is_available
    return found
