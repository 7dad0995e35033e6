"""Private to slipway.kube. What each named configuration owns on a host, and what it replaced."""

from __future__ import annotations

import contextlib
import fcntl
import glob
import hashlib
import json
import os
import re
import socket
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from ..._base.errors import SlipwayError
from ..._osc.entry import Entry
from ..._osc.schema import STATE_FOLDER
from ..._osc.wanted import for_host
from ..._system import files
from .disk import Disk

FORMAT = 1


@dataclass
class State:
    # By path: `original`, which describes what was there before us, `sensitive`, for an imageRef `image`, and for
    # containerd's configuration `asked`.
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By name: see units.record.
    units: dict[str, dict[str, Any]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    # While an apply is under way, the units and control-plane components that it has to restart.
    pending: list[str] | None = None


class Store:
    def __init__(self, disk: Disk, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{,62}", name):
            raise SlipwayError(f"name: {name!r} must be 1 to 63 letters, digits, '.', '-' or '_', like `monitoring`.")
        self.disk = disk
        self.name = name
        self.folder = disk.follow(STATE_FOLDER)
        self.path = os.path.join(self.folder, f"{name}.json")
        self.originals = os.path.join(self.folder, f"{name}.originals")
        self.document_path = os.path.join(self.folder, f"{name}.document")

    def load(self) -> State:
        text = files.read_text(self.path)
        if text is None:
            return State()
        try:
            record = json.loads(text)
            if record.pop("format") != FORMAT:
                raise SlipwayError(f"{self.path}: written by a newer slipway.kube. Upgrade the collection.")
            return State(**record)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise SlipwayError(
                f"{self.path}: damaged. Delete it to go on; the files that it owned then count as the host's own."
            ) from None

    def others(self) -> dict[str, State]:
        names = [path[:-5] for path in map(os.path.basename, glob.glob(f"{glob.escape(self.folder)}/*.json"))]
        return {name: Store(self.disk, name).load() for name in sorted(names) if name != self.name}

    def save(self, state: State) -> None:
        if state == State():
            files.remove(self.path)
        else:
            files.write_atomically(self.path, json.dumps({"format": FORMAT, **asdict(state)}, indent=1).encode(), 0o600)
        self.tidy(state)

    def tidy(self, state: State) -> None:
        """Removes the copies that are no longer needed, and what a killed save left."""
        for path in (self.path, self.document_path):
            files.remove(files.temporary_name(path))
        if os.path.isdir(self.originals):
            needed = {self._copy_of(path) for path, record in state.files.items() if record["original"]}
            for unneeded in {os.path.join(self.originals, name) for name in os.listdir(self.originals)} - needed:
                files.remove(unneeded)
            with contextlib.suppress(OSError):
                os.rmdir(self.originals)

    def document(self) -> dict[str, Any] | None:
        return files.read_record(self.document_path).get("document")

    def keep_document(self, document: dict[str, Any] | None) -> None:
        """What a repair or the agent puts back. It holds Secrets, so only a node keeps it, and only its own files."""
        if document is None or self.name != "node":
            files.remove(self.document_path)
            return
        document = for_host(document, socket.gethostname())
        if document != self.document():
            files.write_record(self.document_path, {"document": document})

    def keep_original(self, path: str, entry: Entry) -> None:
        files.write_atomically(self._copy_of(path), entry.data, 0o600)

    def original(self, path: str, state: State) -> Entry | None:
        record = state.files[path]["original"]
        if not record:
            return None
        with open(self._copy_of(path), "rb") as file:
            return Entry(file.read(), record["mode"], record["link"], tuple(record["owner"]) or None)

    def _copy_of(self, path: str) -> str:
        return os.path.join(self.originals, hashlib.sha256(path.encode()).hexdigest())

    @contextlib.contextmanager
    def locked(self, check_mode: bool) -> Iterator[None]:
        """One lock for all names. It is the folder itself, so that check mode needs to write nothing."""
        if check_mode and not os.path.isdir(self.folder):
            yield
            return
        created = self.disk.missing_folders([STATE_FOLDER])
        with contextlib.ExitStack() as stack:
            while True:
                with contextlib.suppress(FileNotFoundError):
                    if not check_mode:
                        files.make_folders(os.path.dirname(self.folder))
                        os.makedirs(self.folder, 0o700, exist_ok=True)
                    descriptor = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
                    stack.callback(os.close, descriptor)
                    fcntl.flock(descriptor, fcntl.LOCK_SH if check_mode else fcntl.LOCK_EX)
                    # The holder that we waited for may have removed the folder.
                    if os.path.samestat(os.fstat(descriptor), os.stat(self.folder)):
                        break
                if check_mode:
                    break
            if not check_mode:
                stack.callback(self.disk.prune, {*created, os.path.dirname(STATE_FOLDER), STATE_FOLDER})
            yield


def describe(entry: Entry | None) -> dict[str, Any] | None:
    return {"mode": entry.mode, "link": entry.link, "owner": list(entry.owner or ())} if entry else None
