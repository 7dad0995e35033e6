"""Private to slipway.kube. Reads slipway_labels and slipway_taints."""

from __future__ import annotations

from .._base.errors import SlipwayError
from .._base.selectors import validate_labels
from .._model.settings import Taint
from .readers import as_fields, as_list, as_mapping, as_text, one_of

_TAINT = {
    "key": (as_text, ...),
    "value": (as_text, ""),
    "effect": (one_of("NoSchedule", "PreferNoSchedule", "NoExecute"), ...),
}


def as_labels(value: object, name: str) -> dict[str, str]:
    labels = {
        key: as_text("" if text is None else text, f"{name}.{key}") for key, text in as_mapping(value, name).items()
    }
    validate_labels(labels, name)
    return labels


def as_taints(value: object, name: str) -> list[Taint]:
    given = (as_fields(each, f"{name}[{index}]", _TAINT) for index, each in enumerate(as_list(value, name)))
    taints = [Taint(key=each["key"], value=each["value"], effect=each["effect"]) for each in given]
    for index, taint in enumerate(taints):
        validate_labels({taint["key"]: taint["value"]}, f"{name}[{index}]")
    if len({(taint["key"], taint["effect"]) for taint in taints}) < len(taints):
        raise SlipwayError(f"{name} has two taints with the same key and effect.")
    return taints
