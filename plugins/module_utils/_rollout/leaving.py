"""Private to slipway.kube. What would be lost with nodes that leave the cluster for good, unless the user consents."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._kube.workloads import local_volumes
from .._kube.workloads.eviction import losses, pod_name
from .._kube.workloads.fit import homeless_pods
from .._model.cluster import Cluster
from .._model.findings import Findings
from .._model.node_objects import is_cordoned, is_ready
from .._model.refusals import Refusal, of_findings
from .._model.situation import Situation
from .batches.drain_checks import leaving_pods
from .route.fleet import Scope
from .route.outline import Workloads, drain_findings


def obstacles(situation: Situation, drained: Collection[str], destroyed: Collection[str]) -> Iterator[Refusal]:
    """By Node name. A pool's machine has a successor to make room, or else its deletion waits for its pods."""
    if not (live := situation.live) or not (drained or destroyed):
        return
    settings, findings = situation.settings, Findings()
    scope, alive = Scope(consent=settings.consent), {name for name in drained if is_ready(live.nodes.get(name))}
    # No PDB holds a dead node's pods, but their emptyDir data may still be on its disk.
    drain_findings(alive, scope, Workloads(live.pods, live.pdbs, ()), findings)
    for pod in leaving_pods(live.pods, set(drained) - alive, erasing=True):
        for reason, message in losses(pod, settings.consent):
            findings.block(reason, pod_name(pod), message)
    if not settings.abandon_local_volumes:
        for volume, holders in local_volumes.lost_with(live, destroyed):
            findings.block("LocalVolume", volume.name, local_volumes.words(volume, holders))
    pooled = {name for pool in situation.pools if pool.selected for name in pool.listed}
    if (emptied := sorted(alive - pooled)) and not settings.evict_unschedulable_pods:
        _check_room(live, emptied, findings)
    yield from of_findings(findings.blockers)


def _check_room(live: Cluster, names: list[str], findings: Findings) -> None:
    serving = [node for node in live.nodes.values() if is_ready(node) and not is_cordoned(node)]
    for pod, why in homeless_pods(serving, live.pods, [names]):
        findings.block(
            "PodWillNotFit",
            pod_name(pod),
            f"Pod {pod_name(pod)} on {pod['spec']['nodeName']} would stay Pending: {why}. Add a node first, or set "
            "slipway_evict_unschedulable_pods=true.",
        )
