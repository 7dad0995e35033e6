"""Private to slipway.kube. HTTP downloads, retried and checked."""

from __future__ import annotations

import hashlib
import http.client
import re
import time
from collections.abc import Callable, Mapping
from typing import IO, TypeVar
from urllib import error as urllib_error
from urllib.parse import unquote

from ..._base.errors import SlipwayError
from ..._base.versions import parse_version
from ..._nodespec.artifacts import checksum_key
from ..._system.files import write_atomically
from . import network

PAUSES = (0.5, 2, 5)
Result = TypeVar("Result")


class _Damaged(Exception):
    """Worth another try, since a proxy or a broken connection may be the cause."""


def _fetch(url: str, consume: Callable[[IO[bytes]], Result], pauses: tuple[float, ...], timeout: float) -> Result:
    remaining, problem = list(pauses), ""
    while True:
        try:
            with network.open_url(url, timeout, headers=network.authorization(url)) as response:
                return consume(response)
        except urllib_error.HTTPError as error:
            error.close()
            if error.code == 404:
                raise SlipwayError(f"the mirror lacks {url}. Check the version.") from None
            problem = f"{url} gave {error.code} {error.reason}."
            if error.code < 500 and error.code not in (408, 429):
                remaining.clear()
        except _Damaged as error:
            problem = str(error)
        except (OSError, http.client.HTTPException) as error:
            problem = f"{url} cannot be downloaded: {getattr(error, 'reason', error)}."
            if url.startswith("file:"):
                raise SlipwayError(f"{local_path(url)} cannot be read. Run slipway.kube.mirror.") from None
        if not remaining:
            raise SlipwayError(problem)
        time.sleep(remaining.pop(0))


def _text(url: str) -> str:
    return _fetch(url, lambda response: response.read(2**16).decode(errors="replace"), PAUSES[:2], timeout=10)


def newest_patch(release_url: str, series: str) -> str:
    url = f"{release_url}/stable-{series}.txt"
    version = parse_version(_text(url)[:64], url)
    if version.series != series:
        raise SlipwayError(f"{url} names {version}, which is not a patch of {series}.")
    return str(version)


def local_path(url: str) -> str:
    return unquote(url.removeprefix("file://"))


def published_checksum(download: Mapping[str, str]) -> str:
    """Refused unless it is the one that is pinned, if any is."""
    pinned, key = download.get("sha256"), checksum_key(download) if "sha256" in download else ""
    if pinned == "":
        raise SlipwayError(f"slipway_checksums pins other releases of {download['name']}, but lacks {key}. Add it.")
    published = _listed_checksum(download)
    if pinned and published != pinned:
        raise SlipwayError(
            f"{download['checksum_url']} says {published}, but {key} is pinned to {pinned}. Check the mirror, and "
            "slipway_checksums."
        )
    return published


def _listed_checksum(download: Mapping[str, str]) -> str:
    """The file holds a bare hash, or lines of `hash  name`, perhaps inside a signature."""
    name = download["url"].rpartition("/")[2]
    for line in _text(download["checksum_url"]).splitlines():
        match = re.fullmatch(r"([0-9a-fA-F]{64})(?:\s+\*?(?:\S*/)?(\S+))?", line.strip())
        if match and match[2] in (None, name):
            return match[1].lower()
    raise SlipwayError(f"{download['checksum_url']} holds no SHA-256 checksum for {name}.")


def save(download: Mapping[str, str], path: str) -> None:
    expected = published_checksum(download)

    def consume(response: IO[bytes]) -> None:
        digest = hashlib.sha256()
        with open(path, "wb") as file:
            while chunk := response.read(2**20):
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != expected:
            raise _Damaged(
                f"wrong checksum for {download['url']}: it is {digest.hexdigest()}, but "
                f"{download['checksum_url']} says {expected}."
            )

    _fetch(download["url"], consume, PAUSES, timeout=60)


def save_checksums(download: Mapping[str, str], path: str) -> None:
    write_atomically(path, _text(download["checksum_url"]).encode(), 0o644)
