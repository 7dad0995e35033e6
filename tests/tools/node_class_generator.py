"""Generates node classes from a definition's own schema: mostly within its limits, and now and then just beyond."""

from __future__ import annotations

import random

from api_server import Json

_SIGNALS = ["memory.available", "nodefs.available", "imagefs.inodesFree"]
_KEYS = {
    "tags": ["team", "Name"] * 4 + ["karpenter.sh/nodepool", "kubernetes.io/cluster/a", "eks:eks-cluster-name"],
    **dict.fromkeys(("evictionHard", "evictionSoft", "evictionSoftGracePeriod"), _SIGNALS[:1] * 6 + _SIGNALS),
    **dict.fromkeys(("kubeReserved", "systemReserved"), ("cpu", "memory", "pid", "ephemeral-storage")),
}
_AMOUNTS = ["5%", "10%", "7.5%", "100Mi", "1Gi", "500M", "1m30s"]
_TEXTS = {
    "subnetSelectorTerms": ["subnet-0a"],
    "securityGroupSelectorTerms": ["sg-0a"],
    "capacityReservationSelectorTerms": ["cr-0a"],
    "ownerID": ["123456789012"],
    "version": ["4.22.1", "4.22.0-rc.1", "4.22.0+b.01", "4.22", "4.022.1", "4.22.0-01"],
}


def generate(schema: Json, dice: random.Random, path: tuple[str, ...] = ()) -> object:
    def odd() -> bool:
        return dice.random() < 0.04

    kind, name = schema["type"], path[-1] if path else ""
    if odd() and dice.random() < 0.4:
        return dice.choice([7, "7", True, ["a"], {"a": 1}, [], {}])
    if kind == "array":
        count = dice.choice([0, schema["maxItems"], schema["maxItems"] + 1]) if odd() else dice.choice([1, 1, 2])
        items = [generate(schema["items"], dice, path) for _each in range(min(count, 2))]
        return (items * count)[:count]
    if kind == "object" and "properties" in schema:
        fields = schema["properties"]
        chosen = dice.sample(sorted(fields), min(len(fields), dice.choice([1, 2, 4] if path else [1, 2])))
        if name == "kubelet" and dice.random() < 0.5:
            chosen = ["evictionHard", "evictionSoft", "evictionSoftGracePeriod"]
        return {**{key: generate(fields[key], dice, (*path, key)) for key in chosen}, **({"other": 1} if odd() else {})}
    if kind == "object":
        keys = [dice.choice(["", "swap"] if odd() else _KEYS[name]) for _each in range(dice.choice([1, 1, 2]))]
        return {key: generate(schema["additionalProperties"], dice, (*path, "value")) for key in keys}
    if kind == "integer":
        least, most = schema.get("minimum", -1), schema.get("maximum", 2**31 - 1)
        return dice.choice([least - 1, most + 1] if odd() else [least, least + 1, most])
    if kind == "boolean":
        return dice.random() < 0.5
    usual = schema.get("enum") or _TEXTS.get(path[0] if name == "id" else name, _AMOUNTS)
    longest = schema.get("maxLength", 9)
    return dice.choice(["", "-1", usual[0].swapcase(), "a" * longest, "a" * (longest + 1)] if odd() else usual)
