"""Private to slipway.kube. The mirror's images, as an OCI image layout that skopeo and ctr can read."""

from __future__ import annotations

import io
import json
import os
import shutil
import tarfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ..module_utils._base.errors import SlipwayError
from ..module_utils._base.json_data import Json
from ..module_utils._base.wording import listing
from ..module_utils._node.osc.image_file import Image
from ..module_utils._node.osc.mirrors import Reader
from ..module_utils._system.archive import checksum_of
from ..module_utils._system.files import make_folders, publish, read_text, temporary_name, write_atomically

_NAMES = ("org.opencontainers.image.ref.name", "io.containerd.image.name")
_LAYOUT = b'{"imageLayoutVersion": "1.0.0"}'


class ImageStore:
    def __init__(self, mirror: str) -> None:
        self._folder = f"{mirror}/images"
        index = json.loads(read_text(f"{self._folder}/index.json") or '{"manifests": []}')
        self.entries = {entry["annotations"][_NAMES[0]]: entry for entry in index["manifests"]}

    def _path(self, digest: str) -> str:
        return f"{self._folder}/blobs/sha256/{digest.partition(':')[2]}"

    def _parts(self, entry: Json, architectures: Collection[str]) -> Iterator[tuple[str, Json]]:
        """The entry, and all below it, each with its kind. A manifest is read only after it has been yielded."""
        yield "manifests", entry
        manifest = json.loads(Path(self._path(entry["digest"])).read_bytes())
        if "manifests" not in manifest:
            yield from (("blobs", part) for part in (manifest["config"], *manifest["layers"]))
        for child in manifest.get("manifests", ()):
            platform = child.get("platform", {})
            if platform.get("os") == "linux" and platform.get("architecture") in architectures:
                yield from self._parts(child, architectures)

    def add(self, name: str, architectures: Collection[str], read: Reader) -> bool:
        """Whether anything was missing. A list of platforms is kept whole, so that its digest still names it."""
        image, fetched = Image(name, read), False
        for kind, part in self._parts({"digest": image.digest()}, architectures):
            if (
                not os.path.exists(path := self._path(part["digest"]))
                or f"sha256:{checksum_of(path)}" != part["digest"]
            ):
                make_folders(os.path.dirname(path))
                with image.verified(f"{kind}/{part['digest']}") as source, open(temporary_name(path), "wb") as target:
                    shutil.copyfileobj(source, target)
                publish(temporary_name(path), path)
                fetched = True
        top = Path(self._path(image.digest())).read_bytes()
        kind = "index" if "manifests" in json.loads(top) else "manifest"
        entry = {
            "mediaType": json.loads(top).get("mediaType", f"application/vnd.oci.image.{kind}.v1+json"),
            "digest": image.digest(),
            "size": len(top),
            "annotations": dict.fromkeys(_NAMES, name),
        }
        if self.entries.get(name) == entry:
            return fetched
        self.entries[name] = entry
        write_atomically(f"{self._folder}/oci-layout", _LAYOUT, 0o644)
        write_atomically(f"{self._folder}/index.json", self._index(sorted(self.entries)), 0o644)
        return True

    def _index(self, names: Sequence[str]) -> bytes:
        return json.dumps({"schemaVersion": 2, "manifests": [self.entries[name] for name in names]}, indent=1).encode()

    def export(self, names: Sequence[str], architecture: str, path: str) -> None:
        if absent := [name for name in names if name not in self.entries]:
            raise SlipwayError(f"{self._folder} lacks {listing(absent)}. Run slipway.kube.mirror.")
        with tarfile.open(path, "w") as archive:
            for name, data in {"oci-layout": _LAYOUT, "index.json": self._index(names)}.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
            for digest in {
                part["digest"] for name in names for _kind, part in self._parts(self.entries[name], [architecture])
            }:
                archive.add(self._path(digest), os.path.relpath(self._path(digest), self._folder))
