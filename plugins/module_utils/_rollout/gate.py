"""Private to slipway.kube. The safety gate. No plan runs, even under --check, unless `admit` has passed it.

Each step needs what its effect needs, whichever job made it:

- To change a node, it must be in the run's scope.
- To disturb one: also a proved cluster, a checkpoint that heeds a pause, a drain, and etcd's quorum without it.
- To erase one: also proof of who it is, that it was named, consent for what goes with it, and a bound on how many.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .._base.wording import by_message, listing, with_verb
from .._kube import identity, membership
from .._model.cluster import Cluster
from .._model.facts import Identity
from .._model.host import Host
from .._model.job import Job
from .._model.node_objects import is_ready
from .._model.plan import Plan
from .._model.refusals import Refusal, coded, refusal
from .._model.situation import Situation
from .._model.steps.api import Checkpoint, DeleteNodes, Drain, Uncordon
from .._model.steps.base import Effect, Step
from .._model.steps.hosts import AwaitControlPlane, RepairHosts, Reset
from .._model.steps.machines import DeleteMachines, MarkLeaving, OwnerStep
from .._model.steps.node_actions import LoadCertificates, StartRestored, StopControlPlane
from . import leaving
from .pool_machines import Census

# These drain, or have been drained for, by themselves. A repair decides again before each of its steps.
_OWN_DRAIN = (MarkLeaving, Drain, RepairHosts, StopControlPlane)


def admit(job: Job, situation: Situation, make_plan: Callable[[], Plan]) -> Plan:
    """The plan, with the gate's refusals. Nothing is planned for hosts that are not one cluster."""
    # A description reports them, and a restore holds the hosts against its backup's CA.
    if not (job.describes or job.restores) and (strangers := membership.strangers(situation, job.erases == "selected")):
        return Plan(problems=coded("ForeignCluster", strangers))
    plan = make_plan()
    plan.problems = list(dict.fromkeys([*plan.problems, *refusals(job, situation, plan)]))
    return plan


def refusals(job: Job, situation: Situation, plan: Plan) -> list[Refusal]:
    walk = _Walk(job, situation, plan)
    taken = (each for step in plan.steps for each in (step, *step.parts))
    faults = [f"{step.title}: {fault}" for step in taken for fault in walk.take(step)]
    faults += walk.take_work()
    found = [
        *coded("ForeignCluster", identity.unproved_cluster(situation) if walk.worst >= Effect.DISTURBS else ()),
        *coded("WrongHost", by_message((host.name, f"is {host.error}") for host in walk.displaced)),
        *coded("WrongHost", identity.unproved_hosts(situation, walk.erased)),
        *leaving.obstacles(situation, walk.leaving, walk.destroyed),
    ]
    # A plan that is refused may be unfinished.
    unsafe = [] if found or plan.problems else faults
    stopped = "slipway.kube has a fault, which the safety gate stopped. Report it."
    return found + [refusal("InternalFault", f"{stopped} {each}") for each in unsafe]


class _Walk:
    """Follows a plan's steps, and knows at each what those before it have made sure of."""

    def __init__(self, job: Job, situation: Situation, plan: Plan) -> None:
        self._job, self._situation, self._plan = job, situation, plan
        self._live = situation.live or Cluster({})
        self._hosts = {name: host for host in situation.hosts for name in (host.node_name, host.name)}
        self._censuses = {pool.name: Census(situation, pool) for pool in situation.pools}
        self._machines = {each.name: each for census in self._censuses.values() for each in census.machines}
        self._in_batch = False
        self._drained: set[str] = set()
        self._condemned: set[str] = set()
        self._checked: set[str] = set()
        self.worst = Effect.READS
        self.erased: list[Host] = []
        self.displaced: list[Host] = []
        # By Node name: those that are drained for good, and those whose disks go.
        self.leaving: list[str] = []
        self.destroyed: list[str] = []

    def take(self, step: Step) -> Iterator[str]:
        effect = step.effect
        hosts = [self._hosts[name] for name in step.targets if name in self._hosts]
        names = [self._hosts[name].node_name if name in self._hosts else name for name in step.targets]
        self.worst = max(self.worst, effect)
        if effect >= Effect.CHANGES:
            yield from self._scope(hosts)
        if effect is Effect.ERASES:
            yield from self._erasure(step, hosts, names)
        elif effect is Effect.DISTURBS:
            yield from self._sequence(step, names)
        if effect >= Effect.RESTARTS and not isinstance(step, (*_OWN_DRAIN, DeleteNodes, StartRestored)):
            yield from self._quorum(step, hosts)
        self._learn(step, names)

    def take_work(self) -> Iterator[str]:
        """What all hosts do at once, before the steps."""
        for name, work in self._plan.work.items():
            host = self._hosts[name]
            if work["mode"] != "lock":
                yield from self._scope([host])
            if work["mode"] == "install" and membership.is_member(host, self._situation) and not self._job.restores:
                yield f"{name} is a running node, and would be configured outside the sequence."
            if work["mode"] == "reset":
                self.worst = Effect.ERASES
                yield from self._reset(host, work["proof"])
                yield from [f"{name} would be erased beside others."] * (not self._plan.ends_cluster)

    def _learn(self, step: Step, names: list[str]) -> None:
        if isinstance(step, Checkpoint):
            self._in_batch = True
        elif isinstance(step, AwaitControlPlane):
            self._checked.update(names)
        elif isinstance(step, Drain):
            self._drained.update(names)
            self.leaving += names if step.leaving else []
        elif isinstance(step, Uncordon):
            self._in_batch = False
            self._drained.difference_update(names)
        elif isinstance(step, MarkLeaving):
            self._condemned.update(step.marks)

    def _scope(self, hosts: list[Host]) -> Iterator[str]:
        if outside := [host.name for host in hosts if not (host.selected or host.replaceable)]:
            yield f"{with_verb(outside, 'is')} not among this run's hosts."

    def _sequence(self, step: Step, names: list[str]) -> Iterator[str]:
        unjoined = bool(names) and all(self._is_unjoined(name) for name in names)
        if not (self._in_batch or self._job.urgent or unjoined):
            yield "no checkpoint heeds a pause before it."
        if not isinstance(step, _OWN_DRAIN):
            yield from self._undrained(names)

    def _undrained(self, names: list[str]) -> Iterator[str]:
        if full := [name for name in names if name in self._live.nodes and name not in self._drained]:
            yield f"{with_verb(full, 'has')} not been drained."

    def _quorum(self, step: Step, hosts: list[Host]) -> Iterator[str]:
        """A member that serves nobody takes nothing away."""
        urgent = isinstance(step, LoadCertificates) and step.urgent
        for host in hosts:
            if not host.components or membership.unhealthy_components(host) or self._plan.ends_cluster:
                continue
            serving = (each for each in self._situation.control_planes if each.components and each is not host)
            staying = (each for each in serving if each.name not in self._plan.leaving)
            needed = {each.node_name for each in staying if not membership.unhealthy_components(each)}
            if (unchecked := sorted(needed - self._checked)) and not urgent:
                yield f"{with_verb(unchecked, 'has')} not shown that etcd has a quorum without {host.name}."
            self._checked.discard(host.node_name)

    def _erasure(self, step: Step, hosts: list[Host], names: list[str]) -> Iterator[str]:
        self.displaced += [host for host in hosts if host.displaced_by and host not in self.displaced]
        if isinstance(step, Reset):
            yield from self._reset(hosts[0], step.proof)
        elif isinstance(step, DeleteMachines):
            yield from self._deletion(step.pool["name"], names)
        elif isinstance(step, StartRestored):
            yield from membership.unconfirmed(self._situation, "It erases etcd's data.")
        elif isinstance(step, OwnerStep):
            self.destroyed += step.destroys
            yield from ["no checkpoint heeds a pause before it."] * (not self._in_batch)

    def _reset(self, host: Host, proof: Identity) -> Iterator[str]:
        self.erased.append(host)
        named = not {host.name, host.node_name}.isdisjoint(self._situation.settings.nodes or ())
        if self._job.erases == "selected":
            yield from membership.unconfirmed(self._situation, f"It erases {host.name}.")
        elif not (self._job.erases == "named" and named):
            yield f"nobody has named {host.name}."
        if proof != identity.proof(self._situation, host):
            yield f"{host.name} would not have to prove who it is."
        if not self._plan.ends_cluster:
            self.destroyed.append(host.node_name)
            yield from self._undrained([host.node_name])

    def _deletion(self, pool_name: str, names: list[str]) -> Iterator[str]:
        census = self._censuses[pool_name]
        pool = census.pool
        if foreign := [name for name in names if not (pool.selected and census.may_have(name))]:
            yield f"{listing(foreign)} is no machine of this run's pool {pool.name}."
        if self._plan.ends_cluster:
            yield from membership.unconfirmed(self._situation, "It deletes machines.")
            return
        joined = [name for name in names if not self._is_unjoined(name)]
        self.destroyed += joined
        if unnamed := [name for name in joined if name not in self._condemned]:
            yield f"nothing has checked that the pool can do without {listing(unnamed)}."
        if len(joined) > (most := pool.most_deletions(self._job.repairs)):
            yield f"it deletes {len(joined)} machines at once, and the limit is {most}."
        yield from self._undrained([name for name in joined if is_ready(self._live.nodes.get(name))])

    def _is_unjoined(self, name: str) -> bool:
        """A machine that has never been seen to work. One whose Node is merely gone may be running."""
        machine = self._machines.get(name)
        return bool(machine and machine.is_new and (not machine.is_lost or name in self._plan.unjoined))
