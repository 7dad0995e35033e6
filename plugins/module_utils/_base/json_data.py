"""Private to slipway.kube. Plain data, as JSON and YAML hold it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]


def field_at(value: Any, path: str) -> Any:
    """By a dotted path. None if it is not there."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


Object = Mapping[str, Any]


def section(value: object, *path: str) -> Object:
    """The mapping at `path`, or an empty one."""
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, Mapping) else {}
