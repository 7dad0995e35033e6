"""Private to slipway.kube. Checks the shape of what users write: documents, selectors, and variables that have fields.

A rule is a type, a tuple of choices, a list of one rule, a mapping of rules (`*` marks a required field), a function
that returns what is wrong, or Refined. A misspelt field is always a problem: unnoticed, it could
widen a selector or lift a limit.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from .errors import SlipwayError, suggestion

MAX_PROBLEMS = 50
SURROGATE = re.compile(r"[\ud800-\udfff]")
_KINDS = {str: "text", bool: "true or false", dict: "a mapping", list: "a list"}


class Refined:
    """A rule, and functions that judge only a value which has passed it."""

    def __init__(self, rule: object, *checks: Callable[[Any], str | None]) -> None:
        self.rule, self.checks = rule, checks


def require(value: object, rule: object, where: str = "") -> None:
    refuse(problems(value, rule, where))


def refuse(found: Iterable[str]) -> None:
    # Stops early, since a suggestion for each of a million unknown fields would take minutes.
    if lines := list(itertools.islice(found, MAX_PROBLEMS + 1)):
        more = ["There are more problems."] * (len(lines) > MAX_PROBLEMS)
        raise SlipwayError("\n".join([*lines[:MAX_PROBLEMS], *more]))


def problems(value: Any, rule: Any, where: str = "") -> Iterator[str]:
    kind = type(rule) if isinstance(rule, (dict, list)) else rule
    if isinstance(kind, type) and not isinstance(value, kind):
        yield f"{where}: must be {_KINDS[kind]}, not {'empty' if value is None else type(value).__name__}."
    elif isinstance(value, str) and SURROGATE.search(value):
        yield f"{where}: is not valid Unicode. Binary content needs `encoding: b64`."
    elif isinstance(rule, dict):
        yield from _field_problems(value, rule, f"{where}." if where else "")
    elif isinstance(rule, list):
        for index, item in enumerate(value):
            yield from problems(item, rule[0], f"{where}[{index}]")
    elif isinstance(rule, tuple):
        if value not in rule:
            choices = " or ".join(", ".join(map(repr, filter(None, rule))).rsplit(", ", 1))
            yield f"{where}: must be {choices}.{suggestion(str(value), rule)}"
    elif isinstance(rule, Refined):
        faults = (fault for check in rule.checks for fault in problems(value, check, where))
        yield from list(itertools.islice(problems(value, rule.rule, where), MAX_PROBLEMS + 1)) or faults
    elif not isinstance(rule, type) and (problem := rule(value)):
        yield f"{where}: {problem}"


def _field_problems(value: Mapping[str, object], rule: Mapping[str, object], prefix: str) -> Iterator[str]:
    fields = {name.rstrip("*"): inner for name, inner in rule.items()}
    for name, item in value.items():
        if name not in fields:
            hint = suggestion(str(name), fields) or f" The fields here are {', '.join(fields)}."
            yield f"{prefix}{name}: unknown field.{hint}"
        elif item is not None:
            yield from problems(item, fields[name], prefix + name)
    for name in fields:
        if f"{name}*" in rule and value.get(name) is None:
            yield f"{prefix}{name}: is required."


def matching(pattern: str, description: str) -> Callable[[object], str | None]:
    def check(value: object) -> str | None:
        return None if isinstance(value, str) and re.fullmatch(pattern, value) else f"{value!r} is not {description}."

    return check


def whole(least: int, most: int) -> Callable[[Any], str]:
    def fault(value: Any) -> str:
        fits = isinstance(value, int) and not isinstance(value, bool) and least <= value <= most
        return "" if fits else f"must be from {least} to {most}{', without quotes' * isinstance(value, str)}."

    return fault


def texts(mapping: Any) -> str:
    sound = isinstance(mapping, dict) and all(isinstance(value, str) for value in mapping.values())
    return "" if sound else "must map names to text. Put numbers, true and false in quotes."
