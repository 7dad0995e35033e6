"""Private to slipway.kube. Brings the control plane's pool to its size and version, one change in each round."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._base.wording import listing, with_verb
from ..._kube import membership
from ..._model.host import Host
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.steps.base import Step
from ..._model.steps.hosts import AwaitSsh
from ..._model.steps.machines import MarkJoined
from ..._model.steps.node_actions import Install
from ..._nodespec import first_boot
from ..._rollout import sequence, steps
from ..._rollout.pool_machines import Machine
from ..bootstrap.planner import plan_bootstrap
from ..remove_node import removal_of
from .pool_round import PoolPlanner, deletion


class ServerPlanner(PoolPlanner):
    def plan_round(self, with_hosts: bool = False) -> Plan:
        """`with_hosts` lets the inventory's hosts join too, since they may have had no cluster to join before."""
        self._hosts = {host.node_name: host for host in self.situation.control_planes}
        if self.asked.failed:
            self._discard()
            return self.conclude(again=False)
        if lost := sorted(set(self.asked.created) - {*self.pool.listed, *self.asked.deleted}):
            self.plan.refuse(
                "PoolMismatch", f"The provider does not list {listing(lost)}, which it was told to create."
            )
        others = self._hosts.keys() - {each.name for each in self.census.machines}
        if not self.size and not others:
            self.plan.refuse(
                "InvalidVariable", f"Pool {self.pool.name} is the whole control plane, so its size cannot be 0."
            )
        self.adopt()
        # etcd takes no new member beside a dead one.
        forced = [each for each, _reason in self.going.values() if self._is_down(each) and self.compulsion(each)]
        if forced:
            self._retire(forced[0])
        elif self.new:
            self._finish(with_hosts)
        elif self.going and len(self.going) + len(self.staying) > self.size:
            self._retire(next(iter(self.going.values()))[0])
        elif len(self.staying) < self.size:
            self._add()
        else:
            return self.conclude(again=False)
        return self.conclude(again=True)

    def _is_down(self, machine: Machine) -> bool:
        return machine.name not in self._hosts or bool(membership.unhealthy_components(self._hosts[machine.name]))

    def _add(self) -> None:
        members = membership.members_of(self.situation)
        if members and not self.situation.live:
            self.plan.problems.append(membership.no_api(self.situation))
        if not self.situation.live and not self.situation.settings.version:
            self.plan.refuse(
                "MissingVariable", 'slipway_version is not set. Set it to the version to install, such as "1.34".'
            )
        if ailing := membership.ailing(members):
            self.plan.refuse(
                "QuorumAtRisk",
                f"etcd may not grow while {with_verb(ailing, 'is')} unhealthy. "
                "Repair each, or replace it with slipway_nodes.",
            )
        self.plan.problems += coded("QuorumAtRisk", filter(None, [membership.stray_etcd_members(members)]))
        self.plan.steps += self.checkpoint(f"a machine of pool {self.pool.name}", [])
        self.plan.steps += [steps.check_lock("a new control-plane machine")] if self.situation.live else []
        self.plan.steps.append(self.create(self.newcomers(1 if self.situation.live else self.size), join_alone=False))

    def _finish(self, with_hosts: bool) -> None:
        silent = [self._hosts[each.name] for each in self.new if not self._hosts[each.name].facts]
        self.plan.problems += coded(
            "HostUnreachable", [f"{each.name}: {each.error}" for each in silent if each.name in self.asked.awaited]
        )
        self.asked.awaited += [each.name for each in (silent or self.new)]
        if silent:
            timeout = self.pool.spec["join_timeout"]
            self.plan.steps += [AwaitSsh(f"Wait for {h.name}", h.name, timeout=timeout) for h in silent]
            return
        names = {each.name for each in self.new}

        def joins(host: Host) -> bool:
            if host.node_name in names:
                return not membership.is_member(host, self.situation)
            return with_hosts and host.selected and not self.situation.node(host) and not host.may_have_joined

        # A running cluster's version outranks the inventory's.
        settings = replace(self.situation.settings, version=None) if self.situation.live else self.situation.settings
        hosts = [replace(host, selected=joins(host)) for host in self.situation.hosts]
        joining = plan_bootstrap(replace(self.situation, hosts=hosts, entry=Host("", settings)))
        self.plan.problems += coded("PoolUnsettled", [*joining.problems, *joining.shortfalls])
        self.plan.host_locks = joining.host_locks
        self.plan.steps += [
            Install(f"Install {host.name}", host.name, **first_boot.installation(host, joining.work[host.name]))
            for host in hosts
            if host.name in joining.work
        ]
        new = [self._hosts[name] for name in sorted(names)]
        self.plan.steps += [
            *joining.steps,
            *(steps.await_control_plane(host, f"Check that {host.name} serves") for host in new),
            steps.await_nodes(new, "Check that the new machines are Ready"),
            MarkJoined("Record that they have joined", marks=self.marks(self.new)),
        ]

    def _retire(self, machine: Machine) -> None:
        self.plan.steps += [*self.condemn([machine], [], 0), *self._removal([machine])]
        if self.asked.aim != "repair":
            self.plan.steps += [
                sequence.settle(self.pool.settings),
                *sequence.after_batch(self.pool.settings, [machine.name]),
            ]

    def _removal(self, machines: Sequence[Machine]) -> Sequence[Step]:
        def dispose(host: Host) -> Iterator[Step]:
            return self.delete([each for each in machines if each.name == host.node_name])

        names = [each.name for each in machines]
        removal = removal_of(replace(self.situation, limited=False), self.live, names, dispose)
        self.plan.problems += removal.problems
        self.plan.leaving += removal.leaving
        return removal.steps

    def _discard(self) -> None:
        """One whose control plane works stays, and so does one that may hold a cluster."""
        useless = []
        for each in self.unjoined():
            host = self._hosts[each.name]
            works = host.components and not self._is_down(each)
            # A silent founder that this run did not create may be another cluster's, of the same name.
            known = host.facts or each.name in self.asked.created or not each.is_founder
            if known and not works and (self.situation.live or not host.facts.ca):
                useless.append(each)
        if self.situation.live and useless:
            self.plan.steps += self._removal(useless)
        elif useless := [each for each in useless if each.is_founder]:
            self.plan.summary.append(f"Deleted {listing(each.name for each in useless)}.")
            self.plan.steps.append(deletion(self.pool, useless))
