"""Private to slipway.kube. Chooses how a file's bytes travel in user-data. Pure."""

from __future__ import annotations

import base64
import gzip
import io
from collections.abc import Callable
from typing import Literal

from .actions import File

Encoding = Literal["text", "b64", "gz+b64"]
# About what it costs to name the encoding. It also keeps short files readable.
_SURCHARGE: dict[Encoding, int] = {"text": 0, "b64": 20, "gz+b64": 60}


def encode(file: File, escape: Callable[[str], str]) -> tuple[Encoding, str]:
    """The shortest form. `escape` gives the format's own spelling of a text."""
    if file.legible:
        return "text", escape(file.data.decode())
    forms: dict[Encoding, str] = {"b64": _base64(file.data), "gz+b64": _base64(_compress(file.data))}
    text = file.data.decode(errors="ignore")
    if text.encode() == file.data and not has_placeholder(text):
        forms["text"] = escape(text)
    return min(forms.items(), key=lambda form: len(form[1]) + _SURCHARGE[form[0]])


def has_placeholder(text: str) -> bool:
    """Only a file with transmitUnencoded may show one, or it would be replaced in the others too."""
    return ">>" in text.partition("<<")[2] or "%3E%3E" in text.partition("%3C%3C")[2]


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _compress(data: bytes) -> bytes:
    # gzip.compress() writes a header that differs between Python's versions.
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", mtime=0) as file:
        file.write(data)
    return buffer.getvalue()
