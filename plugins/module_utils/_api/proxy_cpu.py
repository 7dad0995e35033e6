"""Private to slipway.kube. Gives kube-proxy a CPU request, which kubeadm leaves out and drops at each upgrade.

Without one it is the first to starve on a busy node, and goes on sending requests to pods that a drain has evicted.
"""

from __future__ import annotations

from collections.abc import Sequence

from .._base.json_data import field_at
from .._base.wording import listing
from .._kube.workloads import fit
from .._kube.workloads.eviction import daemon_name
from .._model.node_objects import is_cordoned, is_ready
from . import nodes, workloads
from .addons import KUBE_PROXY
from .client.connection import Connection

_MILLICORES = 100
_POD = {"containers": [{"name": "kube-proxy", "resources": {"requests": {"cpu": f"{_MILLICORES}m"}}}]}
_SYSTEM = "/api/v1/namespaces/kube-system"


def is_missing(api: Connection) -> bool:
    containers = field_at(api.find(KUBE_PROXY), "spec.template.spec.containers") or ()
    return any(each["name"] == "kube-proxy" and not each.get("resources") for each in containers)


def obstacle(api: Connection, batches: Sequence[Sequence[str]]) -> str:
    if any(api.items(f"{_SYSTEM}/{kind}") for kind in ("limitranges", "resourcequotas")):
        return "a LimitRange or ResourceQuota in kube-system might refuse its pods"
    present = nodes.listed(api)
    others = [pod for pod in workloads.read_pods(api) if not daemon_name(pod).startswith("kube-system/kube-proxy@")]
    # It has the highest priority, so it would preempt a pod there, whatever that pod's PDB says.
    if full := fit.nodes_without_cpu(present, others, _MILLICORES):
        return f"less than {_MILLICORES}m is free on {listing(full)}"
    serving = [node for node in present if is_ready(node) and not is_cordoned(node)]
    proxies = [{"metadata": {}, "spec": {"nodeName": node["metadata"]["name"], **_POD}} for node in serving]
    before, after = (len(list(fit.homeless_pods(serving, pods, batches))) for pods in (others, [*others, *proxies]))
    return "the pods that the drains will evict need that room" if after > before else ""


def request(api: Connection) -> None:
    patch = {"spec": {"template": {"spec": _POD}}}
    # Under any other manager, the next upgrade would take it for a hand edit.
    api.request("PATCH", f"{KUBE_PROXY}?fieldManager=kubeadm", patch, "application/strategic-merge-patch+json")
