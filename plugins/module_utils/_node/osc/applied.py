"""Private to slipway.kube. What a node's last apply left on it, for the controller to compare with the inventory."""

from __future__ import annotations

import hashlib
import json
import socket

from ..._kube import encryption
from ..._model.facts import Applied
from ..._model.places import CONTAINERD_CONFIG, RECORD
from ..._osc.entry import Entry, fingerprint, image_fingerprint
from . import containerd_files, named_files
from .disk import Disk
from .state import Store


def _present(entry: Entry | None, receipt: dict[str, str] | None) -> str | None:
    if entry and receipt and receipt["sha256"] == f"sha256:{hashlib.sha256(entry.data).hexdigest()}":
        return image_fingerprint(receipt, entry.mode)
    return fingerprint(entry)


def describe(root: str = "/") -> Applied:
    """containerd's file comes whole, as we found it and as it is, since a document only edits it."""
    store = Store(Disk(root), "node")
    state = store.load()
    found = store.original(CONTAINERD_CONFIG, state) if CONTAINERD_CONFIG in state.files else None
    texts = [(entry or Entry()).data.decode(errors="replace") for entry in (found, store.disk.read(CONTAINERD_CONFIG))]
    view = named_files.View(store.disk)
    return {
        "readers": named_files.readers_of(view, state.files),
        "replaced": [path for path, file in state.files.items() if file["original"]],
        "encryption_file": named_files.flagged(view, "kube-apiserver", encryption.FLAG),
        "hostname": socket.gethostname(),
        "files": {path: _present(store.disk.read(path), file.get("image")) for path, file in state.files.items()},
        "started": {name: unit["started"] for name, unit in state.units.items()},
        "containerd": dict(zip(("found", "present"), texts)),
        "containerd_release": containerd_files.release_of(store.disk, store.disk.read),
    }


def versions(root: str = "/") -> dict[str, str] | None:
    """The programs' versions, unless an apply was left half done."""
    store = Store(Disk(root), "node")
    record = store.disk.read(RECORD)
    return json.loads(record.data)["versions"] if record and store.load().pending is None else None
