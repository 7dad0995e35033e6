"""Private to slipway.kube. Reads from etcd which encryption keys its values are stored with."""

from __future__ import annotations

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from ..._kube.encryption import PLAIN, Usage
from . import etcd, manifests

_PAGE = 200
# The path of a built-in resource lacks its group. Those that are not listed are in the core group.
_GROUPS = {
    "admissionregistration.k8s.io": "mutatingwebhookconfigurations validatingwebhookconfigurations "
    "validatingadmissionpolicies validatingadmissionpolicybindings mutatingadmissionpolicies "
    "mutatingadmissionpolicybindings",
    "apps": "controllerrevisions daemonsets deployments replicasets statefulsets",
    "autoscaling": "horizontalpodautoscalers",
    "batch": "cronjobs jobs",
    "certificates.k8s.io": "certificatesigningrequests clustertrustbundles podcertificaterequests",
    "coordination.k8s.io": "leases leasecandidates",
    "discovery.k8s.io": "endpointslices",
    "flowcontrol.apiserver.k8s.io": "flowschemas prioritylevelconfigurations",
    "networking.k8s.io": "ingresses ingressclasses ipaddresses networkpolicies servicecidrs",
    "node.k8s.io": "runtimeclasses",
    "policy": "poddisruptionbudgets",
    "rbac.authorization.k8s.io": "clusterrolebindings clusterroles rolebindings roles",
    "resource.k8s.io": "deviceclasses resourceclaims resourceclaimtemplates resourceslices",
    "scheduling.k8s.io": "priorityclasses",
    "storage.k8s.io": "csidrivers csinodes csistoragecapacities storageclasses volumeattachments "
    "volumeattributesclasses",
}
_RENAMED = {
    "minions": "nodes",
    "controllers": "replicationcontrollers",
    "ingress": "ingresses",
    "services/specs": "services",
    "services/endpoints": "endpoints",
}


def resource_at(path: str) -> tuple[str, str]:
    """For a path below etcd's prefix: the resource with its group, and the folder that holds all of it."""
    first, second, *_rest = [*path.split("/"), ""]
    if "." in first:
        return f"{second}.{first}", f"{first}/{second}"
    folder = f"{first}/{second}" if first == "services" else first
    name = _RENAMED.get(folder, folder)
    return f"{name}.{next((group for group, names in _GROUPS.items() if name in names.split()), '')}", folder


def _root() -> str:
    return f"/{(manifests.flag('kube-apiserver', 'etcd-prefix') or 'registry').strip('/')}"


def _page(url: str, start: str, below: str) -> list[tuple[str, bytes]]:
    """`0` is the character after `/`."""
    key, end = (base64.b64encode(text.encode()).decode() for text in (start, f"{below}0"))
    found = etcd.ask(url, "kv/range", {"key": key, "range_end": end, "limit": _PAGE}, timeout=60).get("kvs", [])
    return [(base64.b64decode(each["key"]).decode(), base64.b64decode(each.get("value", "")[:1024])) for each in found]


def _values(matters: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    url, root = etcd.serving(), _root()
    start = f"{root}/"
    while page := _page(url, start, root):
        for path, value in page:
            resource, folder = resource_at(path[len(root) + 1 :])
            if matters(resource):
                yield resource, value
            skipping = not matters(resource) and path.startswith(f"{root}/{folder}/")
            start = f"{root}/{folder}0" if skipping else f"{path}\0"


def usage(matters: Callable[[str], bool]) -> Usage:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for resource, value in _values(matters):
        encrypted = re.match(rb"k8s:enc:(\w+:v\d+:[^:]*):", value)
        found[resource][encrypted[1].decode(errors="replace") if encrypted else PLAIN] += 1
    return found


def has_several_api_servers() -> bool:
    """One that is down has no lease, but its member of etcd is still listed."""
    url, leases = etcd.serving(), f"{_root()}/masterleases"
    return len(_page(url, f"{leases}/", leases)) > 1 or (bool(manifests.text_of("etcd")) and len(etcd.members(url)) > 1)
