"""Runs the real planners on generated clusters with operators' mistakes, kills each run at random, and checks the
rules in every state.

    python tests/soak/simulate.py --clusters 10000 --seed 1

Cluster number N has the seed `--seed` + N, so `--clusters 1 --seed S --verbose` shows one again.
"""

from __future__ import annotations

import argparse
import copy
import itertools
import random
import sys
import time
import traceback
from collections import Counter
from datetime import timedelta

import simulation_clusters as clusters
from simulation_mistakes import MISTAKES, hand_edit, put_right
from simulation_rules import Breach, check_goal, check_leftovers, check_taken_back, minor, require
from simulation_run import Run
from simulation_steps import join_by_itself
from simulation_world import THEIRS


class Life:
    """One cluster, from its first run until its job is done."""

    def __init__(self, seed: int, counts: Counter[str]) -> None:
        self.dice, self.counts = random.Random(seed), counts
        self.world = clusters.healthy(self.dice)
        self.log: list[str] = []
        # Not by the dice, so that every other seed keeps its story.
        if self.world.stored and seed % 8 == 5:
            self.world.job = "rotate"
        self._way_back = {0: "trial", 4: "patch"}.get(seed % 8) if self.world.job == "upgrade" else None
        self._blunders, self._erred = random.Random(-seed), False

    def live(self) -> None:
        world, dice = self.world, self.dice
        if world.stored:
            if world.pools:
                require(not self._run("bootstrap").complaints, "goal", "the pools did not grow")
            clusters.wear(world)
            clusters.ask(world)
            if self._way_back:
                self._go_up_and_back()
            if self._blunders.random() < 0.3:
                (mistake := self._blunders.choice(MISTAKES))(world, self._blunders)
                self.counts[f"mistakes: {mistake.__name__}"] += 1
                self.log.append(f"Mistake: {mistake.__name__} {world.answers_for} {world.unlisted}")
                self._erred = mistake is not hand_edit
        world.unlucky, others = True, []
        self.counts[f"clusters for {world.job}"] += 1
        self.log += [f"{world.settings} {world.pools} {world.budgets}", *map(str, world.machines.values())]
        for _kill in range(dice.choice([1, 1, 2, 3])):
            self._kill()
            self._pass_time()
            # A scheduled job may come before the user's rerun.
            if world.stored and dice.random() < 0.15:
                others.append(dice.choice(["patch", "remediate"]))
                self._run(others[-1])
        # Nodes that `remediate` leaves alone are only a warning. An upgrade is for the whole cluster, whatever the
        # inventory says, but the other jobs need not notice a mistake that is beside their work.
        complaints = self._run(world.job).complaints
        if not complaints and world.job == "upgrade":
            check_goal(world)
        if complaints or others or world.job == "remediate" or self._erred:
            self.counts["clusters mended, and run once more"] += 1
            self._mend()
            # The first may be refused until the others have cleared up.
            for job in (world.job, *others):
                self._run(job)
            last = self._run(world.job)
            require(not last.complaints, "goal", f"a mended cluster is stuck: {last.complaints}")
            if any("bootstrap scales it down" in each for each in last.warnings):
                self.counts["pools scaled down, as remediate advised"] += 1
                self._run("bootstrap")
        check_leftovers(world)
        check_goal(world)

    def _go_up_and_back(self) -> None:
        """A trial or a patch upgrade, killed or not, and its rollback. The upgrade that follows soaks if it can."""
        world, dice, asked = self.world, self.dice, dict(self.world.settings)
        version, kubelets = world.stored, {each.name: each.kubelet for each in world.nodes}
        world.settings["trial"] = self._way_back == "trial"
        world.settings["version"] = clusters.NEWEST_PATCH[minor(version) + world.settings["trial"]]
        if dice.random() < 0.6:
            self._kill()
        else:
            self._run("upgrade")
        self._pass_time()
        if world.last_upgrade:
            self.counts[f"rollbacks of a {self._way_back}"] += 1
            world.job = "rollback"
            if world.settings["trial"] and dice.random() < 0.3:
                for machine in (each for each in world.nodes if each.tried and each.reachable):
                    machine.stopped = "kube-apiserver"
            for _kill in range(dice.choice([0, 1, 2])):
                self._kill()
                self._pass_time()
            if self._run("rollback").complaints:
                self._mend()
                if "half replaced" in "".join(self._run("rollback").complaints):
                    self._run("upgrade")
                require(not (left := self._run("rollback").complaints), "goal", f"rollback is stuck: {left}")
            check_taken_back(world, version, kubelets)
        world.job, world.settings = "upgrade", {**asked, "trial_soak": 60 * (minor(version) >= 32)}

    def _run(self, job: str, moments: int | None = None) -> Run:
        self.log.append(f"{job}:")
        run = Run(self.world, job, self.log)
        self.counts["states checked"] += sum(1 for _moment in itertools.islice(run.moments(), moments))
        self.counts.update({"runs": 1, "steps": run.steps, "runs refused or stopped": bool(run.complaints)})
        self.log += [f"  ! {each}" for each in run.complaints]
        return run

    def _kill(self) -> None:
        """A rehearsal on a copy tells how long the run is, so that every moment is as likely."""
        start = len(self.log)
        self.log.append(f"{self.world.job}, to its end:")
        length = sum(1 for _moment in Run(copy.deepcopy(self.world), self.world.job, self.log).moments())
        del self.log[start:]
        if length:
            run = self._run(self.world.job, self.dice.randint(1, length))
            self.counts.update({"kills": 1, "kills within a step": run.within_step})
            self.log.append("  Killed.")

    def _pass_time(self) -> None:
        world, dice = self.world, self.dice
        world.now += timedelta(seconds=dice.choice([5, 300, 7200]))
        for machine in world.machines.values():
            if dice.random() < 0.6 or not world.has_api:
                machine.come_up()
                join_by_itself(world, machine)
        if dice.random() < 0.5:
            world.start_pods()
        if dice.random() < 0.1:
            clusters.break_one(world, dice.random() < 0.3)

    def _mend(self) -> None:
        """What a refusal asks of the user. It never touches what a job of ours has left."""
        world = self.world
        world.unlucky = False
        self.log.append("Mended.")
        put_right(world)
        for machine in world.machines.values():
            machine.come_up()
            machine.fault, machine.cordon = "", "" if machine.cordon == THEIRS else machine.cordon
        world.budgets = []


def simulate(count: int, seed: int, verbose: bool = False) -> tuple[Counter[str], dict[int, str]]:
    """The counts, and each breach by its seed."""
    counts: Counter[str] = Counter()
    breaches = {}
    for own in range(seed, seed + count):
        life = Life(own, counts)
        try:
            life.live()
        except Breach as breach:
            breaches[own] = f"{breach} ({life.world.job})"
        except Exception:
            breaches[own] = f"crash: {traceback.format_exc()}"
        if verbose:
            print(*life.log, sep="\n")
    return counts, breaches


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clusters", type=int, default=10000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="print each cluster, and every step")
    arguments, start = parser.parse_args(), time.monotonic()
    if arguments.clusters < 1:
        parser.error("--clusters must be at least 1")
    counts, breaches = simulate(arguments.clusters, arguments.seed, arguments.verbose)
    for name, count in sorted(counts.items()):
        print(f"{count:>10,} {name}")
    for seed, words in breaches.items():
        print(f"--clusters 1 --seed {seed} --verbose: {words}")
    print(f"{len(breaches)} breaches in {arguments.clusters:,} clusters, in {time.monotonic() - start:.0f} s.")
    return int(bool(breaches))


if __name__ == "__main__":
    sys.exit(main())
