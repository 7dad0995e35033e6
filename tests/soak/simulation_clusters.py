"""Generates a cluster, the job that it is due for, and what is wrong with it."""

from __future__ import annotations

import random
from typing import Any

from simulation_world import THEIRS, Budget, Pod, World

JOBS = ("upgrade", "upgrade", "upgrade", "patch", "patch", "replace", "remove_node", "bootstrap", "remediate")
NEWEST_PATCH = {minor: f"1.{minor}.{40 - minor}" for minor in range(29, 37)}
_FOR_THE_ILL = ("remediate", "remove_node")
_FAULTS = ("restart", "reboot", "rejoin", "fence", "fence", "never")
_AMOUNTS: tuple[int | str, ...] = (1, 1, 2, 3, 5, "10%", "34%", "50%", "100%")
_PACES = ((1, 0), (0, 1), (2, 0), (2, 2), ("50%", "25%"), (0, "10%"), ("100%", 0))


def healthy(dice: random.Random) -> World:
    """Its pools are still empty, since only the product can name their machines."""
    world = World(dice, dice.choice(JOBS))
    pools: list[str | None] = dice.choice([[None], ["a"], ["a", "b"], [None, "a", "b"]])
    zones = dice.choice([[], ["x", "y"], ["x", "y", "z"]])
    for number in range(dice.choice([1, 3, 3, 5])):
        world.add(f"cp{number + 1}", server=True)
    servers = list(world.machines)
    for number in range(dice.randint(0, 14)):
        world.add(f"w{number + 1}", server=False, pool=dice.choice(pools), zone=dice.choice(zones) if zones else None)
    by_pool = {pool or "": dice.choice(_AMOUNTS) for pool in pools if dice.random() < 0.8}
    world.settings = {
        "versions": {f"1.{minor}": version for minor, version in NEWEST_PATCH.items()},
        "api_endpoint": "api.example:6443",
        "max_unavailable": by_pool if by_pool and dice.random() < 0.3 else dice.choice(_AMOUNTS),
        "bypass_budgets": dice.random() < 0.1,
        "max_unhealthy": dice.choice(["40%", "100%", "100%", 2]),
        "max_repairs": dice.randint(1, 3),
        "remediate_control_plane": dice.random() < 0.8,
        "fence": dice.choice([None, "fence.yml", "fence.yml"]),
        "repair_ladder": dice.choice([None, "reboot,fence,replace", "evidence,restart,reboot,fence,rejoin,replace"]),
    }
    version = f"1.{dice.randint(29, 34)}.{dice.randint(1, 4)}"
    if world.job == "replace" or dice.random() < 0.3:
        world.pools.append(_pool("web", dice.randint(1, 6), dice.choice(_PACES), zones=zones))
    if world.job == "bootstrap" and dice.random() < 0.4:
        world.settings["version"] = version
        return world
    for machine in world.machines.values():
        machine.join(version)
    world.stored, world.proxy, world.voters = version, version, set(servers)
    if world.pools and dice.random() < 0.4:
        world.pools.append(_pool("core", len(servers), (1, 0), role="control_plane", adopt=servers))
        for name in servers:
            world.machines[name].owned, world.machines[name].pool = True, "core"
    return world


def _pool(name: str, size: int, pace: Any, **more: Any) -> dict[str, Any]:
    return {"name": name, "size": size, "provider": "model", "max_surge": pace[0], "max_unavailable": pace[1], **more}


def wear(world: World) -> None:
    """Gives a running cluster its past: old kubelets, workloads, cordons and faults."""
    dice, minor = world.dice, int(world.stored.split(".")[1])
    workers = [each for each in world.nodes if not each.server]
    for machine in world.nodes if dice.random() < 0.5 else ():
        if dice.random() < 0.4:
            old = f"1.{max(29, minor - dice.randint(0, 1 if machine.server else 3))}.0"
            machine.kubelet = machine.installed = old
            machine.migrated = machine.migrated if machine.server else dice.choice([old, world.stored])
    for number in range(dice.randint(0, 3) if workers else 0):
        pods = [Pod(dice.choice(workers).name) for _pod in range(dice.randint(2, 8))]
        specs: list[dict[str, int | str]] = [{"maxUnavailable": each} for each in (1, 1, 2, "25%", "50%")]
        specs += [{"minAvailable": each} for each in (1, len(pods) - 1, "50%", dice.randint(1, len(pods)))]
        world.budgets.append(Budget(f"app{number}", dice.choice(specs), pods))
    for machine in workers if dice.random() < 0.3 else ():
        machine.cordon = THEIRS * (dice.random() < 0.2)
    for machine in world.nodes:
        machine.update, machine.drifted = "due" * (dice.random() < 0.8), dice.random() < 0.1
    for _fault in range(dice.randint(1, 4) if world.job == "remediate" or dice.random() < 0.3 else 0):
        break_one(world, server=False)
    # These two jobs are for a control plane that is ill. The others mostly refuse one.
    for _fault in range(dice.randint(1, 3) * (dice.random() < (0.6 if world.job in _FOR_THE_ILL else 0.1))):
        break_one(world, server=True)


def break_one(world: World, server: bool) -> None:
    """Never the quorum, since only `restore` works without it."""
    if well := [each for each in world.nodes if each.server == server and each.ready]:
        machine = world.dice.choice(well)
        machine.fault = world.dice.choice(_FAULTS)
        machine.fault *= world.has_api


def ask(world: World) -> None:
    """What the user wants of the job."""
    dice, minor = world.dice, int(world.stored.split(".")[1])
    if world.job == "upgrade":
        world.settings["version"] = NEWEST_PATCH[min(36, minor + dice.choice([0, 1, 1, 2, 3, 4, 5]))]
    elif world.job == "rotate":
        world.settings["rotate"] = "encryption_key,service_account_key,ca"
    elif world.job == "remove_node":
        first = min(world.voters)
        names = [each.name for each in world.nodes if not each.owned and (each.name != first or len(world.voters) > 1)]
        names = [name for name in names if name in world.voters] if dice.random() < 0.4 else names
        named = dice.sample(names, min(len(names), dice.randint(1, 3)))
        world.doomed = set(named) - {first} if world.voters <= set(named) else set(named)
        world.job = "remove_node" if world.doomed else "patch"
        world.settings["nodes"] = sorted(world.doomed) or None
    elif world.job == "replace":
        owned = [each.name for each in world.nodes if each.owned]
        if dice.random() < 0.3:
            world.settings["nodes"] = owned = dice.sample(owned, min(len(owned), dice.randint(1, 2)))
        else:
            for pool in world.pools:
                pool["options"] = {"image": "newer"}
        world.doomed = set(owned)
    elif world.job == "bootstrap":
        for pool in world.pools:
            pool["size"] = dice.choice([1, 3, 5]) if "role" in pool else dice.randint(0, 7)
        for number in range(dice.choice([0, 2]) if len(world.pools) < 2 else 0):
            world.add(f"cp{number + 6}", server=True)
        for number in range(dice.randint(0, 3)):
            world.add(f"w{number + 20}", server=False)
