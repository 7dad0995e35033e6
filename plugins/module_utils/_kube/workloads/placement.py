"""Private to slipway.kube. Which nodes a pod may run on, by their labels and taints."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_, or_

from ..._base.json_data import Json

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# Our own cordon brings this taint, and both are gone before the next batch.
CORDON_TAINT = "node.kubernetes.io/unschedulable"


class Placement:
    """Answers are sets of nodes, as integers in which bit N stands for `nodes[N]`."""

    def __init__(self, nodes: Sequence[Json]) -> None:
        self._all = (1 << len(nodes)) - 1
        self._index = {node["metadata"]["name"]: index for index, node in enumerate(nodes)}
        self._labelled: dict[tuple[str, str | None], int] = defaultdict(int)
        self._tainted: dict[tuple[str, str, str], int] = defaultdict(int)
        self._known: dict[str, int] = {}
        for index, node in enumerate(nodes):
            for key, value in (node["metadata"].get("labels") or {}).items():
                self._labelled[key, value] |= 1 << index
                self._labelled[key, None] |= 1 << index
            for taint in node.get("spec", {}).get("taints") or ():
                if taint.get("effect") in ("NoSchedule", "NoExecute") and taint["key"] != CORDON_TAINT:
                    self._tainted[taint["key"], taint.get("value", ""), taint["effect"]] |= 1 << index

    def named(self, names: Iterable[str]) -> int:
        return reduce(or_, (1 << self._index[name] for name in names if name in self._index), 0)

    def accepting(self, spec: Json) -> int:
        selector, tolerations = spec.get("nodeSelector") or {}, spec.get("tolerations") or ()
        required = spec.get("affinity", {}).get("nodeAffinity", {}).get(_REQUIRED)
        signature = repr((selector, tolerations, required))
        if signature not in self._known:
            nodes = reduce(and_, (self._labelled.get(pair, 0) for pair in selector.items()), self._all)
            for taint, tainted in self._tainted.items():
                if not any(_tolerates(toleration, *taint) for toleration in tolerations):
                    nodes &= ~tainted
            if required:
                nodes &= reduce(or_, map(self._meeting, required.get("nodeSelectorTerms") or ()), 0)
            self._known[signature] = nodes
        return self._known[signature]

    def _meeting(self, term: Json) -> int:
        """Gt and Lt count as met by any node that has the label."""
        nodes = self._all if term else 0
        for rule in term.get("matchExpressions") or ():
            values = rule.get("values") or () if rule["operator"] in ("In", "NotIn") else [None]
            having = reduce(or_, (self._labelled.get((rule["key"], value), 0) for value in values), 0)
            nodes &= ~having if rule["operator"] in ("NotIn", "DoesNotExist") else having
        for rule in term.get("matchFields") or ():
            having = self.named(rule.get("values") or ())
            nodes &= ~having if rule["operator"] == "NotIn" else having
        return nodes


def tolerates_cordon(pod: Json) -> bool:
    return any(_tolerates(each, CORDON_TAINT, "", "NoSchedule") for each in pod["spec"].get("tolerations") or ())


def _tolerates(toleration: Json, key: str, value: str, effect: str) -> bool:
    return (
        (toleration.get("key") or key) == key
        and (toleration.get("effect") or effect) == effect
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == value)
    )
