"""Private to slipway.kube. A rotation's pass over the nodes. A pod reads its CA, and often its token, only once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._kube import membership
from ..._kube.workloads.eviction import is_evicted, is_older, losses
from ..._model.cluster import Cluster
from ..._model.findings import Line
from ..._model.host import Host
from ..._model.node_objects import POOL_LABEL, is_ready, record_on, serves_signed
from ..._model.plan import Plan
from ..._model.refusals import of_lines
from ..._model.situation import Situation
from ..._model.steps.base import Step
from ..._model.steps.rotation import ReadBundle, RenewPods, TrustBundle, TrustByAgents
from ..._nodespec.agent_protocol import REPORT
from ..._rollout import maintenance, serving_certificates, steps


class _Keys(NamedTuple):
    trusts: Sequence[int]
    kubelet_ca: int


class NodePass:
    """`generation` is that of the new CAs, if any. It `has_switched` once an API server may serve from them."""

    def __init__(
        self, situation: Situation, live: Cluster, rotation: int, generation: int | None, has_switched: bool
    ) -> None:
        self._situation = replace(situation, hosts=[*situation.hosts, *_hostless(situation, live)])
        self._live, self._generation, since = live, generation, live.rotated_since.get(rotation)
        self._with_old_pods = (
            {pod["spec"]["nodeName"] for pod in live.pods if is_older(pod, since)} if since else {*live.nodes}
        )
        self._members = [host for host in membership.members_of(self._situation) if situation.node(host)]
        # The old CA is all that is wrong with these.
        self._cut_off = [
            host for host in self._members if has_switched and host.facts and generation not in host.facts.trusted_cas
        ]
        due = [host for host in self._members if self._is_due(host)]
        self._able = [host for host in due if self._can_go(host)]
        self.left = [host for host in due if not self._can_go(host)]
        self.serving_unreached = [host for host in self.left if is_ready(situation.node(host))]

    def _keys(self, host: Host) -> _Keys | None:
        if host.facts:
            return _Keys(host.facts.trusted_cas, host.facts.kubelet_ca)
        report = record_on(self._situation.node(host), REPORT)
        return _Keys(report["trusts"], report["kubelet_ca"]) if "trusts" in report else None

    def _can_go(self, host: Host) -> bool:
        resumed = host.facts and maintenance.cordoned_by(self._situation, host) == "rotate"
        works = is_ready(self._situation.node(host)) or host in self._cut_off or resumed
        return bool(works and (self._generation is None or self._keys(host)))

    def _lacks_certificates(self, host: Host) -> bool:
        keys = self._keys(host)
        return self._generation is not None and not (
            keys and self._generation in keys.trusts and keys.kubelet_ca == self._generation
        )

    def _is_due(self, host: Host) -> bool:
        resumed = maintenance.cordoned_by(self._situation, host) == "rotate"
        return host.node_name in self._with_old_pods or self._lacks_certificates(host) or resumed

    def replace_pods(self, plan: Plan) -> None:
        if self._generation is not None:
            plan.steps.append(ReadBundle("Read the CAs"))
        if self._cut_off:
            plan.steps += [
                *self._trust(self._cut_off, self._generation),
                steps.await_nodes(self._cut_off, "Wait until they are back", heartbeat=True),
            ]
        names = {host.node_name for host in self._able}
        skipped = (
            pod
            for pod in self._live.pods
            if pod["spec"].get("nodeName") in names and not is_evicted(pod, erasing=False)
        )
        lost = (each for pod in skipped for each in losses(pod, self._situation.settings.consent))
        plan.problems += of_lines(Line(reason=reason, message=message) for reason, message in lost)
        rolling = maintenance.Maintenance("rotate", self._situation, self._live, plan, revives=True)
        rolling.roll({host.name: "drain" for host in self._able}, self._acts)

    def _acts(self, batch: Sequence[Host], _drained: Sequence[Host], _first: bool) -> Iterator[Step]:
        names = [host.node_name for host in batch]
        if lacking := [host for host in batch if self._lacks_certificates(host)]:
            yield from self._trust(lacking, self._generation)
            yield steps.await_nodes(lacking, "Wait until the kubelet is back", heartbeat=True)
        if lacking and self._live.kubelet_configuration.get("serverTLSBootstrap"):
            yield serving_certificates.approval(
                self._situation, [host.node_name for host in lacking if serves_signed(self._situation.node(host))]
            )
        yield RenewPods(
            f"Replace the pods that are left on {', '.join(names)}",
            names,
            max(host.settings.drain_timeout for host in batch),
        )

    def drop_old_ca(self) -> Iterator[Step]:
        yield ReadBundle("Read the CAs")
        workers = (host for host in self._members if not host.control_plane)
        yield from self._trust(
            [host for host in workers if (keys := self._keys(host)) and keys.trusts != [self._generation]], None
        )

    def unreached(self) -> list[Host]:
        """Those that would go on trusting the old CA."""
        silent = (host for host in self._members if not host.facts)
        return [
            host
            for host in silent
            if not (keys := self._keys(host))
            or (keys.trusts != [self._generation] and not is_ready(self._situation.node(host)))
        ]

    def _trust(self, hosts: Sequence[Host], generation: int | None) -> Iterator[Step]:
        title = "Give {} the new CA, and certificates from it" if generation else "Drop the old CA on {}"
        for host in (each for each in hosts if each.facts):
            yield TrustBundle(title.format(host.name), host.name, generation, host.settings.node_timeout)
        if names := [host.node_name for host in hosts if not host.facts]:
            yield TrustByAgents(
                title.format(", ".join(names)), names, generation, self._situation.settings.node_timeout
            )


def _hostless(situation: Situation, live: Cluster) -> Iterator[Host]:
    """Such as a pool's workers. The API is enough to drain them."""
    for name in sorted(live.nodes.keys() - {host.node_name for host in situation.hosts}):
        pool = (live.nodes[name]["metadata"].get("labels") or {}).get(POOL_LABEL)
        settings = replace(situation.settings, node_name=name, pool=pool, before_node=None, after_node=None)
        yield Host(name, settings, worker=True, ssh=False)
