"""Private to slipway.kube. A setting's old and new value, for a report that anyone may read."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from .json_data import Json

# The name, the old value and the new one.
Change = tuple[str, str, str]
UNSET, HIDDEN = "unset", "(hidden)"
_SECRET_NAME = re.compile(r"token|passw|secret|credential|key$|header", re.I)
_SWITCH_OR_DURATION = r"true|false|(\d{1,6}(\.\d+)?([mun]?s|[hm])){1,3}"
_PATH = r"(/[a-z0-9._-]+)+/?"
_ADDRESS = r"(\d+\.){3}\d+|\[?[0-9a-f]{,4}(:[0-9a-f]{,4}){2,7}\]?"
# Only what has a known shape is shown: an amount, a path, words, a feature gate, a cipher, an address or a plain URL.
_PLAIN = (
    rf"{_SWITCH_OR_DURATION}|{_PATH}|([a-z.-]+[=<])?-?\d{{1,8}}(\.\d+)?(%|[kKMGT]i?|m)?|\.|\d+-\d+|TLS_\w+|VersionTLS1\d"
    r"|([A-Z][a-z]+|[A-Z]{2,5})+(=(true|false))?|[a-z]{1,12}(-[a-z]{1,12}){,2}:?"
    rf"|(https?://)?({_ADDRESS}|([a-z0-9-]+\.)+[a-z]{{2,8}})([:/]\d{{1,5}})?(/[a-z]{{1,12}}){{,3}}/?"
)


def _shown(name: str, value: str | None) -> str:
    if value is None:
        return UNSET
    words = re.findall(r"""[^\s,"'\[\]]+""", re.sub(r"(?m)^\s*- ", "", value))
    pattern = _PLAIN
    if _SECRET_NAME.search(name):
        pattern = _PATH if name.lower().endswith("file") else _SWITCH_OR_DURATION
    is_plain = len(value) < 1000 and all(len(word) < 64 and re.fullmatch(pattern, word) for word in words)
    return (",".join(words) or '""') if is_plain else HIDDEN


def between(old: Mapping[str, str], new: Mapping[str, str], prefix: str) -> list[Change]:
    names = (name for name in sorted({*old, *new}) if old.get(name) != new.get(name))
    return [(prefix + name, _shown(name, old.get(name)), _shown(name, new.get(name))) for name in names]


def flattened(document: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each value that is set, by its dotted path."""
    for key, value in document.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        elif value not in (None, "", []):
            yield prefix + key, value if isinstance(value, str) else json.dumps(value, default=str)


def in_words(changes: Iterable[Change]) -> Iterator[str]:
    return (f"{name} from {old} to {new}" for name, old, new in changes)


def as_diff(changes: Iterable[Change]) -> list[Json]:
    """For Ansible's --diff."""
    rows = list(changes)
    before = "".join(f"{name}: {old}\n" for name, old, _new in rows)
    after = "".join(f"{name}: {new}{', changed' * (new == old)}\n" for name, old, new in rows)
    return [{"before_header": "settings", "after_header": "settings", "before": before, "after": after}] * bool(rows)
