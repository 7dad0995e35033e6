"""Private to slipway.kube. HTML in which every string is text, unless `tag` made it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from html import escape
from typing import Union

# Control characters, those that reorder text, and the lone surrogates that UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_VOID = frozenset({"input", "link", "meta"})


class Html(str):
    """Joining or formatting it gives a plain string, which is escaped again: a slip shows, and does no harm."""


Content = Union[str, None, Iterable["Content"]]


def tag(selector: str, *content: Content, **attributes: object) -> Html:
    """`selector` is as in CSS: div.wide.quiet. In an attribute's name, _ stands for -."""
    name, *classes = selector.split(".")
    pairs = "".join(
        f' {key.replace("_", "-")}="{_text("" if value is True else str(value))}"'
        for key, value in {"class": " ".join(classes).strip() or None, **attributes}.items()
        if value is not None and value is not False
    )
    return Html(f"<{name}{pairs}>" + ("" if name in _VOID else f"{_flatten(content)}</{name}>"))


def _flatten(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Html) else _text(content)
    return "".join(map(_flatten, content or ()))


def _text(text: str) -> str:
    return escape(_UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text))
