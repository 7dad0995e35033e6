"""Takes a trial's steps on the model."""

# mypy: disable-error-code=import-untyped
from __future__ import annotations

from ansible_collections.slipway.kube.plugins.module_utils._model.steps.base import Step
from simulation_rotation import RotationSteps
from simulation_rules import minor, require
from simulation_steps import Failed, Moments, expect
from simulation_world import Machine


class TrialSteps(RotationSteps):
    def remember_upgrade(self, title: str, **record: object) -> None:
        self.world.last_upgrade = record

    def begin_trial(self, host: Machine, version: str, **_step: object) -> Moments:
        require(minor(version) == minor(host.apiserver) + 1 >= 33, "trial", f"{version} cannot be {host.apiserver}")
        host.tried, host.trial_stage, host.stopped = version, "partial", "kube-apiserver"
        yield
        host.trial_stage = "running"
        yield
        host.come_up()

    def watch_trial(self, **_step: object) -> None:
        expect(not self.world.unlucky or self.world.dice.random() < 0.7, "a gate has shut")

    def end_trial(self, host: Machine, if_ailing: bool, **_step: object) -> Moments:
        if host.tried and not (if_ailing and self.world.runs_api(host.name)):
            committed = [each.name for each in self.world.nodes if minor(each.apiserver or "1.0") >= minor(host.tried)]
            require(not committed, "trial", f"{host.name} went back, though {committed} has committed")
            host.trial_stage, host.stopped = "ending", "kube-apiserver"
            yield
            host.come_up()
            yield
            host.tried = host.trial_stage = ""

    def announce_commit(self, host: Machine, **_step: object) -> None:
        host.trial_stage = "committing" * bool(host.tried)

    def attempt(self, steps: list[Step], way_back: list[Step], undone: str, **_step: object) -> Moments:
        try:
            for step in steps:
                yield from self.take(step)
                yield
        except Failed:
            for step in way_back:
                yield from self.take(step)
                yield
            raise Failed(undone) from None
