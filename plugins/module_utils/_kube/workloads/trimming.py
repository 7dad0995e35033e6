"""Private to slipway.kube. Checks the API's objects, and keeps only the fields that a plan reads."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import Any

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from .eviction import SAFE_TO_EVICT, SAFE_VOLUMES

_Trim = Callable[[Any], Any]
_TYPE_NAMES = {dict: "a mapping", list: "a list", str: "text", int: "a whole number", bool: "true or false"}


class _Misshapen(Exception):
    """Its text begins with the field's path, which grows as the error rises."""


def _wrong(value: object, kind: type) -> _Misshapen:
    found = _TYPE_NAMES[type(value)] if type(value) in (dict, list) else repr(value)[:60]
    return _Misshapen(f" must be {_TYPE_NAMES[kind]}, not {found}")


def _plain(kind: type) -> _Trim:
    def trim(value: Any) -> Any:
        if not isinstance(value, kind):
            raise _wrong(value, kind)
        return value

    return trim


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise _wrong(value, str)
    return sys.intern(value) if value.__class__ is str else value


def _as_is(value: Any) -> Any:
    """For what a later parser checks."""
    return value


def _fields(*required: str, **shape: _Trim) -> _Trim:
    def trim(value: Any) -> Json:
        if not isinstance(value, dict):
            raise _wrong(value, dict)
        kept = {}
        for name, inner in shape.items():
            if (found := value.get(name)) is not None:
                try:
                    kept[name] = inner(found)
                except _Misshapen as error:
                    raise _Misshapen(f".{name}{error}") from None
            elif name in required:
                raise _Misshapen(f".{name} is missing")
        return kept

    return trim


def _list(inner: _Trim, wanted: Callable[[Json], object] | None = None) -> _Trim:
    def trim(value: Any) -> list[Any]:
        if not isinstance(value, list):
            raise _wrong(value, list)
        return [inner(item) for item in value if not wanted or not isinstance(item, dict) or wanted(item)]

    return trim


def _map(inner: _Trim) -> _Trim:
    def trim(value: Any) -> Json:
        if not isinstance(value, dict):
            raise _wrong(value, dict)
        return {_text(key): inner(item) for key, item in value.items()}

    return trim


def _shared(inner: _Trim) -> _Trim:
    """A list has a workload's replicas side by side. They get one object for what they have in common."""
    last = None

    def trim(value: Any) -> Any:
        nonlocal last
        kept, before = inner(value), last
        last = kept = before if kept == before else kept
        return kept

    return trim


_ANNOTATIONS = (
    *("kubernetes.io/config.mirror", "slipway.kube/cordon", "slipway.kube/machine", "karpenter.sh/do-not-disrupt"),
    *("cluster.x-k8s.io/machine", "cluster.x-k8s.io/owner-kind", "cluster.x-k8s.io/owner-name"),
    *(SAFE_TO_EVICT, SAFE_VOLUMES),
)


def _annotations(value: Any) -> Json:
    if not isinstance(value, dict):
        raise _wrong(value, dict)
    return {key: value[key] for key in _ANNOTATIONS if key in value}


_METADATA_FIELDS: dict[str, _Trim] = {
    "name": _text,
    "namespace": _text,
    "labels": _shared(_map(_text)),
    "annotations": _shared(_annotations),
    "deletionTimestamp": _as_is,
    "generation": _plain(int),
    "ownerReferences": _shared(_list(_fields(apiVersion=_text, kind=_text, name=_text, controller=_plain(bool)))),
}
_METADATA = _fields("name", **_METADATA_FIELDS)
_READY = _list(_fields("status", type=_text, status=_text), lambda condition: condition.get("type") == "Ready")
_AMOUNTS = _map(lambda value: _text(str(value)))
_RESOURCES = _fields(requests=_AMOUNTS, limits=_AMOUNTS)
_CONTAINERS = _list(_fields(resources=_RESOURCES, restartPolicy=_text))
_VOLUMES = _list(
    _fields(name=_text, emptyDir=_fields(medium=_text), persistentVolumeClaim=_fields(claimName=_text)),
    lambda volume: volume.get("emptyDir") is not None or volume.get("persistentVolumeClaim"),
)
_RULES = _list(_fields("key", "operator", key=_text, operator=_text, values=_list(_text)))
_TERMS = _fields(nodeSelectorTerms=_list(_fields(matchExpressions=_RULES, matchFields=_RULES)))
_FAILURE_RULE = _fields(
    action=_text,
    onExitCodes=_fields(operator=_text, values=_list(_plain(int))),
    onPodConditions=_list(_fields(type=_text, status=_text)),
)
_SHAPES = {
    "Node": _fields(
        "metadata",
        metadata=_fields("name", **_METADATA_FIELDS, finalizers=_list(_text)),
        spec=_fields(unschedulable=_plain(bool), taints=_list(_fields("key", key=_text, value=_text, effect=_text))),
        status=_fields(
            conditions=_READY, nodeInfo=_fields(kubeletVersion=_text), allocatable=_AMOUNTS, capacity=_AMOUNTS
        ),
    ),
    "Pod": _fields(
        "metadata",
        metadata=_fields("name", **_METADATA_FIELDS, creationTimestamp=_as_is),
        spec=_fields(
            nodeName=_text,
            nodeSelector=_shared(_map(_text)),
            affinity=_shared(_fields(nodeAffinity=_fields(requiredDuringSchedulingIgnoredDuringExecution=_TERMS))),
            tolerations=_shared(_list(_fields(key=_text, operator=_text, value=_text, effect=_text))),
            containers=_shared(_CONTAINERS),
            initContainers=_shared(_CONTAINERS),
            resources=_RESOURCES,
            overhead=_AMOUNTS,
            volumes=_shared(_VOLUMES),
        ),
        status=_shared(_fields(phase=_text, startTime=_as_is, conditions=_shared(_READY))),
    ),
    "PodDisruptionBudget": _fields(
        "metadata",
        metadata=_METADATA,
        spec=_fields(selector=_as_is, minAvailable=_as_is, maxUnavailable=_as_is, unhealthyPodEvictionPolicy=_text),
        status=_fields(
            disruptionsAllowed=_plain(int),
            desiredHealthy=_plain(int),
            expectedPods=_plain(int),
            observedGeneration=_plain(int),
            conditions=_list(_fields(reason=_text)),
        ),
    ),
    "Job": _fields(
        "metadata",
        metadata=_fields("name", name=_text, namespace=_text),
        spec=_fields(
            backoffLimit=_plain(int),
            backoffLimitPerIndex=_plain(int),
            podFailurePolicy=_fields(rules=_list(_FAILURE_RULE)),
        ),
        status=_fields(failed=_plain(int)),
    ),
    "PersistentVolume": _fields(
        "metadata",
        metadata=_fields("name", name=_text),
        spec=_fields(
            local=_fields(),
            hostPath=_fields(),
            claimRef=_fields("namespace", "name", namespace=_text, name=_text),
            nodeAffinity=_fields(required=_TERMS),
        ),
        status=_fields(phase=_text),
    ),
}
KINDS = {"Node": "nodes", "Pod": "pods", "PodDisruptionBudget": "budgets", "Job": "jobs", "PersistentVolume": "volumes"}


def trim(kind: str, item: Json, where: str) -> Json:
    """Still shaped as the API's object, without nulls, and not to be changed. `where` names it in the error."""
    try:
        if item.get("kind", kind) != kind:
            raise _Misshapen(f".kind is {item['kind']!r}")
        kept = _SHAPES[kind](item)
    except _Misshapen as error:
        name = item["metadata"].get("name") or "" if isinstance(item.get("metadata"), dict) else ""
        raise SlipwayError(f"{where}: {f'{kind} {name}'.strip()}: {str(error)[1:]}.") from None
    if kind not in ("Node", "PersistentVolume"):
        kept["metadata"].setdefault("namespace", "default")
    kept.setdefault("spec", {})
    return kept


def sort_objects(items: Iterable[tuple[object, Json, str]]) -> dict[str, list[Json]]:
    """From (kind, object, where) to the trimmed lists that KINDS names. Other kinds are left out."""
    found: dict[str, dict[tuple[str, str], Json]] = {kind: {} for kind in KINDS}
    for kind, item, where in items:
        if not isinstance(kind, str):
            raise SlipwayError(f"{where}: has no kind. Save it with: kubectl get nodes,pods,pdb -A -o json")
        if kind in found:
            kept = trim(kind, item, where)
            key = kept["metadata"].get("namespace", ""), kept["metadata"]["name"]
            if found[kind].setdefault(key, kept) is not kept:
                raise SlipwayError(f"{where}: {kind} {'/'.join(filter(None, key))} is given twice.")
    return {plural: list(found[kind].values()) for kind, plural in KINDS.items()}
