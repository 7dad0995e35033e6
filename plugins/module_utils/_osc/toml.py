"""Private to slipway.kube. Reads and writes TOML 1.0, which Python 3.9 cannot.

The reader takes all valid TOML, and leaves some finer errors, such as a reopened table, unnoticed.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

BLANK = r"(?:\s|#[^\n]*)*"
BARE_KEY = r"[A-Za-z0-9_-]+"
ESCAPES = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r", '"': '"', "\\": "\\"}


class Timestamp(str):
    """Kept as it was written."""


def loads(text: str) -> dict[str, Any]:
    """Raises ValueError with the line's number, but not its text, which may hold a password."""
    reader = _Reader(text.replace("\r\n", "\n"))
    try:
        return reader.document()
    except (ValueError, LookupError, OverflowError, RecursionError):
        line = reader.text.count("\n", 0, reader.position) + 1
        raise ValueError(f"line {line} is not valid TOML") from None


def dumps(table: dict[str, Any]) -> str:
    return "".join(f"{line}\n" for line in _lines(table, "")).lstrip("\n")


def _lines(table: dict[str, Any], name: str) -> Iterator[str]:
    pairs = [f"{_key(key)} = {_value(value)}" for key, value in table.items() if not isinstance(value, dict)]
    if name and (pairs or not table):
        yield f"\n[{name}]"
    yield from pairs
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _lines(value, f"{name}.{_key(key)}" if name else _key(key))


def _key(key: str) -> str:
    return key if re.fullmatch(BARE_KEY, key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    if isinstance(value, (float, Timestamp)):
        return str(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def take(self, pattern: str) -> re.Match[str] | None:
        match = re.compile(pattern, re.DOTALL).match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def expect(self, pattern: str) -> str:
        if match := self.take(pattern):
            return match[0]
        raise ValueError

    def document(self) -> dict[str, Any]:
        root: dict[str, Any] = {}
        table = root
        while self.take(BLANK) and self.position < len(self.text):
            if self.take(r"\[\["):
                *parents, last = self.keys()
                self.expect(r"\]\]")
                tables = _descend(root, parents).setdefault(last, [])
                if not isinstance(tables, list):
                    raise ValueError
                tables.append(table := {})
            elif self.take(r"\["):
                table = _descend(root, self.keys())
                self.expect(r"\]")
            else:
                self.pair(table)
            self.expect(r"[ \t]*(#[^\n]*)?(\n|\Z)")
        return root

    def keys(self) -> list[str]:
        keys: list[str] = []
        while not keys or self.take(r"\."):
            self.take(r"[ \t]*")
            keys.append(bare[0] if (bare := self.take(BARE_KEY)) else self.string())
            self.take(r"[ \t]*")
        return keys

    def pair(self, table: dict[str, Any]) -> None:
        *parents, last = self.keys()
        self.expect(r"=[ \t]*")
        table = _descend(table, parents)
        if last in table:
            raise ValueError
        table[last] = self.value()

    def elements(self, closing: str) -> Iterator[None]:
        while self.take(BLANK) and not self.take(closing):
            yield
            self.take(BLANK)
            self.expect(f",|(?={closing})")

    def value(self) -> Any:
        if self.take(r"\["):
            return [self.value() for _element in self.elements(r"\]")]
        if self.take(r"\{"):
            table: dict[str, Any] = {}
            for _element in self.elements(r"\}"):
                self.pair(table)
            return table
        if match := self.take(r"true|false"):
            return match[0] == "true"
        if match := self.take(r"(\d{4}-\d\d-\d\d[Tt ])?\d\d:\d\d:[\d.]+([Zz]|[+-]\d\d:\d\d)?|\d{4}-\d\d-\d\d"):
            return Timestamp(match[0])
        if match := self.take(r"[\w.+-]+"):
            whole = re.fullmatch(r"0[xob]\w+|[+-]?[\d_]+", match[0])
            # Python reads a hexadecimal number of any length, but may refuse to write it.
            return int(str(int(match[0], 0))) if whole else float(match[0])
        return self.string()

    def string(self) -> str:
        if match := self.take(r"'''\n?(.*?'{0,2})'''") or self.take(r"'([^'\n]*)'"):
            return match[1]
        if match := self.take(r'"""\n?((?:[^\\]|\\.)*?"{0,2})"""') or self.take(r'"((?:[^"\\\n]|\\[^\n])*)"'):
            return re.sub(r"\\(?:[ \t]*\n[ \t\n]*|(u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|.))", _unescape, match[1])
        raise ValueError


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    text = "" if not code else chr(int(code[1:], 16)) if len(code) > 1 else ESCAPES[code]
    if "\ud800" <= text <= "\udfff":
        raise ValueError
    return text


def _descend(table: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    for key in keys:
        child = table.setdefault(key, {})
        table = child[-1] if isinstance(child, list) else child
        if not isinstance(table, dict):
            raise ValueError
    return table
