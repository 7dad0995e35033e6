"""Container images as content-addressed files. Layers are not compressed, which makes them quick to build and pull."""

from __future__ import annotations

import hashlib
import json
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from .system import sha256

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
LAYER = "application/vnd.oci.image.layer.v1.tar"

Descriptor = dict[str, Any]
# A path in the image, and the file to put there or the target of a symbolic link.
Files = Mapping[str, "Path | str"]


def _entry(name: str, kind: bytes) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.type = kind
    entry.mode = 0o1777 if name == "tmp" else 0o755
    return entry


def add_layer(store: Path, files: Files, empty_folders: Sequence[str] = ()) -> Descriptor:
    store.mkdir(parents=True, exist_ok=True)
    draft = store / "layer"
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    with tarfile.open(draft, "w") as archive:
        for folder in sorted({*folders, *empty_folders}):
            archive.addfile(_entry(folder, tarfile.DIRTYPE))
        for name, source in sorted(files.items()):
            if isinstance(source, str):
                entry = _entry(name, tarfile.SYMTYPE)
                entry.linkname = source
                archive.addfile(entry)
            else:
                entry = _entry(name, tarfile.REGTYPE)
                entry.size = source.stat().st_size
                with source.open("rb") as content:
                    archive.addfile(entry, content)
    blob = draft.rename(store / sha256(draft))
    return {"mediaType": LAYER, "digest": f"sha256:{blob.name}", "size": blob.stat().st_size}


def _add_json(store: Path, media_type: str, document: Mapping[str, Any]) -> Descriptor:
    content = json.dumps(document).encode()
    digest = hashlib.sha256(content).hexdigest()
    (store / digest).write_bytes(content)
    return {"mediaType": media_type, "digest": f"sha256:{digest}", "size": len(content)}


def add_image(store: Path, name: str, layers: Sequence[Descriptor], command: Mapping[str, list[str]]) -> None:
    """Record an image in the store's `index.json`. Its layers may be in another store."""
    config = {
        "architecture": "amd64",
        "os": "linux",
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]},
        # The label makes each tag an image of its own, or the kubelet would report one tag for another.
        "config": {"Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"], "Labels": {"name": name}, **command},
    }
    manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": _add_json(store, CONFIG, config), "layers": layers}
    index = store / "index.json"
    images = json.loads(index.read_text()) if index.exists() else {}
    index.write_text(json.dumps({**images, name: _add_json(store, MANIFEST, manifest)["digest"]}))
