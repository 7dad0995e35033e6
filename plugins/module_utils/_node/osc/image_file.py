"""Private to slipway.kube. Takes one file out of a container image.

It talks to the registry itself, since containerd is not there yet on a bare host, or in a folder for an image.
"""

from __future__ import annotations

import hashlib
import http.client
import json
import posixpath
import re
import tarfile
import tempfile
from collections.abc import Callable
from typing import IO, Any, TypeVar

from ..._base.errors import SlipwayError
from ..._osc.entry import parents
from ..._osc.schema import IMAGE, full_name
from ..._system.commands import architecture
from . import mirrors

MAX_BYTES = 512 * 2**20
Result = TypeVar("Result")


class Unavailable(SlipwayError):
    """No registry gave it."""


def fetch(
    reference: dict[str, str], read: mirrors.Reader, present: bytes | None, receipt: dict[str, str]
) -> tuple[bytes, dict[str, str]]:
    """The content, and a receipt. With the last one, content that is `present` is fetched only if the tag has moved."""
    image = Image(reference["image"], read)
    intact = present is not None and receipt.items() >= {**reference, "sha256": _digest(present)}.items()
    try:
        if present is not None and intact and receipt["digest"] == image.digest():
            return present, receipt
    except Unavailable:
        # A registry's outage must not hold up the rest of the document.
        return present or b"", receipt
    data = image.read(posixpath.normpath("/" + reference["filePathInImage"].lstrip("/")))
    return data, {**reference, "sha256": _digest(data), "digest": image.digest()}


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


class Image:
    def __init__(self, name: str, read: mirrors.Reader) -> None:
        given = IMAGE.fullmatch(name)
        parts = given and IMAGE.fullmatch(full_name(given))
        if not parts:
            raise SlipwayError(f"{name} is not an image's name.")
        self._name, self._tag, self._digest = name, parts["tag"], parts["digest"]
        self._registry, self._repository = parts["registry"], parts["repository"]
        self._endpoints = mirrors.endpoints(self._registry, read)

    def digest(self) -> str:
        if not self._digest:
            # Docker Hub counts a GET against its limit, and not a HEAD.
            path = f"manifests/{self._tag}"
            named = self._first(path, lambda response: response.headers.get("Docker-Content-Digest"), "HEAD")
            self._digest = named or self._first(path, lambda response: _digest(response.read(2**22)))
        if not re.fullmatch(r"sha256:[0-9a-f]{64}", self._digest):
            raise SlipwayError(f"The registry gives {self._name} no SHA-256 digest.")
        return self._digest

    def read(self, path: str) -> bytes:
        try:
            for layer in reversed(self._manifest(self.digest())["layers"]):
                if "zstd" in layer["mediaType"]:
                    raise SlipwayError(f"{self._name} has zstd layers. Push it with gzip.")
                with self.verified(f"blobs/{layer['digest']}") as file, tarfile.open(fileobj=file) as archive:
                    members = {posixpath.normpath("/" + member.name.lstrip("/")): member for member in archive}
                    if path in members:
                        return self._extract(archive, members[path], path)
                    if self._hides(members, path):
                        break
        except (EOFError, KeyError, TypeError, ValueError, tarfile.TarError) as error:
            raise SlipwayError(f"{self._name} is not a usable image: {error!r}.") from None
        raise SlipwayError(f"{self._name} has no file {path}.")

    def _extract(self, archive: tarfile.TarFile, member: tarfile.TarInfo, path: str) -> bytes:
        if member.issym():
            raise SlipwayError(f"in {self._name}, {path} is a link to {member.linkname}. Name the real path.")
        if not (file := archive.extractfile(member)):
            raise SlipwayError(f"in {self._name}, {path} is not a regular file.")
        if member.size > MAX_BYTES or len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise SlipwayError(f"in {self._name}, {path} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
        return data

    def _hides(self, members: dict[str, tarfile.TarInfo], path: str) -> bool:
        """Whether a layer takes away what those below it have there."""
        for each in (path, *parents(path)):
            folder, name = posixpath.split(each)
            if each in members and not members[each].isdir():
                raise SlipwayError(f"in {self._name}, {each} is a link or a file. Name the real path.")
            if {posixpath.join(folder, f".wh.{name}"), posixpath.join(folder, ".wh..wh..opq")} & members.keys():
                return True
        return False

    def _manifest(self, digest: str) -> dict[str, Any]:
        with self.verified(f"manifests/{digest}") as file:
            manifest = json.load(file)
        if "manifests" not in manifest:
            return manifest
        ours = {"os": "linux", "architecture": architecture()}
        for entry in manifest["manifests"]:
            if entry.get("platform", ours).items() >= ours.items():
                return self._manifest(entry["digest"])
        raise SlipwayError(f"{self._name} is not built for linux/{ours['architecture']}.")

    def verified(self, path: str) -> IO[bytes]:
        def save(response: http.client.HTTPResponse) -> IO[bytes]:
            file, digest = tempfile.TemporaryFile(dir="/var/tmp"), hashlib.sha256()  # noqa: SIM115
            while chunk := response.read(2**20):
                digest.update(chunk)
                file.write(chunk)
            if not path.endswith(f"/sha256:{digest.hexdigest()}"):
                file.close()
                raise OSError("the content does not match its digest")
            file.seek(0)
            return file

        return self._first(path, save)

    def _first(self, path: str, consume: Callable[[http.client.HTTPResponse], Result], method: str = "GET") -> Result:
        faults = []
        for endpoint in self._endpoints:
            if endpoint.resolves or "/sha256:" in path:
                try:
                    with endpoint.ask(f"{self._repository}/{path}?ns={self._registry}", method) as response:
                        return consume(response)
                except (OSError, http.client.HTTPException) as error:
                    faults.append(f"{endpoint.root}: {getattr(error, 'reason', error)}")
        raise Unavailable(f"{self._name} cannot be pulled ({'; '.join(faults)}).")
