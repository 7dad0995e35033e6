"""Private to slipway.kube. Kubernetes label selectors."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .errors import SlipwayError
from .validation import matching, problems, refuse, require

_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_TERM = re.compile(
    r"(?P<absent>!?)(?P<key>[-\w./]+)(?: *(?P<sign>==?|!=) *(?P<value>[-\w.]*)"
    r"| +(?P<word>in|notin) *\((?P<values>[^()]+)\))?"
)
_key = matching(rf"(?:[a-z0-9](?:[-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}", "a valid label key")


def _value(value: object) -> str | None:
    fault = matching(rf"(?:{_NAME})?", "a valid label value")(value)
    return fault if isinstance(value, str) else f"must be text, not {value!r}. Put it in quotes."


_SELECTOR = {"matchLabels": dict, "matchExpressions": [{"key*": _key, "operator*": _OPERATORS, "values": [_value]}]}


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


def parse_selector(text: str, path: str) -> dict[str, list[dict[str, object]]]:
    """From the form that kubectl's --selector takes."""
    terms: list[dict[str, object]] = []
    for term in re.split(r",(?![^()]*\))", text):
        if not (found := _TERM.fullmatch(term.strip())) or (found["absent"] and (found["sign"] or found["word"])):
            raise SlipwayError(f"{path}: {text!r} is not a label selector, such as app=web,tier!=db.")
        if found["sign"] or found["word"]:
            values = [each.strip() for each in (found["value"] if found["sign"] else found["values"]).split(",")]
            negated = found["sign"] == "!=" or found["word"] == "notin"
            terms.append({"key": found["key"], "operator": "NotIn" if negated else "In", "values": values})
        else:
            terms.append({"key": found["key"], "operator": "DoesNotExist" if found["absent"] else "Exists"})
    return {"matchExpressions": terms}


def validate_selector(selector: Any, path: str) -> None:
    """Refuses what the API server would. `path` names the selector in the error."""
    require(selector, _SELECTOR, path)
    refuse(_problems_of_values(selector, path))


def validate_labels(labels: Mapping[str, object], path: str) -> None:
    refuse(_problems_of_labels(labels, path))


def _problems_of_labels(labels: Mapping[str, object], path: str) -> Iterator[str]:
    for key, value in labels.items():
        yield from problems(key, _key, path)
        yield from problems(value, _value, f"{path}.{key}")


def _problems_of_values(selector: Mapping[str, Any], path: str) -> Iterator[str]:
    yield from _problems_of_labels(selector.get("matchLabels") or {}, f"{path}.matchLabels")
    for index, term in enumerate(selector.get("matchExpressions") or ()):
        if bool(term.get("values")) != (term["operator"] in ("In", "NotIn")):
            fault = "takes no values" if term.get("values") else "needs at least one value"
            yield f"{path}.matchExpressions[{index}].values: {term['operator']} {fault}."
