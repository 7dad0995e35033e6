"""Private to slipway.kube. What may be said of a whole cluster, in a file that anyone may read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from ..._base.json_data import Json

Key = TypeVar("Key")
Value = TypeVar("Value")
Path = tuple[str, ...]


def may_be_secret(name: str, value: object) -> bool:
    """A path, a number or a switch is none, whatever its name."""
    harmless = re.fullmatch(r"/[\w./+-]*|true|false|[\d.hms]{,8}", str(value), re.I)
    named = re.search(r"token|passw|secret|credential|key$|header$", name, re.I)
    return bool((named and not harmless) or re.search(r"://[^/\s]*@|[?&]\w+=|PRIVATE KEY", str(value)))


def common(mappings: Sequence[Mapping[Key, Value]]) -> dict[Key, Value]:
    first = mappings[0] if mappings else {}
    return {key: value for key, value in first.items() if all(key in each and each[key] == value for each in mappings)}


def leaves(document: Mapping[str, object], prefix: Path = ()) -> Iterator[tuple[Path, object]]:
    """Without empty values."""
    for key, value in document.items():
        if isinstance(value, Mapping):
            yield from leaves(value, (*prefix, key))
        elif value not in (None, "", []):
            yield (*prefix, key), value


def nested(values: Mapping[Path, object]) -> Json:
    document: Json = {}
    for (*parents, last), value in sorted(values.items(), key=lambda item: item[0]):
        table = document
        for key in parents:
            table = table.setdefault(key, {})
        table[last] = value
    return document
