"""Private to slipway.kube. What draining would do to the workloads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..._base.errors import suggestion
from ..._base.json_data import Json
from ..._kube.workloads.eviction import (
    SAFE_TO_EVICT,
    annotation,
    controller_of,
    is_alive,
    is_awaited,
    is_chosen,
    is_evicted,
    losses,
    pod_name,
)
from ..._kube.workloads.fit import homeless_pods
from ..._kube.workloads.jobs import failure_by
from ..._kube.workloads.local_volumes import claims_of
from ..._kube.workloads.placement import tolerates_cordon
from ..._model.cluster import LocalVolume
from ..._model.findings import Findings
from ..._model.settings import Consent


def leaving_pods(pods: Sequence[Json], drained: Collection[str], erasing: bool) -> list[Json]:
    return [
        pod for pod in pods if pod["spec"].get("nodeName") in drained and is_alive(pod) and is_evicted(pod, erasing)
    ]


def needing_a_drain(records: Mapping[str, Json], pods: Sequence[Json]) -> list[str]:
    """`records` are of the nodes' maintenance. One may be left from before a node was uncordoned by hand."""
    leaving = leaving_pods(pods, records, erasing=False)
    full = {pod["spec"]["nodeName"] for pod in leaving if not tolerates_cordon(pod)}
    return [name for name, record in records.items() if not record or name in full]


def check_pods(pods: Sequence[Json], leaving: Sequence[Json], consent: Consent, findings: Findings) -> None:
    replicas = Counter(_workload(pod) for pod in pods if is_alive(pod))
    for pod in leaving:
        name, node, workload = pod_name(pod), pod["spec"]["nodeName"], _workload(pod)
        if is_awaited(pod, consent):
            message = f"The drain of {node} waits for pod {name} to finish, for up to slipway_drain_timeout."
            findings.warn("PodAwaited", name, message)
            continue
        for reason, message in losses(pod, consent):
            findings.block(reason, name, message)
        if (safety := annotation(pod, SAFE_TO_EVICT)) not in ("", "true"):
            message = f"Pod {name} has safe-to-evict: {safety} for the cluster autoscaler, but is evicted from {node}."
            findings.warn("NotSafeToEvict", name, message)
        if workload and replicas[workload] == 1:
            findings.warn(
                "SingleReplica",
                workload,
                f"{workload} has one replica, {pod['metadata']['name']}, so it is down while {node} is drained.",
            )


def lost_in_a_reboot(pods: Sequence[Json], rebooted: Collection[str], consent: Consent) -> list[str]:
    """A pod that asks a drain to skip it keeps its place, but the reboot erases its emptyDir."""
    skipped = (pod for pod in leaving_pods(pods, rebooted, erasing=True) if not is_evicted(pod, erasing=False))
    return [message for pod in skipped for reason, message in losses(pod, consent) if reason == "EmptyDirData"]


def check_choices(pods: Sequence[Json], consent: Consent, findings: Findings) -> None:
    namespaces = {pod["metadata"]["namespace"] for pod in pods}
    for name, choice in consent.items():
        for namespace in (
            {each["namespace"] for each in choice} - {None, *namespaces} if isinstance(choice, list) else ()
        ):
            hint = suggestion(namespace, namespaces)
            findings.warn("UnknownNamespace", namespace, f"slipway_{name} names {namespace}, which has no pod.{hint}")
        for index, each in enumerate(choice if isinstance(choice, list) else ()):
            if each["selector"] and not any(is_chosen(pod, [each]) for pod in pods):
                findings.warn("UnusedSelector", f"{name}[{index}]", f"A selector in slipway_{name} matches no pod.")


def check_jobs(jobs: Iterable[Json], evicted: Sequence[Json], findings: Findings) -> None:
    owners = ((pod, controller_of(pod) or {}) for pod in evicted)
    evictions = Counter(
        f"{pod['metadata']['namespace']}/{owner.get('name')}" for pod, owner in owners if owner.get("kind") == "Job"
    )
    for job in jobs:
        if (name := pod_name(job)) in evictions and (why := failure_by(job, evictions[name])):
            message = f"Evicting its pod fails the Job {name}, since {why}. slipway_wait_for_jobs lets it finish first."
            findings.warn("JobWillFail", name, message)


def check_volumes(volumes: Iterable[LocalVolume], leaving: Sequence[Json], findings: Findings) -> None:
    by_claim = {volume.claim: volume.name for volume in volumes}
    for pod in leaving if by_claim else ():
        for volume in filter(None, map(by_claim.get, claims_of(pod))):
            findings.warn(
                "PodTiedToNode",
                pod_name(pod),
                f"Pod {pod_name(pod)} cannot move, since its local volume {volume} is on {pod['spec']['nodeName']}. "
                "It is down while that node is drained.",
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


def check_fit(
    serving: Sequence[Json], pods: Sequence[Json], batches: Iterable[Sequence[str]], findings: Findings
) -> None:
    # One that tolerates the cordon can come back to its own node.
    homeless = homeless_pods(serving, pods, batches)
    for pod, why in (each for each in homeless if is_evicted(each[0], erasing=False) and not tolerates_cordon(each[0])):
        findings.warn(
            "PodWillNotFit",
            pod_name(pod),
            f"Pod {pod_name(pod)} will not fit elsewhere, and stays Pending while {pod['spec']['nodeName']} is "
            f"drained: {why}.",
        )
