"""Private to slipway.kube. Kubernetes label selectors."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .errors import SlipwayError, suggestion

_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"(?:[a-z0-9](?:[-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}")
_VALUE = re.compile(rf"(?:{_NAME})?")


def matches(selector: Mapping[str, Any] | None, labels: Mapping[str, str]) -> bool:
    """As in Kubernetes, an absent selector matches nothing and an empty one matches everything."""
    if selector is None:
        return False
    return all(labels.get(key) == value for key, value in (selector.get("matchLabels") or {}).items()) and all(
        _holds(term, labels) for term in selector.get("matchExpressions") or ()
    )


def _holds(term: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    key, operator = term["key"], term["operator"]
    if operator in ("Exists", "DoesNotExist"):
        return (key in labels) == (operator == "Exists")
    if operator in ("In", "NotIn"):
        return (key in labels and labels[key] in (term.get("values") or ())) == (operator == "In")
    raise SlipwayError(f"{operator!r} is not a selector operator. Use one of {', '.join(_OPERATORS)}.")


def validate_selector(selector: object, path: str) -> None:
    """Refuses what the API server would. `path` names the selector in the error."""
    fields = known_fields(selector, path, ("matchLabels", "matchExpressions"))
    labels = {} if fields.get("matchLabels") is None else fields["matchLabels"]
    if not isinstance(labels, Mapping):
        raise SlipwayError(f"{path}.matchLabels: must be a mapping from label to value.")
    for key, value in labels.items():
        _check_label(key, _KEY, f"{path}.matchLabels")
        _check_label(value, _VALUE, f"{path}.matchLabels.{key}")
    for index, term in enumerate(optional_list(fields.get("matchExpressions"), f"{path}.matchExpressions")):
        _check_term(term, f"{path}.matchExpressions[{index}]")


def known_fields(value: object, path: str, known: Sequence[str]) -> Mapping[str, Any]:
    """A mapping with no misspelt field: one that went unnoticed could widen a selector or lift a limit."""
    if not isinstance(value, Mapping):
        raise SlipwayError(f"{path}: {'is required, and ' if value is None else ''}must be a mapping.")
    for name in value:
        if name not in known:
            hint = suggestion(str(name), known) or f" The fields here are {', '.join(known)}."
            raise SlipwayError(f"{path}{'.' if path else ''}{name}: unknown field.{hint}")
    return value


def optional_list(value: object, path: str) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise SlipwayError(f"{path}: must be a list.")
    return value or []


def _check_term(term: object, path: str) -> None:
    fields = known_fields(term, path, ("key", "operator", "values"))
    _check_label(fields.get("key"), _KEY, f"{path}.key")
    operator = fields.get("operator")
    if operator not in _OPERATORS:
        raise SlipwayError(f"{path}.operator: {operator!r} is not one of {', '.join(_OPERATORS)}.")
    values = optional_list(fields.get("values"), f"{path}.values")
    if bool(values) != (operator in ("In", "NotIn")):
        raise SlipwayError(f"{path}.values: {operator} {'takes no values' if values else 'needs at least one value'}.")
    for index, value in enumerate(values):
        _check_label(value, _VALUE, f"{path}.values[{index}]")


def _check_label(text: object, pattern: re.Pattern[str], path: str) -> None:
    if not isinstance(text, str):
        raise SlipwayError(f"{path}: must be text, not {text!r}. Put it in quotes.")
    if not pattern.fullmatch(text):
        raise SlipwayError(f"{path}: {text!r} is not a valid label {'key' if pattern is _KEY else 'value'}.")
