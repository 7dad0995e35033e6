"""Private to slipway.kube. Reads the files that users write."""

from __future__ import annotations

import codecs
import os
from typing import Any

from .._base.documents import MAX_BYTES, parse_documents
from .._base.errors import SlipwayError


def read_text(path: str, max_bytes: int = MAX_BYTES) -> str:
    """A text file in UTF-8, or in UTF-16 with a byte-order mark, as PowerShell writes it."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise SlipwayError(f"{path}: cannot be read: {error.strerror}.") from error
    if len(data) > max_bytes:
        raise SlipwayError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB.")
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise SlipwayError(f"{path}: not UTF-8 text (byte {error.start}).") from error


def read_documents(path: str, max_bytes: int = MAX_BYTES) -> list[dict[str, Any]]:
    return parse_documents(read_text(path, max_bytes), path)
