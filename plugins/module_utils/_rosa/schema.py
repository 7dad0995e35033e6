"""Private to slipway.kube. What ROSA's definitions will refuse, for as long as there is no server to ask.

They come only with AutoNode, which cannot be disabled again. From then on the server alone judges.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .._base.json_data import Json, field_at
from .._base.validation import matching, problems, texts, whole
from . import node_class_rules
from .objects import NODE_CLASS, NODE_POOL, title, wished

_COMPARISONS = ("Gt", "Lt", "Gte", "Lte")


def _label_key(key: Any) -> str:
    if not isinstance(key, str):
        return "must be text."
    reserved = key.partition("/")[0].endswith("karpenter.sh") and key != "karpenter.sh/capacity-type"
    return f"Karpenter does not allow {key}." if reserved or key == "kubernetes.io/hostname" else ""


def _node_labels(labels: Any) -> str:
    return texts(labels) or " ".join(filter(None, map(_label_key, labels)))


def _limits(limits: Any) -> str:
    quantity = r"([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?"
    sound = isinstance(limits, dict) and all(re.fullmatch(quantity, str(value)) for value in limits.values())
    return "" if sound else "must map resources to quantities, such as 200 or 1000Gi."


_DURATION = matching(r"([0-9]+[smh])+|Never", "a duration such as 30s or 720h, or Never")
_TAINT = {"key*": str, "effect*": ("NoSchedule", "PreferNoSchedule", "NoExecute"), "value": str, "timeAdded": str}
_REQUIREMENT = {
    "key*": _label_key,
    "operator*": ("In", "NotIn", "Exists", "DoesNotExist", *_COMPARISONS),
    "values": [str],
    "minValues": whole(1, 50),
}
_BUDGET = {
    "nodes": matching(r"(100|[0-9]{1,2})%|[0-9]+", 'a count or a percentage in quotes, such as "2" or "10%"'),
    "reasons": [("Drifted", "Empty", "Underutilized")],
    "schedule": str,
    "duration": matching(r"([0-9]+[hm]|[0-9]+h[0-9]+m)(0s)?", "hours and minutes, such as 8h or 1h30m"),
}
_SPECS: dict[str, object] = {
    NODE_POOL: {
        "template*": {
            "metadata": {"labels": _node_labels, "annotations": texts},
            "spec*": {
                "nodeClassRef*": dict,
                "requirements*": [_REQUIREMENT],
                "taints": [_TAINT],
                "startupTaints": [_TAINT],
                "expireAfter": _DURATION,
                "terminationGracePeriod": matching(r"([0-9]+[smh])+", "a duration such as 48h"),
            },
        },
        # Stricter than Karpenter's own: no Balanced, and no default for consolidateAfter.
        "disruption": {
            "consolidationPolicy": ("WhenEmptyOrUnderutilized", "WhenEmpty"),
            "consolidateAfter*": _DURATION,
            "budgets": [_BUDGET],
        },
        "limits": _limits,
        "weight": whole(1, 100),
        "replicas": whole(0, 2**31),
    },
    NODE_CLASS: node_class_rules.SPEC,
}
_METADATA = {
    "name": matching(
        r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", "lower-case letters and digits, with - or . between them"
    ),
    "labels": texts,
    "annotations": texts,
    "ownerReferences": list,
}


def foreseen_problems(document: Json) -> list[str]:
    rule = {"apiVersion": str, "kind": str, "metadata": _METADATA, "spec*": _SPECS[document["kind"]]}
    found = list(problems(wished(document), rule)) or _problems_between_fields(document)
    return [f"{title(document)}: {problem}" for problem in found]


def _problems_between_fields(document: Json) -> Iterator[str]:
    for requirement in field_at(document, "spec.template.spec.requirements") or ():
        key, operator, values = requirement["key"], requirement["operator"], requirement.get("values") or []
        if operator == "In" and len(values) < (least := requirement.get("minValues") or 1):
            yield f"the requirement on {key} needs {least} or more values."
        if operator in _COMPARISONS and not (len(values) == 1 and re.fullmatch(r"[0-9]+", values[0])):
            yield f"the requirement on {key} needs exactly one value, a whole number in quotes."
    for budget in field_at(document, "spec.disruption.budgets") or ():
        if bool(budget.get("schedule")) != bool(budget.get("duration")):
            yield "a budget needs both schedule and duration, or neither."
