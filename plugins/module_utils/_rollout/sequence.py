"""Private to slipway.kube. The one way to disturb a batch of nodes: check, cordon, drain, act, verify, uncordon."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._base.wording import listing
from .._model.cluster import Cluster
from .._model.host import Host
from .._model.node_objects import cordoned_by, cordons_as, is_cordoned, is_ready, record_on
from .._model.owners import RECORD as MACHINE
from .._model.plan import Plan
from .._model.settings import Settings
from .._model.situation import Situation
from .._model.steps.api import AwaitGates, AwaitWorkloads, Checkpoint, OweHook, RememberRoute
from .._model.steps.base import Step
from .._model.steps.hosts import BatchHook, NodeHook
from . import steps

OVER = RememberRoute("Record that the drains are over", route=[])


class Batch(NamedTuple):
    """`nodes` are the Nodes that it begins with, and `changed` is what slipway_after_batch is told, if it is to run."""

    title: str
    settings: Settings
    nodes: Sequence[str]
    steps: Sequence[Step]
    changed: Sequence[str]
    pausable: bool = True


def disturb(
    hosts: Sequence[Host],
    drained: Sequence[Host],
    acts: Iterable[Step],
    title: str,
    control_planes: Sequence[Host],
    proven: bool = False,
) -> Batch:
    """`acts` end with their own proof. On the control plane, any of them counts as an outage of that member.

    They are `proven` if another member has been through them.
    """
    around = list(_around(hosts, drained, acts, title, control_planes, proven))
    return Batch(title, hosts[0].settings, [host.node_name for host in hosts], around, [host.name for host in hosts])


def hand_over(settings: Settings, title: str, nodes: Sequence[str], acts: Iterable[Step]) -> Batch:
    """For nodes that their own controller drains and replaces."""
    return Batch(title, settings, nodes, [*owe_after_batch(settings, nodes), *acts], nodes)


def _around(
    hosts: Sequence[Host],
    drained: Sequence[Host],
    acts: Iterable[Step],
    title: str,
    control_planes: Sequence[Host],
    proven: bool,
) -> Iterator[Step]:
    settings, members = hosts[0].settings, [host for host in hosts if host.control_plane]
    yield from _before_nodes(drained)
    yield from (step for host in members for step in steps.check_quorum_without(host, control_planes, title))
    if drained:
        yield steps.drain(
            drained, f"Drain {title if len(drained) == len(hosts) else listing(host.name for host in drained)}"
        )
        # Again, since a drain may take minutes.
        yield from (
            step
            for host in members
            for step in steps.check_quorum_without(host, control_planes, f"the change on {host.name}")
        )
    elif not members:
        yield steps.check_lock(title)
    yield from owe_after_batch(settings, [host.name for host in hosts])
    yield from acts
    for host in members:
        yield steps.await_control_plane(
            host, f"Verify {host.name}'s control plane", new_kubelet=True, probes_suffice=proven
        )
    yield from _after_nodes(drained)
    if drained:
        yield from (steps.uncordon(drained), settle(settings))


def checkpoint(settings: Settings, title: str, names: Sequence[str]) -> Step:
    windows = settings.maintenance_windows
    return Checkpoint(f"Begin {title}", batch=title, names=list(names), windows=windows)


def _owe(hook: str, names: Sequence[str], owed: bool) -> list[Step]:
    title = f"Record that slipway_{hook} {'is due' if owed else 'has run'}"
    return [OweHook(title, hook=hook, batch=list(names), owed=owed)] if names else []


def _before_nodes(hosts: Sequence[Host]) -> Iterator[Step]:
    """A failed drain or a rollback uncordons the node, and leaves no other sign that it waits for its second hook."""
    yield from _owe("after_node", _with_both_hooks(hosts), owed=True)
    yield from (step for host in hosts for step in _hook(host, "before_node", host.settings.before_node))


def _after_nodes(hosts: Sequence[Host]) -> Iterator[Step]:
    yield from (step for host in hosts for step in _hook(host, "after_node", host.settings.after_node))
    yield from _owe("after_node", _with_both_hooks(hosts), owed=False)


def _with_both_hooks(hosts: Sequence[Host]) -> list[str]:
    return [host.name for host in hosts if host.settings.before_node and host.settings.after_node]


def owe_after_batch(settings: Settings, batch: Sequence[str]) -> list[Step]:
    """Before the change, since a batch that is done leaves no other sign that its hook has not run."""
    return _owe("after_batch", batch, owed=True) if settings.after_batch else []


def after_batch(settings: Settings, batch: Sequence[str]) -> Iterator[Step]:
    if path := settings.after_batch:
        yield BatchHook("Run slipway_after_batch", path, list(batch))
        yield from _owe("after_batch", batch, owed=False)
    yield from gates(settings)


def catch_up(situation: Situation, job: str, plan: Plan) -> None:
    """Puts first the hooks that a stopped run missed, for the nodes that this plan does not take again."""
    if situation.live:
        _catch_up_batch(situation, situation.live.owed_hooks.get("after_batch", []), job, plan)
        _catch_up_nodes(situation, situation.live.owed_hooks.get("after_node", []), plan)


def _catch_up_nodes(situation: Situation, owed: Sequence[str], plan: Plan) -> None:
    """Both hooks run, since the second may read what the first has noted. A node that is out of service waits."""
    again = {step.host for step in plan.steps if isinstance(step, NodeHook)}
    due = (host for host in situation.selected if host.name in owed and host.name not in again and host.facts)
    serving = [host for host in due if is_ready(node := situation.node(host)) and not is_cordoned(node or {})]
    if names := _with_both_hooks(serving):
        missed = [host for host in serving if host.name in names]
        plan.summary.insert(0, f"Run the hooks of {listing(names)}: an earlier run did not get to slipway_after_node.")
        plan.steps[:0] = [step for host in missed for step in _both_hooks(host)]


def _both_hooks(host: Host) -> Iterator[Step]:
    """The first may take the node out of service, so a pause stops it, and one node goes at a time."""
    yield checkpoint(host.settings, f"the hooks of {host.name}", [host.node_name])
    yield from (*_before_nodes([host]), *_after_nodes([host]))


def _catch_up_batch(situation: Situation, owed: Sequence[str], job: str, plan: Plan) -> None:
    if not (situation.live and situation.settings.after_batch):
        return
    again = {name for step in plan.steps if isinstance(step, BatchHook) for name in step.batch}
    nodes = {**situation.live.nodes, **{host.name: situation.node(host) for host in situation.hosts}}
    unfinished = {
        name
        for name, node in nodes.items()
        if cordoned_by(node) == cordons_as(job) or record_on(node, MACHINE).get("leaving")
    }
    scope = set(owed) if situation.whole else {host.name for host in situation.selected}
    if missed := [name for name in owed if name in scope - again - unfinished]:
        plan.summary.insert(0, f"Run slipway_after_batch for {listing(missed)}, which an earlier run did not get to.")
        plan.steps[:0] = [settle(situation.settings), *after_batch(situation.settings, missed)]


def settle(settings: Settings) -> Step:
    title = "Wait until the evicted workloads are available again"
    return AwaitWorkloads(title, timeout=settings.node_timeout)


def gates(settings: Settings) -> list[Step]:
    wanted, timeout = settings.gates, settings.gate_timeout
    return [AwaitGates("Wait for slipway_gates", gates=wanted, timeout=timeout)] if wanted else []


def judge_gates(live: Cluster, plan: Plan) -> None:
    for gate in live.shut_gates:
        words = f"slipway_gates: {gate.words}."
        if gate.for_good:
            plan.refuse("GateShut", words)
        else:
            plan.warnings.append(words)


def _hook(host: Host, name: str, path: str | None) -> list[Step]:
    if not path:
        return []
    left = "Its batch stays cordoned." if name == "after_node" else "Its batch was not drained."
    title, failure = f"Run slipway_{name} for {host.name}", f"slipway_{name} failed for {host.name}. {left}"
    return [NodeHook(title, host.name, path, failure)]
