"""Private to slipway.kube. What others than kubeadm have changed in its add-ons, by the objects' managedFields."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from .._base.json_data import Json, field_at
from .kubeadm_config import merge

_MAKERS = ("kubeadm", "kube-controller-manager", "kube-apiserver")
# kubeadm keeps the replicas. The others are notes of what was done.
_NO_EDITS = (
    "f:replicas",
    "f:status",
    "f:kubectl.kubernetes.io/restartedAt",
    "f:kubectl.kubernetes.io/last-applied-configuration",
    "f:kubernetes.io/change-cause",
    "f:finalizers",
    "f:ownerReferences",
)
# Nobody manages a field that was removed, so these are looked for. Every kubeadm gives CoreDNS all of them.
_POD_FIELDS = ("nodeSelector", "tolerations", "priorityClassName")
_CONTAINER_FIELDS = ("resources.limits.memory", "resources.requests", "livenessProbe", "readinessProbe")
_DEFAULT_COREFILE = """.:53 } errors health lameduck ready kubernetes pods fallthrough ttl prometheus forward
max_concurrent cache disable loop reload loadbalance"""


def edits_of(item: Json | None) -> Json:
    """The fields that others manage, with their values: a strategic merge patch."""
    fields: Json = {}
    for entry in field_at(item, "metadata.managedFields") or ():
        if entry.get("manager") not in _MAKERS:
            fields = merge(fields, entry.get("fieldsV1") or {})
    edits = _extract(item, fields) if fields else None
    return edits if isinstance(edits, dict) else {}


def _extract(value: object, fields: Json) -> object:
    """None if nothing of it counts."""
    if not fields:
        return None if value == {} else value
    if isinstance(value, dict):
        names = (key[2:] for key in fields if key.startswith("f:") and key not in _NO_EDITS)
        found = {name: _extract(value.get(name), fields[f"f:{name}"]) for name in names}
        # A volume's `emptyDir: {}` says something. Empty annotations do not.
        found.update({name: {} for name in found if name == "emptyDir" and value.get(name) == {}})
        return {name: each for name, each in found.items() if each is not None} or None
    if not isinstance(value, list) or not any(key.startswith("k:") for key in fields):
        return value if isinstance(value, list) else None
    items = []
    for item in value:
        for key in (key for key in fields if key.startswith("k:")):
            identity = json.loads(key[2:])
            if identity.items() <= item.items() and isinstance(own := _extract(item, fields[key]), dict):
                items.append({**identity, **own})
    return items or None


def coredns_patch(deployment: Json) -> Json:
    patch, pod = edits_of(deployment), field_at(deployment, "spec.template.spec") or {}
    own = next((each for each in pod.get("containers", ()) if each["name"] == "coredns"), None)
    if not own or not field_at(deployment, "metadata.managedFields"):
        return patch
    for path in (path for path in _POD_FIELDS if not field_at(pod, path)):
        _remove(patch, f"spec.template.spec.{path}")
    if gone := [path for path in _CONTAINER_FIELDS if not field_at(own, path)]:
        containers = _below(patch, ["spec", "template", "spec"]).setdefault("containers", [])
        if not any(each["name"] == "coredns" for each in containers):
            containers.insert(0, {"name": "coredns"})
        for path in gone:
            _remove(next(each for each in containers if each["name"] == "coredns"), path)
    return patch


def _below(patch: Json, keys: list[str]) -> Json:
    for key in keys:
        patch = patch.setdefault(key, {})
    return patch


def _remove(patch: Json, path: str) -> None:
    *parents, last = path.split(".")
    _below(patch, parents)[last] = None


def names_in(patch: Json) -> list[str]:
    """The fields in short, such as `resources`. Values are left out: they may be secrets."""

    def walk(part: Json) -> Iterator[str]:
        for key, value in part.items():
            if key in ("metadata", "spec", "template") and isinstance(value, dict):
                yield from walk(value)
            elif key == "containers":
                yield from (name for container in value for name in container if name != "name")
            else:
                yield key

    return sorted(set(walk(patch)))


def lost_from_corefile(config: Json | None) -> list[str]:
    """kubeadm migrates an edited Corefile, but drops other keys, and overlooks another zone or upstream."""
    edited = edits_of(config).get("data", {})
    lost = sorted(edited.keys() - {"Corefile", "Corefile-backup"})
    if corefile := edited.get("Corefile"):
        is_plain = {*re.findall(r"(?m)^\s*([^\s#]+)", corefile)} <= {*_DEFAULT_COREFILE.split()}
        as_made = re.search(r"forward \. /etc/resolv\.conf\s", corefile) and re.search(
            r"kubernetes \S+ in-addr\.arpa ip6\.arpa \{", corefile
        )
        lost += ["Corefile"] if is_plain and not as_made else []
    return lost
