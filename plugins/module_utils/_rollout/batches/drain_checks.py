"""Private to slipway.kube. What draining would do to the workloads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ..._base.json_data import Json
from ..._kube.workloads.eviction import controller_of, is_alive, is_evicted, losses, pod_name
from ..._kube.workloads.fit import homeless_pods
from ..._model.findings import Findings
from ..route.fleet import Fleet, Scope


def check_pods(pods: Sequence[Json], drained: Collection[str], scope: Scope, findings: Findings) -> None:
    alive = [(pod, _workload(pod)) for pod in pods if is_alive(pod)]
    replicas = Counter(workload for _pod, workload in alive)
    for pod, workload in alive:
        node = pod["spec"].get("nodeName")
        if node not in drained or not is_evicted(pod):
            continue
        for message in losses(pod, scope.evict_bare_pods, emptydir_pods=True):
            findings.block("BarePod", pod_name(pod), message)
        for message in losses(pod, True, scope.evict_emptydir_pods):
            findings.block("EmptyDirData", pod_name(pod), message)
        if workload and replicas[workload] == 1:
            findings.warn(
                "SingleReplica",
                workload,
                f"{workload} has one replica, {pod['metadata']['name']}, so it is down while {node} is drained.",
            )


def check_webhooks(webhooks: Iterable[Json], drained: Collection[str], findings: Findings) -> None:
    """Each webhook has `name`, `service`, `failure_policy`, and `nodes`: the node of each ready replica."""
    for webhook in webhooks:
        nodes = webhook["nodes"]
        if webhook.get("failure_policy", "Fail") == "Fail" and len(nodes) == 1 and nodes[0] in drained:
            findings.warn(
                "SingleReplicaWebhook",
                webhook["service"],
                f"Admission webhook {webhook['name']} fails closed, and its Service {webhook['service']} has one "
                f"replica. The requests that it covers are refused while {nodes[0]} is drained. Add a replica.",
            )


def _workload(pod: Json) -> str:
    """Empty for a pod that is not one of a set of replicas."""
    owner = controller_of(pod)
    if not owner or owner.get("kind") == "Job":
        return ""
    kind, name = owner.get("kind"), owner.get("name", "")
    suffix = f"-{(pod['metadata'].get('labels') or {}).get('pod-template-hash')}"
    # During its own rollout, a Deployment's replicas are in several ReplicaSets.
    if kind == "ReplicaSet" and name.endswith(suffix):
        kind, name = "Deployment", name.removesuffix(suffix)
    return f"{kind} {pod['metadata']['namespace']}/{name}"


def check_fit(fleet: Fleet, pods: Sequence[Json], batches: Iterable[Sequence[str]], findings: Findings) -> None:
    serving = [member.node for member in fleet.members.values() if not member.down and not member.cordoned]
    for pod, why in homeless_pods(serving, pods, batches):
        findings.warn(
            "PodWillNotFit",
            pod_name(pod),
            f"Pod {pod_name(pod)} will not fit elsewhere, and stays Pending while {pod['spec']['nodeName']} is "
            f"drained: {why}.",
        )
