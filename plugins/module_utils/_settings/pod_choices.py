"""Private to slipway.kube. Reads the variables that say for which pods a rule of the drain holds."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping

from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._base.selectors import parse_selector, validate_selector
from .._model.settings import PodChoice, PodMatch
from .readers import as_fields, as_flag, as_list, as_text, as_words

_FORMS = "true, false, or a list of namespaces and of mappings with a namespace, a selector or both"


def as_pod_choice(value: object, name: str) -> PodChoice:
    with contextlib.suppress(SlipwayError):
        return as_flag(value, name)
    if isinstance(value, str) and any(sorted(value.lower()) == sorted(word) for word in ("true", "false")):
        raise SlipwayError(f"{name} must be {_FORMS}, not {value!r}.")
    chosen: list[PodMatch] = []
    for index, entry in enumerate(as_list(value, name)):
        if isinstance(entry, Mapping):
            given = as_fields(
                entry, f"{name}[{index}]", {"namespace": (_as_namespace, None), "selector": (_as_selector, None)}
            )
            # A variable that was left empty must not widen the consent.
            if not given.keys() & entry.keys() or not all(given[key] for key in entry):
                raise SlipwayError(f"{name}[{index}] has an empty namespace or selector. Fill it in, or take it out.")
            chosen.append({"namespace": given["namespace"], "selector": given["selector"] or {}})
        else:
            chosen += [{"namespace": _as_namespace(word, name), "selector": {}} for word in as_words(entry, name)]
    return chosen


def _as_namespace(value: object, name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text := as_text(value, name)):
        raise SlipwayError(f"{name}: {text!r} is not a namespace's name. Give {_FORMS}.")
    return text


def _as_selector(value: object, name: str) -> Json:
    selector = dict(value) if isinstance(value, Mapping) else parse_selector(as_text(value, name), name)
    validate_selector(selector, name)
    return {key: part for key, part in selector.items() if part}
