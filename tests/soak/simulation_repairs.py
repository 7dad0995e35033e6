"""Climbs the repair ladder on the model, in the rounds that the role `run` takes."""

# mypy: disable-error-code=import-untyped
from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

import simulation_view as view
from ansible_collections.slipway.kube.plugins.module_utils._health import assessment, ladder, repair_history
from ansible_collections.slipway.kube.plugins.module_utils._jobs.remediate import host_in_round
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from simulation_rules import require
from simulation_steps import Failed, Json, Moments, Steps
from simulation_world import THEIRS, Machine

_CURES = {"restart": ("restart",), "reboot": ("restart", "reboot"), "rejoin": ("restart", "reboot", "rejoin")}


class RepairSteps(Steps):
    def repair_hosts(self, hosts: Json, **_step: object) -> Moments:
        ill, first = self._each(hosts), True
        while ill:
            moves = [(each, self._ask(ladder.next_move, hosts[each.name], first)) for each in ill]
            for machine, move in moves:
                self._store(machine, move.history)
                yield
            ill, first = [], False
            climbing = [pair for pair in moves if pair[1].kind is ladder.Kind.CLIMB and "replace" not in pair[1].steps]
            require(len(climbing) <= self.world.settings["max_repairs"], "max_unavailable", "too many repairs at once")
            for machine, move in climbing:
                with suppress(Failed):
                    for repair_step in move.steps:
                        yield from self._step(machine, repair_step, hosts[machine.name])
                if self._history(machine).running or not move.steps:
                    ill.append(machine)
            for machine in list(ill):
                yield from self._verify(machine)
                ill = [each for each in ill if each is not machine or not machine.ready]

    def _ask(self, question: Callable[..., ladder.Move], patient: Json, *more: bool) -> ladder.Move:
        situation = view.situation(self.world)
        if not situation.live:
            raise Failed("the API is down")
        host = host_in_round(patient["host"])
        seen = next((each for each in situation.hosts if each.name == host.name), host)
        host.facts, host.access, host.error = seen.facts, seen.access, seen.error
        situation.hosts = [host, *(each for each in situation.control_planes if each is not seen)]
        found = assessment.assess(
            situation.live, self.shared["expected"], Settings(**self.shared["settings"]), situation.now
        )
        return question(situation, situation.live, found, host, *more)

    def _history(self, machine: Machine) -> repair_history.History:
        return repair_history.parse(machine.annotations.get(repair_history.ANNOTATION))

    def _store(self, machine: Machine, history: repair_history.History) -> None:
        patch = repair_history.node_patch(view.node(machine), self._history(machine), history)
        marks = {**machine.annotations, **patch["metadata"]["annotations"]}
        machine.annotations = {key: value for key, value in marks.items() if value is not None}
        if "unschedulable" in patch["spec"]:
            machine.cordon = THEIRS if patch["spec"]["unschedulable"] else ""

    def _step(self, machine: Machine, repair_step: str, patient: Json) -> Moments:
        if repair_step in ("reboot", "rejoin"):
            yield from self.drain([machine.name], patient["host"]["settings"])
        if repair_step in ("reboot", "rejoin", "fence"):
            move = self._ask(ladder.last_word, patient)
            self._store(machine, move.history)
            yield
            if move.kind is not ladder.Kind.CLIMB:
                return
        if repair_step in _CURES and machine.joined and not machine.kubelet:
            machine.kubelet = machine.installed
        if machine.fault in _CURES.get(repair_step, (repair_step,)):
            machine.fault = ""
            # So that it is not Ready before the step has ended.
            machine.stopped = "kubelet"
        if repair_step in ("reboot", "fence"):
            machine.stopped = "host"
        elif repair_step == "rejoin":
            self.issue_token()
            machine.stopped = ""
            yield from self.reset(machine)
            machine.installed = patient["join"]["version"]
            yield from self.kubeadm_join(machine, machine.installed)
            self.revoke_tokens()
        yield

    def _verify(self, machine: Machine) -> Moments:
        history = self._history(machine)
        history = history._replace(tried=(*history.tried, *filter(None, [history.running])), running="")
        self._store(machine, history)
        yield
        machine.come_up()
        self.world.now += timedelta(seconds=60 if machine.ready else 600)
        if machine.ready:
            self._store(machine, ladder.recovered(history, self.world.now))
        yield
