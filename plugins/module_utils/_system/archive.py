"""Private to slipway.kube. A backup: a gzipped tar of `manifest.json` and the files whose checksums that lists."""

from __future__ import annotations

import gzip
import hashlib
import io
import json
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import IO

from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._model.places import ARCHIVED

MANIFEST, SNAPSHOT, FILES = "manifest.json", "etcd.db", ARCHIVED
# How an encrypted one starts, and how much of either kind tells whose it is: age's header and first chunk.
ENCRYPTED, HEAD = b"age-encryption.org/v1", 2**16 + 512
_MAX_MANIFEST = 16 * 2**20


def private(path: str) -> IO[bytes]:
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")


def checksum(source: IO[bytes], copy: IO[bytes] | None = None) -> str:
    digest = hashlib.sha256()
    while chunk := source.read(2**20):
        digest.update(chunk)
        if copy:
            copy.write(chunk)
    return digest.hexdigest()


def checksum_of(path: str) -> str:
    with open(path, "rb") as file:
        return checksum(file)


def write(path: str, about: Json, sources: Mapping[str, str]) -> None:
    """`sources` has each member's path on this host."""
    listed = {
        name: {"sha256": checksum_of(each), "mode": os.stat(each).st_mode & 0o777} for name, each in sources.items()
    }
    manifest = json.dumps({"format": 1, **about, "members": listed}, indent=1).encode()
    with private(path) as file, tarfile.open(fileobj=file, mode="w:gz", compresslevel=1, dereference=True) as archive:
        head = tarfile.TarInfo(MANIFEST)
        head.size, head.mode = len(manifest), 0o600
        archive.addfile(head, io.BytesIO(manifest))
        for name, source in sources.items():
            archive.add(source, name, recursive=False)


def ca_in(head: bytes) -> str | None:
    """From the start of an archive, which in a large cluster is not yet the whole manifest."""
    try:
        start = zlib.decompressobj(wbits=31).decompress(head, HEAD)
    except zlib.error:
        return None
    found = re.search(rb'"authority": "(\w+)"', start) if start.startswith(MANIFEST.encode()) else None
    return found[1].decode() if found else None


def read(path: str, title: str, open_target: Callable[[str], AbstractContextManager[IO[bytes]]] | None = None) -> Json:
    """The manifest, once every byte has been checked against it, and the `size` of all members."""
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            manifest, found, size = _manifest(archive, title), {}, 0
            for member in iter(archive.next, None):
                if member.name not in manifest["members"] or not member.isfile() or ".." in member.name.split("/"):
                    raise ValueError(f"{member.name!r} is not in its manifest")
                source = archive.extractfile(member) or io.BytesIO()
                with open_target(member.name) if open_target else open(os.devnull, "wb") as target:
                    found[member.name] = checksum(source, target)
                size += member.size
            # gzip's own checksum is at the very end.
            while stream.read(2**20):
                pass
        for name, listed in manifest["members"].items():
            if found.get(name) != listed["sha256"]:
                raise ValueError(f"{name} does not match its checksum")
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError, LookupError, TypeError, ValueError) as error:
        raise SlipwayError(f"{title} is cut short, damaged or no backup: {str(error).rstrip('.')}.") from None
    return {**manifest, "size": size}


def _manifest(archive: tarfile.TarFile, title: str) -> Json:
    first = archive.next()
    if not first or first.name != MANIFEST or first.size > _MAX_MANIFEST or not (file := archive.extractfile(first)):
        raise ValueError(f"it does not start with {MANIFEST}")
    manifest = json.load(file)
    if manifest["format"] != 1:
        raise SlipwayError(f"{title} was made by a newer slipway.kube. Use that release.")
    if SNAPSHOT not in manifest["members"]:
        raise ValueError("it has no snapshot")
    return manifest
