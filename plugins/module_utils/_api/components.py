"""Private to slipway.kube. Reads the version that each of a cluster's components runs."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._base.errors import SlipwayError
from .._kube import emulation
from .client.connection import ApiError, Connection, ignoring

_PODS = "/api/v1/namespaces/kube-system/pods"
_STATIC_PODS = "component in (kube-apiserver,kube-controller-manager,kube-scheduler,kube-proxy)"
_ENDPOINT = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"
_SLICE = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"


def read_versions(api: Connection, nodes: list[dict[str, Any]] | None = None) -> dict[str, dict[str, str]]:
    """Name to version for each kind of component, and `silent`: name to why an API server did not answer.

    A silent API server is left out of `apiservers`. If none answers directly, `apiservers` holds the connection's
    own server, under its URL.
    """
    if nodes is None:
        nodes = api.items("/api/v1/nodes")
    pods = api.items(_PODS, labelSelector=_STATIC_PODS) + api.items(_PODS, labelSelector="k8s-app=kube-proxy")
    endpoints = _kubeadm_endpoints(pods) or _service_endpoints(api, nodes)
    apiservers, silent = _ask_each(api, endpoints)
    if not apiservers:
        version = _ask(api)
        apiservers = {api.servers[0]: version}
    return {
        "apiservers": apiservers,
        "kubelets": {
            node["metadata"]["name"]: node.get("status", {}).get("nodeInfo", {}).get("kubeletVersion", "")
            for node in nodes
        },
        "kube_proxies": _image_versions(pods, "kube-proxy"),
        "controller_managers": _image_versions(pods, "kube-controller-manager"),
        "schedulers": _image_versions(pods, "kube-scheduler"),
        "silent": silent,
    }


def read_openshift_version(api: Connection) -> str:
    """The release of the operator that judges skew. During an update, the ClusterVersion names another."""
    operator = api.find("/apis/config.openshift.io/v1/clusteroperators/kube-apiserver") or {}
    for entry in operator.get("status", {}).get("versions") or ():
        if entry.get("name") == "operator":
            return entry["version"]
    raise SlipwayError(
        "No ClusterOperator kube-apiserver reports a version. Set openshift_version, or use the kubernetes policy."
    )


def _pods_by_node(pods: Sequence[dict[str, Any]], component: str) -> dict[str, dict[str, Any]]:
    found = {}
    # While a pod is replaced, its successor comes last and wins.
    for pod in sorted(pods, key=lambda pod: not pod["metadata"].get("deletionTimestamp")):
        labels = pod["metadata"].get("labels") or {}
        finished = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
        if (
            component in (labels.get("component"), labels.get("k8s-app"))
            and pod["spec"].get("nodeName")
            and not finished
        ):
            found[pod["spec"]["nodeName"]] = pod
    return found


def _kubeadm_endpoints(pods: Sequence[dict[str, Any]]) -> dict[str, str]:
    return {
        node: endpoint
        for node, pod in _pods_by_node(pods, "kube-apiserver").items()
        if (endpoint := (pod["metadata"].get("annotations") or {}).get(_ENDPOINT))
    }


def _service_endpoints(api: Connection, nodes: Sequence[dict[str, Any]]) -> dict[str, str]:
    endpoint_slice = {}
    with ignoring(403, 404):
        endpoint_slice = api.get(_SLICE)
    names = {
        entry["address"]: node["metadata"]["name"]
        for node in nodes
        for entry in node.get("status", {}).get("addresses") or ()
    }
    port = next((entry["port"] for entry in endpoint_slice.get("ports") or ()), 443)
    return {
        names.get(address, address): f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
        for endpoint in endpoint_slice.get("endpoints") or ()
        for address in endpoint["addresses"][:1]
    }


def _ask_each(api: Connection, endpoints: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    versions, silent = {}, {}
    # All at once, so that dead servers cost one timeout between them.
    with ThreadPoolExecutor(max_workers=8) as pool:
        answers = {name: pool.submit(_ask, api.direct(f"https://{endpoints[name]}")) for name in sorted(endpoints)}
    for name, answer in answers.items():
        try:
            versions[name] = answer.result()
        except ApiError as error:
            silent[name] = str(error)
    return versions, silent


def _ask(api: Connection) -> str:
    return emulation.reported_in(api.get("/version"))


def _image_versions(pods: Sequence[dict[str, Any]], component: str) -> dict[str, str]:
    versions = {}
    for node, pod in _pods_by_node(pods, component).items():
        containers = pod["spec"]["containers"]
        container = next((item for item in containers if item.get("name") == component), containers[0])
        image = container["image"]
        tag = image.partition("@")[0].rpartition("/")[2].partition(":")[2]
        # A tag cannot hold a +, so Kubernetes writes _. Without a tag, the image shows users what could not be read.
        versions[node] = emulation.counted_as(
            tag.replace("_", "+", 1) or image, emulation.minor_of_container(container)
        )
    return versions
