"""Private to slipway.kube. A file's content, mode and owner."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Entry:
    """A regular file, or a symbolic link if `link` is set."""

    data: bytes = field(default=b"", repr=False)
    mode: int = 0
    link: str = ""
    owner: tuple[int, int] | None = field(default=None, compare=False)
    sensitive: bool = field(default=False, compare=False)


def fingerprint(entry: Entry | None) -> str | None:
    return (entry.link or f"{entry.mode:o} {hashlib.sha256(entry.data).hexdigest()}") if entry else None


def image_fingerprint(reference: dict[str, str], mode: int) -> str:
    return f"{mode:o} {reference['image']} {reference['filePathInImage']}"


def parents(path: str) -> Iterator[str]:
    while (path := os.path.dirname(path)) != "/":
        yield path
