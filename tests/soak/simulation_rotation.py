"""Takes a rotation's steps on the model."""

from __future__ import annotations

from simulation_keys import NodeKeys
from simulation_repairs import RepairSteps
from simulation_steps import Moments, expect
from simulation_world import Machine


class RotationSteps(RepairSteps):
    def _of(self, name: str) -> NodeKeys:
        keys = self.world.follow_keys().nodes
        expect(name in keys, f"{name} is no node")
        return keys[name]

    def _server(self) -> NodeKeys:
        """Any of them may be the controller manager's leader."""
        return self._of(self.world.dice.choice(sorted(self.world.voters)))

    def stage_keys(self, host: Machine, id: int, **_step: object) -> None:
        own = self._of(host.name)
        own.rotation = {"id": id, "stage": 0, "begun": 0, "old": own.signs}

    def advance_rotation(self, host: Machine, stage: int, **_step: object) -> Moments:
        own = self._of(host.name)
        own.rotation["begun"] = stage
        yield
        own.reach(stage, own.rotation["old"])
        host.stopped = "etcd"
        yield
        host.come_up()
        own.rotation["stage"] = stage

    def rewrite_stored(self, host: Machine, **_step: object) -> None:
        self.world.keys.stored_with = {self._of(host.name).signs}

    def trust_bundle(self, host: Machine, generation: int | None, **_step: object) -> Moments:
        own = self._of(host.name)
        own.trusts = own.trusts if host.server else list(self._server().trusts)
        yield
        if generation is not None:
            own.kubelet = self._server().signs
            expect(own.kubelet == generation, f"{host.name} has no new certificate")

    def trust_by_agents(self, names: list[str], generation: int | None, **_step: object) -> Moments:
        for machine in self._each(names):
            expect(machine.ready, f"the agent of {machine.name} does not answer")
            yield from self.trust_bundle(machine, generation)

    def mark_new_pods(self, id: int | None, **_step: object) -> None:
        keys = self.world.keys
        keys.since = {id: keys.since.get(id, keys.clock)} if id else {}
        keys.clock += 1

    def renew_pods(self, names: list[str], **_step: object) -> Moments:
        for name in names:
            own, server = self._of(name), self._server()
            own.pod_trusts, own.pod_token, own.pods_made = list(server.trusts), server.signs, self.world.keys.clock
            yield

    def await_new_pods(self, **_step: object) -> None:
        keys = self.world.follow_keys()
        expect(all(own.pods_made > max(keys.since.values()) for own in keys.nodes.values()), "a pod has the old keys")

    def forget_rotation(self, host: Machine, **_step: object) -> None:
        self._of(host.name).rotation = {}
