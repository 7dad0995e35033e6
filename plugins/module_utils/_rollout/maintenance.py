"""Private to slipway.kube. Rolls a change that keeps the versions through a cluster, for `configure` and `patch`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from .._base.json_data import Json
from .._base.wording import by_message, each_of
from .._kube import membership, quorum
from .._model import node_objects
from .._model.cluster import Cluster
from .._model.findings import Findings, messages
from .._model.host import Host
from .._model.levels import exceeds
from .._model.node_objects import is_ready, kubelet_version
from .._model.plan import Plan
from .._model.refusals import Refusal, coded, of_findings
from .._model.situation import Situation
from .._model.steps.base import Step
from .._model.steps.hosts import OsStep
from . import rollout, sequence, steps
from .batches.batcher import read_limits
from .batches.drain_checks import lost_in_a_reboot
from .pool_machines import unlisted_workers
from .route.fleet import Scope, fleet_of
from .route.outline import Workloads, split_rounds

# From a batch, those of it that are drained, and whether it is the first of its kind, to the steps that change it.
Acts = Callable[[Sequence[Host], Sequence[Host], bool], Iterable[Step]]


def refusals(situation: Situation, ours_only: bool = True) -> list[Refusal]:
    problems = membership.member_problems(situation, ours_only)
    return problems if situation.live else [*problems, membership.no_api(situation)]


def cordoned_by(situation: Situation, host: Host) -> str:
    return node_objects.cordoned_by(situation.node(host))


class Maintenance:
    def __init__(
        self,
        job: str,
        situation: Situation,
        live: Cluster,
        plan: Plan,
        joined: Sequence[Host] = (),
        revives: bool = False,
        servers_last: bool = False,
    ) -> None:
        """The hosts in `joined` are nodes by the time of its steps. If it `revives`, it drains a NotReady node too."""
        self._revives, self._servers_last = revives, servers_last
        self._joined = [host for host in joined if host.control_plane]
        self._job, self._situation, self._live, self._plan = job, situation, live, plan
        self._members = membership.members_of(situation)
        self._control_planes = [*(host for host in self._members if host.control_plane), *self._joined]
        self._ailing = membership.ailing(self._members)

    def roll(self, levels: Mapping[str, str], acts: Acts) -> None:
        """`levels` has the disruption of each host that changes."""
        plan, settings = self._plan, self._situation.settings
        hosts = [host for host in self._members if host.name in levels and self._can_go(host, levels[host.name])]
        drained = {host.name for host in hosts if exceeds(levels[host.name], "restart")}
        if not hosts:
            return
        plan.problems += coded("QuorumAtRisk", self._control_plane_problems(hosts))
        # Whether an update needs a reboot is known only afterwards.
        rebooted = {
            host.node_name for host in hosts if self._job in ("patch", "reboot") or levels[host.name] == "reboot"
        }
        plan.problems += coded("EmptyDirData", lost_in_a_reboot(self._live.pods, rebooted, settings.consent))
        sequence.judge_gates(self._live, plan)
        batches = self._batches(hosts, drained)
        stages: list[sequence.Batch | Step] = []
        tried: set[str | None] = set()
        for batch, title in zip(batches, rollout.titles(batches)):
            first = _kind(batch[0]) not in tried
            plan.summary.append(title + (" (canary)" if first else ""))
            tried.add(_kind(batch[0]))
            emptied = [host for host in batch if host.name in drained]
            done = [*acts(batch, emptied, first), *self._verify(batch, emptied)]
            # One that is ill takes nothing away, and the change may be its cure.
            needed = [
                each
                for each in self._control_planes
                if batch[0].name not in self._ailing or each.name not in self._ailing
            ]
            if self._has_member(batch[0]):
                stages += steps.check_quorum_without(batch[0], needed, title)
            stages.append(sequence.disturb(batch, emptied, done, title, needed))
        plan.steps += rollout.roll(settings, stages, settle_first=bool(drained))
        if drained and not self._live.route:
            plan.steps.append(sequence.OVER)

    def _has_member(self, host: Host) -> bool:
        return not host.control_plane and quorum.runs_external_member(host, self._situation)

    def _can_go(self, host: Host, level: str) -> bool:
        node, resumed = self._situation.node(host), cordoned_by(self._situation, host) == self._job
        needs_health = (exceeds(level, "restart") and not self._revives) or not host.facts
        if not node or (needs_health and not is_ready(node) and not resumed):
            self._plan.shortfalls.append(
                f"{host.name} is not Ready, so it is skipped. Repair it, and run {self._job} again."
            )
            return False
        return True

    def _control_plane_problems(self, hosts: Sequence[Host]) -> Iterator[str]:
        changing = {host.name for host in hosts if host.control_plane or self._has_member(host)}
        if changing - set(self._ailing):
            way_out = "Repair it first, or leave the control plane out with --limit."
            for host in self._control_planes:
                if host.name in self._ailing and host.name not in changing:
                    fault = membership.unhealthy_components(host)[0]
                    yield f"No control-plane node can be spared while {host.name} is unhealthy: {fault} {way_out}"
            if stray := membership.stray_etcd_members(self._members, [host.node_name for host in self._joined]):
                yield f"etcd's quorum is in doubt. {stray}"

    def _batches(self, hosts: Sequence[Host], drained: set[str]) -> list[list[Host]]:
        situation, live, findings = self._situation, self._live, Findings()
        settings, by_node = situation.settings, {host.node_name: host for host in hosts}
        resumed = [name for name, host in by_node.items() if cordoned_by(situation, host) == self._job]
        # Nothing is replaced here, so a pool's machine that is down counts like any other node.
        scope = Scope(only=list(by_node), refresh=resumed, job=self._job, consent=settings.consent, owners={})
        version = live.configuration["kubernetesVersion"]
        fleet = fleet_of({host.node_name: version for host in self._control_planes}, live.nodes.values(), scope)
        # A node that is not Ready proves nothing as a canary, and must not hold up the others.
        last = [name for name, host in by_node.items() if fleet.members[name].down and not host.control_plane]
        [split] = split_rounds(
            fleet,
            [[name for name in by_node if name not in last]],
            {name for name, host in by_node.items() if host.name in drained},
            read_limits(settings.max_unavailable),
            scope,
            Workloads.of(live),
            findings,
        )
        self._plan.problems += of_findings(findings.blockers)
        self._plan.warnings += messages(findings.warnings)
        if len(self._control_planes) == 1 and self._control_planes[0].name in drained:
            self._plan.warnings.append(f"The API may be away while {self._control_planes[0].name} is worked on.")
        batches = []
        for batch in _with_canaries([by_node[name] for name in names] for names in split):
            rest = [host for host in batch if not self._has_member(host)]
            batches += [*([host] for host in batch if self._has_member(host)), *([rest] if rest else [])]
        # Unlike in an upgrade, nothing needs the control plane to go first, so a worker is tried before it.
        canary = next((batch for batch in batches if not batch[0].control_plane), None)
        batches.sort(
            key=lambda batch: (
                batch[0].name not in self._ailing,
                batch[0].node_name not in resumed,
                batch is not canary,
                self._servers_last and batch[0].control_plane,
            )
        )
        return batches + [[by_node[name]] for name in last]

    def _verify(self, batch: Sequence[Host], emptied: Sequence[Host]) -> Iterator[Step]:
        """Only before a drain is it noted which DaemonSet pods were Ready."""
        by_version: dict[str | None, list[Host]] = defaultdict(list)
        for host in batch:
            by_version[kubelet_version(self._situation.node(host) or {}) if host in emptied else None].append(host)
        for version, hosts in by_version.items():
            yield steps.await_nodes(hosts, f"Verify {', '.join(host.name for host in hosts)}", version=version)


def _kind(host: Host) -> str | None:
    return None if host.control_plane else host.settings.pool or ""


def _with_canaries(batches: Iterable[list[Host]]) -> Iterator[list[Host]]:
    """Pools differ in their configuration, so one node of each goes alone."""
    tried = set()
    for batch in batches:
        rest = []
        for host in batch:
            if _kind(host) in tried:
                rest.append(host)
            else:
                tried.add(_kind(host))
                yield [host]
        if rest:
            yield rest


def left_out(situation: Situation, reached: Iterable[Host], plan: Plan) -> None:
    names = {host.name for host in reached}
    for host in situation.selected:
        if host.name not in names and not membership.is_member(host, situation):
            plan.warnings.append(f"{host.name} has not joined. slipway.kube.bootstrap adds it.")
    lost = (host for host in situation.selected if host.name not in names and membership.is_member(host, situation))
    plan.shortfalls += by_message((host.name, f"skipped: {host.error}") for host in lost)
    if unlisted := unlisted_workers(situation):
        plan.warnings.append(f"{each_of(unlisted)} is a Node that the inventory lacks, so it is left as it is.")


def os_step(
    kind: type[OsStep],
    title: str,
    hosts: Sequence[Host],
    timeout: int,
    updates: Mapping[str, Json] | None = None,
    advice: str = "",
) -> Step:
    """`title` has a place for the hosts' names."""
    given = {host.name: (updates or {}).get(host.name, {}) for host in hosts}
    return kind(title.format(", ".join(given)), given, timeout, advice)
