"""Private to slipway.kube. The resources that a pod takes up on a node, as the scheduler counts them."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import lru_cache

from ..._base.errors import SlipwayError
from ..._base.json_data import Json

_QUANTITY = re.compile(
    r"(\+?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?)([KMGTPE]i|[numkMGTPE]?)"
)
_SCALES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", 1)},
}


def amounts(resources: Json | None) -> dict[str, int]:
    """In thousandths, so that sums are exact."""
    return {name: _thousandths(str(value)) for name, value in (resources or {}).items()}


def requests_of(pod: Json) -> dict[str, int]:
    spec = pod["spec"]
    total = {"pods": 1000}
    peak: dict[str, int] = {}
    # Init containers run in turn, each beside the sidecars that started before it.
    for container in spec.get("initContainers") or ():
        for name, amount in _own(container).items():
            peak[name] = max(peak.get(name, 0), total.get(name, 0) + amount)
        if container.get("restartPolicy") == "Always":
            _add(total, _own(container))
    for container in spec.get("containers") or ():
        _add(total, _own(container))
    for name, amount in peak.items():
        total[name] = max(total.get(name, 0), amount)
    if "resources" in spec:
        total.update(amounts(spec["resources"].get("requests")))
    if "overhead" in spec:
        _add(total, amounts(spec["overhead"]))
    return total


def _own(container: Json) -> dict[str, int]:
    resources = container.get("resources") or {}
    # A request that is left out equals the limit.
    return amounts({**(resources.get("limits") or {}), **(resources.get("requests") or {})})


def _add(total: dict[str, int], more: dict[str, int]) -> None:
    for name, amount in more.items():
        total[name] = total.get(name, 0) + amount


@lru_cache(maxsize=4096)
def _thousandths(text: str) -> int:
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise SlipwayError(f"{text!r} is not a quantity such as 500m or 2Gi.")
    return int(Decimal(match[1]) * _SCALES[match[2]] * 1000)
