"""One run of a playbook on the model: plan, lock, take the steps, release."""

# mypy: disable-error-code=import-untyped
from __future__ import annotations

from dataclasses import replace
from datetime import timedelta

import simulation_view as view
from ansible_collections.slipway.kube.plugins.module_utils._jobs import planning
from ansible_collections.slipway.kube.plugins.module_utils._jobs.replace import planner
from ansible_collections.slipway.kube.plugins.module_utils._jobs.table import JOBS
from ansible_collections.slipway.kube.plugins.module_utils._model.plan import Plan
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.machines import PoolRounds, Round
from simulation_rules import Watcher, require
from simulation_steps import Failed, Moments, expect
from simulation_trial import TrialSteps
from simulation_world import World

_MOST_ROUNDS = 100


class Run:
    """`complaints` are what the user would be told had gone wrong."""

    def __init__(self, world: World, job: str, log: list[str]) -> None:
        self.world, self.job, self.log = world, job, log
        self.watcher = Watcher(world, job)
        self.complaints: list[str] = []
        self.warnings: list[str] = []
        self.steps, self.within_step = 0, False
        self._way_back: Round | None = None
        self._revokes = job in ("bootstrap", "remediate")

    def moments(self) -> Moments:
        """Is killed by not asking for the next one."""
        for _moment in self._whole():
            self.watcher.look()
            yield

    def _whole(self) -> Moments:
        world = self.world
        plan = planning.decide(JOBS[self.job], view.situation(world, drift_checked=True))
        self.complaints += plan.problems or plan.shortfalls
        self.warnings += plan.warnings
        # The lock and the last revocation are not the planners' work, so this only stands in for cluster_plan.
        if plan.problems or not (plan.steps or plan.work or world.locked):
            return
        world.locked = True
        for name, work in plan.work.items():
            if work["mode"] == "install":
                world.machines[name].installed = work["version"]
        yield
        try:
            yield from self._take(plan)
        except Failed as failure:
            self.complaints.append(str(failure))
        yield
        world.locked, world.token = False, world.token and not self._revokes

    def _take(self, plan: Plan) -> Moments:
        steps = TrialSteps(self.world, self.watcher, plan.shared)
        for step in plan.steps:
            self.log.append(f"  {step.title}")
            self.steps, self.within_step = self.steps + 1, True
            yield from self._pool(step.round) if isinstance(step, PoolRounds) else steps.take(step)
            self.within_step = False
            yield

    def _pool(self, first: Round) -> Moments:
        self._revokes, self._way_back = True, replace(first, failed=True)
        try:
            yield from self._rounds(first)
        except Failed as failure:
            self.log.append(f"  Failed: {failure}")
            yield from self._rounds(self._way_back)
            raise

    def _rounds(self, asked: Round) -> Moments:
        for _round in range(_MOST_ROUNDS):
            self.world.now += timedelta(seconds=1)
            plan = planner.plan_round(view.situation(self.world), asked, JOBS[self.job])
            self._way_back = plan.failed_round or self._way_back
            expect(not plan.problems, " ".join(plan.problems))
            yield from self._take(plan)
            self.complaints += plan.shortfalls
            if not plan.next_round:
                return
            asked = plan.next_round
        require(False, "goal", f"pool {asked.pool}'s rounds never end")
