"""Private to slipway.kube. Which pods a drain evicts, and which it may not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._base.selectors import matches
from ..._model.settings import Consent, PodChoice

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_VOLUMES = f"{SAFE_TO_EVICT}-local-volumes"
DRAIN_LABEL = "cluster.x-k8s.io/drain"


def pod_name(pod: Mapping[str, Any]) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def controller_of(pod: Mapping[str, Any]) -> Mapping[str, Any] | None:
    return next((owner for owner in pod["metadata"].get("ownerReferences") or [] if owner.get("controller")), None)


def daemon_name(pod: Mapping[str, Any]) -> str:
    """Names a DaemonSet's pod on one node, whichever pod that is just now. Empty for any other."""
    owner = controller_of(pod) or {}
    is_daemon = owner.get("kind") == "DaemonSet"
    return f"{pod['metadata']['namespace']}/{owner['name']}@{pod['spec']['nodeName']}" if is_daemon else ""


def _is_finished(pod: Mapping[str, Any]) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def is_alive(pod: Mapping[str, Any]) -> bool:
    return not _is_finished(pod) and not pod["metadata"].get("deletionTimestamp")


def annotation(pod: Mapping[str, Any], name: str) -> str:
    return str((pod["metadata"].get("annotations") or {}).get(name, ""))


def _drain_label(pod: Mapping[str, Any]) -> str:
    return str((pod["metadata"].get("labels") or {}).get(DRAIN_LABEL, ""))


def is_evicted(pod: Mapping[str, Any], erasing: bool = True) -> bool:
    """Static and DaemonSet pods belong to their node, and finished pods hold nothing but their logs.

    One that asks to be skipped stays too, but not on a node that we are `erasing`.
    """
    if "kubernetes.io/config.mirror" in (pod["metadata"].get("annotations") or {}):
        return False
    if not erasing and _drain_label(pod) == "skip":
        return False
    return not _is_finished(pod) and (controller_of(pod) or {}).get("kind") != "DaemonSet"


def is_chosen(pod: Mapping[str, Any], choice: PodChoice) -> bool:
    if isinstance(choice, bool):
        return choice
    namespace, labels = pod["metadata"]["namespace"], pod["metadata"].get("labels") or {}
    return any(each["namespace"] in (None, namespace) and matches(each["selector"], labels) for each in choice)


def is_awaited(pod: Mapping[str, Any], consent: Consent) -> bool:
    """A drain lets it finish."""
    of_job = (controller_of(pod) or {}).get("kind") == "Job"
    return _drain_label(pod) == "wait-completed" or (of_job and is_chosen(pod, consent["wait_for_jobs"]))


def tolerates(pod: Mapping[str, Any], taint: str) -> bool:
    """Whether it stays for good on a node with that NoExecute taint."""
    return any(
        each.get("key") in (None, "", taint) and each.get("effect") in (None, "", "NoExecute")
        for each in pod["spec"].get("tolerations") or []
        if each.get("tolerationSeconds") is None
    )


def losses(pod: Mapping[str, Any], consent: Consent) -> Iterator[tuple[str, str]]:
    """What evicting the pod would destroy without the user's consent, each with its reason."""
    if not is_evicted(pod) or pod["metadata"].get("deletionTimestamp") or annotation(pod, SAFE_TO_EVICT) == "true":
        return
    where, namespace = f"Pod {pod_name(pod)} on {pod['spec'].get('nodeName')}", pod["metadata"]["namespace"]
    to = f"to true, or to a list that has {namespace}"
    if not controller_of(pod) and not is_chosen(pod, consent["evict_bare_pods"]):
        yield "BarePod", f"{where} has no controller to bring it back. Delete it, or set slipway_evict_bare_pods {to}."
    disposable = [name.strip() for name in annotation(pod, SAFE_VOLUMES).split(",")]
    scratch = (volume for volume in pod["spec"].get("volumes") or [] if volume.get("emptyDir") is not None)
    on_disk = (volume for volume in scratch if not volume["emptyDir"].get("medium"))
    if any(each.get("name") not in disposable for each in on_disk) and not is_chosen(
        pod, consent["evict_emptydir_pods"]
    ):
        yield "EmptyDirData", f"{where} would lose its emptyDir data. Move it, or set slipway_evict_emptydir_pods {to}."


def is_older(pod: Mapping[str, Any], since: str) -> bool:
    """Whether it runs with the token and the CA from before that time. A static pod has neither."""
    is_static = annotation(pod, "kubernetes.io/config.mirror")
    return (
        not (is_static or _is_finished(pod))
        and bool(pod["spec"].get("nodeName"))
        and str(pod["metadata"]["creationTimestamp"]) <= since
    )
