"""An operator's mistakes, made just before the job is run, and put right when a run complains."""

from __future__ import annotations

import random
from collections.abc import Callable

from simulation_world import Machine, World


def _listed_workers(world: World) -> list[Machine]:
    return [each for each in world.nodes if not each.server and not each.owned]


def stale_address(world: World, dice: random.Random) -> None:
    """The inventory reaches another worker under one's name, preferably one that is to go."""
    if len(workers := _listed_workers(world)) > 1:
        stale = min(dice.sample(workers, len(workers)), key=lambda each: each.name not in world.doomed)
        if others := [each for each in workers if each is not stale and each.name not in world.doomed]:
            world.answers_for[stale.name] = dice.choice(others).name
            world.unlisted.add(world.answers_for[stale.name])


def missing_host(world: World, dice: random.Random) -> None:
    if workers := [each for each in _listed_workers(world) if each.name not in world.doomed]:
        world.unlisted.add(dice.choice(workers).name)


def deleted_nodes(world: World, dice: random.Random) -> None:
    """Of machines that go on running. Those that hold a workload's pods keep their Nodes."""
    busy = {pod.node for budget in world.budgets for pod in budget.pods}
    idle = [each for each in world.nodes if each.ready and not each.server and each.name not in busy | world.doomed]
    for machine in [each for each in idle if each.owned] or idle[: dice.randint(1, 2)]:
        machine.kubelet, machine.cordon, machine.annotations = "", "", {}


def second_cluster(world: World, dice: random.Random) -> None:
    """The inventory has a worker of another cluster with the same name."""
    machine = world.add(f"w{dice.randint(30, 39)}", server=False, foreign=True)
    machine.join(world.stored)
    machine.kubelet = ""
    if world.job == "remove_node":
        world.settings["nodes"] = [*world.settings["nodes"], machine.name]


def hand_edit(world: World, dice: random.Random) -> None:
    """Of the runtime's settings, which cannot be put back under running pods."""
    dice.choice(world.nodes).edited = True


MISTAKES: list[Callable[[World, random.Random], None]] = [
    stale_address,
    missing_host,
    deleted_nodes,
    second_cluster,
    hand_edit,
]


def put_right(world: World) -> None:
    world.answers_for, world.unlisted = {}, set()
    for machine in list(world.machines.values()):
        if machine.foreign:
            del world.machines[machine.name]
            world.settings["nodes"] = [
                name for name in world.settings.get("nodes") or () if name != machine.name
            ] or None
        elif machine.exists and machine.joined and not machine.kubelet:
            # Its kubelet is restarted.
            machine.kubelet = machine.installed
