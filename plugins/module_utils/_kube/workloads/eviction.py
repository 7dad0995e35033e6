"""Private to slipway.kube. Which pods a drain evicts, and which it may not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any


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


def is_evicted(pod: Mapping[str, Any]) -> bool:
    """Static and DaemonSet pods belong to their node, and finished pods hold nothing but their logs."""
    if "kubernetes.io/config.mirror" in (pod["metadata"].get("annotations") or {}):
        return False
    return not _is_finished(pod) and (controller_of(pod) or {}).get("kind") != "DaemonSet"


def tolerates(pod: Mapping[str, Any], taint: str) -> bool:
    """Whether it stays for good on a node with that NoExecute taint."""
    return any(
        each.get("key") in (None, "", taint) and each.get("effect") in (None, "", "NoExecute")
        for each in pod["spec"].get("tolerations") or []
        if each.get("tolerationSeconds") is None
    )


def losses(pod: Mapping[str, Any], bare_pods: bool, emptydir_pods: bool) -> Iterator[str]:
    """What evicting the pod would destroy without the user's consent."""
    if not is_evicted(pod) or pod["metadata"].get("deletionTimestamp"):
        return
    where = f"Pod {pod_name(pod)} on {pod['spec'].get('nodeName')}"
    if not bare_pods and not controller_of(pod):
        yield f"{where} has no controller to bring it back. Delete it, or set slipway_evict_bare_pods=true."
    if not emptydir_pods and any("emptyDir" in volume for volume in pod["spec"].get("volumes") or []):
        yield f"{where} would lose its emptyDir data. Move it, or set slipway_evict_emptydir_pods=true."
