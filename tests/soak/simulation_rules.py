"""The rules that no job may break. They are written from the docs, and import nothing of the product."""

from __future__ import annotations

from collections import Counter
from functools import cache

from simulation_world import THEIRS, Machine, World, scaled


class Breach(Exception):
    """Its message begins with the rule's name."""


def require(holds: object, rule: str, words: object) -> None:
    if not holds:
        raise Breach(f"{rule}: {words}")


@cache
def minor(version: str) -> int:
    return int(version.split(".")[1])


class Watcher:
    """Watches one run. It compares each state with the last, so a job is not blamed for what broke by itself."""

    def __init__(self, world: World, job: str) -> None:
        self.world, self.job, self.cordon = world, job, "upgrade" if job == "rollback" else job
        self.excused = {
            each.name
            for each in world.nodes
            if each.fault or not each.reachable or each.cordon not in ("", self.cordon)
        }
        self.enlisted = Counter(each.pool for each in world.nodes if each.exists and each.annotations)
        self._cut_off = set[str]()
        if job == "rotate":
            keys = world.follow_keys().nodes
            served = {own.serves for name, own in keys.items() if world.machines[name].server}
            missed = (name for name, own in keys.items() if not served <= {*own.trusts} & {*own.pod_trusts})
            self._cut_off = {*missed, *(each.name for each in world.nodes if not each.ready)}
        # Batches follow where the pods were when the plan was made.
        self.planned = [
            (budget.name, max(1, world.allowed(budget)), Counter(pod.node for pod in budget.pods))
            for budget in world.budgets
        ]
        self.remember()

    def remember(self) -> None:
        world = self.world
        self.state = self._state()
        self.had_quorum, self.voters, self.had_api = world.has_quorum, len(world.voters), world.has_api
        self.ready = {each.name for each in world.nodes if each.ready}
        self.serving = {each.name for each in world.nodes if each.serving}
        self.versions = {each.name: (each.apiserver, each.kubelet, each.installed) for each in world.nodes}
        self.existing = {each.name for each in world.machines.values() if each.exists}
        self.joined = {each.name for each in world.machines.values() if each.exists and each.joined}
        self.working = {name for name in self.joined if not world.machines[name].fault}
        self.foreign = [dict(vars(each)) for each in world.machines.values() if each.foreign]

    def _state(self) -> list[object]:
        machines = (tuple(vars(each).values()) for each in self.world.machines.values())
        return [set(self.world.voters), self.world.proxy, *machines]

    def look(self) -> None:
        if self.job == "rotate":
            self._keys()
        if self._state() == self.state:
            return
        self._quorum()
        self._skew()
        self._pods()
        self._sizes()
        self._erasures()
        for name in self.serving:
            if not (machine := self.world.machines[name]).serving and not machine.server:
                self._unavailable(machine)
        self.remember()

    def _keys(self) -> None:
        keys = self.world.follow_keys()
        servers = [name for name in keys.nodes if self.world.machines[name].server]
        for breach in keys.breaches(servers, self._cut_off):
            require(False, "keys", breach)

    def _quorum(self) -> None:
        world = self.world
        # One or two members cannot spare any, so there a restart is allowed, but not a loss for good.
        members = [world.machines[name] for name in world.voters]
        returning = members and all(each.stopped or world.runs_api(each.name) for each in members)
        if self.voters > 2 or not returning:
            require(world.has_quorum or not self.had_quorum, "quorum", f"lost among {sorted(world.voters)}")
            require(world.has_api or not self.had_api, "quorum", "no API server is left")

    def _skew(self) -> None:
        world = self.world
        servers = [minor(each.apiserver) for each in world.nodes if each.apiserver]
        if not servers:
            return
        oldest, newest = min(servers), max(servers)
        require(newest - oldest <= 1, "skew", f"API servers run 1.{oldest} and 1.{newest}")
        require(not world.proxy or newest - 3 <= minor(world.proxy) <= oldest, "skew", f"kube-proxy is {world.proxy}")
        for each in world.nodes:
            require(newest - 3 <= minor(each.kubelet) <= oldest, "skew", f"{each.name}'s kubelet is {each.kubelet}")
            if each.apiserver:
                lag = minor(each.apiserver) - minor(each.controllers)
                require(lag in (0, 1), "skew", f"{each.name}'s controllers are {each.controllers}")
            apiserver, kubelet, installed = self.versions.get(each.name, ("", "", ""))
            if apiserver and each.apiserver:
                require(minor(each.apiserver) - minor(apiserver) in (0, 1), "skew", f"{each.name} left {apiserver}")
            if kubelet and each.kubelet != kubelet:
                require(minor(each.kubelet) >= minor(kubelet), "skew", f"{each.name}'s kubelet went back")
                allowed = self.job in ("upgrade", "rollback") or each.kubelet == installed
                require(allowed, "skew", f"{self.job} changed {each.name}'s version")

    def _pods(self) -> None:
        for budget in self.world.budgets:
            for pod in budget.pods:
                lost = pod.node in self.ready and not self.world.machines[pod.node].ready
                require(not lost, "budget", f"{pod.node} was stopped under a pod of {budget.name}")

    def drain(self, names: list[str], bypass: bool) -> None:
        require(not bypass or self.world.settings["bypass_budgets"], "budget", "bypassed without consent")
        for name, allowed, placed in self.planned if not self.world.machines[names[0]].owned else ():
            counts = [placed[node] for node in names if placed[node]]
            require(len(counts) < 2 or sum(counts) <= allowed, "budget", f"{names} hold too many pods of {name}")

    def _unavailable(self, taken: Machine) -> None:
        world = self.world
        peers = [each for each in world.nodes if each.pool == taken.pool and not each.server]
        if self.job == "remediate":
            require(False, "max_unavailable", f"remediate took the healthy {taken.name} out of service")
        elif taken.owned and self.job != "rotate":
            [pool] = (each for each in world.pools if each["name"] == taken.pool)
            surge = scaled(pool["max_surge"], pool["size"], up=True)
            floor = pool["size"] - (scaled(pool["max_unavailable"], pool["size"]) or int(not surge))
            serving = sum(each.serving for each in peers)
            require(serving >= floor, "max_unavailable", f"{taken.pool} has {serving} in service, not {floor}")
        elif self.job != "remove_node":
            given = world.settings["max_unavailable"]
            limit = max(1, scaled(given.get(taken.pool or "", 1) if isinstance(given, dict) else given, len(peers)))
            out = {each.name for each in peers if not each.serving}
            # Where others have used the allowance up, the pool goes one node at a time.
            require(len(out) <= limit or len(out - self.excused) == 1, "max_unavailable", f"{sorted(out)}, of {limit}")

    def _erasures(self) -> None:
        world = self.world
        foreign = [vars(each) for each in world.machines.values() if each.foreign]
        require(foreign == self.foreign, "erase", "another cluster's node was changed")
        for machine in (world.machines[name] for name in sorted(self.joined)):
            if not machine.joined:
                # A repair joins it again.
                named = machine.name in world.doomed or (self.job == "remediate" and machine.name not in self.serving)
                require(named, "erase", f"nobody named {machine.name}")
            elif not machine.exists and not machine.kubelet and machine.name in self.working:
                [pool] = (each for each in world.pools if each["name"] == machine.pool)
                left = sum(each.exists and each.pool == machine.pool for each in world.machines.values())
                least = pool["size"] - max(1, scaled(pool["max_unavailable"], pool["size"]))
                require(left >= least, "erase", f"{machine.name} ran, and has no successor")

    def _sizes(self) -> None:
        for pool in self.world.pools:
            own = {each.name for each in self.world.machines.values() if each.exists and each.pool == pool["name"]}
            # A repair may always add one, and a control plane is founded all at once.
            most = pool["size"] + max(scaled(pool["max_surge"], pool["size"], up=True), self.job == "remediate")
            require(own <= self.existing or len(own) <= most, "max_surge", f"{pool['name']} has {len(own)} machines")
            # No later repair would know that it is short. A control plane's dead member has to go first.
            if self.job == "remediate" and "role" not in pool:
                least = min(pool["size"], self.enlisted[pool["name"]])
                require(len(own) >= least, "size", f"a repair has left {pool['name']} short")


def check_leftovers(world: World) -> None:
    require(not world.locked, "leftover", "the lock")
    require(not world.token and not world.with_tokens, "leftover", "a token")
    require(not world.learners, "leftover", "an etcd learner")
    for each in world.machines.values():
        require(each.cordon in ("", THEIRS), "leftover", f"{each.cordon}'s cordon on {each.name}")
        require(each.exists or not each.kubelet, "leftover", f"the Node {each.name}")
        require(each.name not in world.voters or (each.exists and each.kubelet), "leftover", f"member {each.name}")
        require(not (each.owned and each.exists) or each.kubelet, "leftover", f"the machine {each.name}")
    for pool in world.pools:
        count = sum(each.exists and each.pool == pool["name"] for each in world.machines.values())
        require(count == pool["size"], "leftover", f"{pool['name']} has {count} machines, not {pool['size']}")


def check_goal(world: World) -> None:
    """A planner that did nothing would keep every other rule."""
    left = world.doomed & {each.name for each in world.nodes}
    require(not left, "goal", f"{sorted(left)} is still there")
    for each in world.machines.values():
        if world.job == "upgrade" and each.kubelet:
            versions = {each.kubelet, each.apiserver, each.controllers, each.tried, world.stored, world.proxy} - {""}
            require(versions == {world.settings["version"]}, "goal", f"{each.name} is left with {sorted(versions)}")
        if world.job == "patch" and each.kubelet and not each.owned:
            require(not each.update, "goal", f"{each.name}'s update is {each.update}")
        if world.job == "rotate" and (own := world.follow_keys().nodes.get(each.name)):
            [newest] = world.keys.stored_with
            held = {*own.trusts, own.kubelet, own.pod_token}
            require(newest and held == {newest} and not own.rotation, "goal", f"{each.name} is left with {own}")
        if world.job == "bootstrap" and each.exists:
            require(each.kubelet and each.joined, "goal", f"{each.name} has not joined")


def check_taken_back(world: World, version: str, kubelets: dict[str, str]) -> None:
    """The control plane has its `version` again, and so has each kubelet that only went up by a patch."""
    for each in world.nodes:
        versions = {each.apiserver, each.controllers, each.tried, world.stored, world.proxy} - {""}
        require(versions == {version}, "goal", f"rollback left {each.name} with {sorted(versions)}")
        if not each.owned and minor(before := kubelets.get(each.name, "1.0")) == minor(version):
            require(each.kubelet == before and each.cordon != "upgrade", "goal", f"rollback left {each}")
