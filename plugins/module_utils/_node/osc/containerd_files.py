"""Private to slipway.kube. containerd's part of an apply: its configuration, as this host's containerd will load it."""

from __future__ import annotations

import contextlib
import glob
import os
import re
from collections.abc import Callable, Mapping

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.places import CONTAINERD_CONFIG, RUNC
from ..._osc.containerd.config import OLDEST, Release, is_drop_in, located
from ..._osc.containerd.loading import Loaded
from ..._osc.containerd.plugins import Path
from ..._osc.document import refuse
from ..._osc.entry import Entry
from ..._osc.wanted import edited_config, named_by
from ..._system import commands
from .disk import Disk

BINARY = "/usr/local/bin/containerd"
# A node is drained when one of these changes.
_SWITCHED = (BINARY, RUNC, "/usr/local/bin/kubelet")
Reader = Callable[[str], "Entry | None"]


def release_of(disk: Disk, read: Reader) -> Release:
    """Of the containerd that runs once the files are as `read` gives them."""
    local = read(BINARY) if disk.live else None
    # Under --check, the folder that names the version may not have been downloaded.
    if local and (named := re.search(r"/containerd-(\d+)\.(\d+)\.", local.link)):
        return int(named[1]), int(named[2])
    binary = commands.which("containerd") if disk.live else None
    if local:
        binary = os.path.join(os.path.dirname(BINARY), local.link) if local.link else BINARY
    elif binary == BINARY:
        binary = "/usr/bin/containerd"  # Our link is about to go.
    if not binary or not os.access(binary, os.X_OK):
        return OLDEST
    printed = re.search(r"\sv?(\d+)\.(\d+)", commands.run([binary, "--version"], check=False).stdout)
    return (int(printed[1]), int(printed[2])) if printed else OLDEST


class ContainerdFiles:
    """`after` has the apply's other files, with None for those that go. `ours` is whether the file is our edit."""

    def __init__(
        self, spec: Json, disk: Disk, after: Mapping[str, Entry | None], base: Entry | None, ours: bool
    ) -> None:
        self._disk, self._after = disk, dict(after)
        release = release_of(disk, self._read)
        self.config, asked = edited_config(base, spec, release)
        disturbing = (path for path in after if path in _SWITCHED or is_drop_in(path))
        if ours and all(after[path] == disk.read(path) for path in disturbing):
            lean = edited_config(base, spec, release, with_defaults=False)
            self.config, asked = lean if lean[0] == disk.read(CONTAINERD_CONFIG) else (self.config, asked)
        self._after[CONTAINERD_CONFIG] = self.config
        loaded = self._load(self._after, release)
        losses = loaded.losses(asked)
        # What is amiss already must not stand in the way of a repair, or of an upgrade that is half done.
        known = self._present_losses(asked) if ours and losses else set()
        refuse(
            "OperatingSystemConfig", [f"{file}: {words}" for file, path, words in losses if (file, path) not in known]
        )
        self.warnings = [f"{loss.file}: {loss.message}" for loss in losses]
        self.socket, self.read = loaded.socket, [*loaded.files, *self._named({}, loaded.patterns)]

    def _read(self, path: str) -> Entry | None:
        return self._after[path] if path in self._after else self._disk.read(path)

    def _present_losses(self, asked: Mapping[Path, object]) -> set[tuple[str, Path]]:
        with contextlib.suppress(SlipwayError):
            present = self._load({}, release_of(self._disk, self._disk.read))
            return {(loss.file, loss.setting) for loss in present.losses(present.in_main_file(asked))}
        return set()

    def _named(self, after: Mapping[str, Entry | None], patterns: list[str]) -> list[str]:
        root = self._disk.root.rstrip("/")
        found = [path.removeprefix(root) for each in patterns for path in glob.glob(glob.escape(root) + each)]
        return [path for each in patterns for path in named_by(each, {*found, *after})]

    def _load(self, after: Mapping[str, Entry | None], release: Release) -> Loaded:
        def content(path: str) -> Entry | None:
            entry = after[path] if path in after else self._disk.read(path, follow=True)
            if entry and entry.link:
                return after.get(target := located(path, entry.link)) or self._disk.read(target, follow=True)
            return entry

        def find(pattern: str) -> dict[str, bytes]:
            return {path: entry.data for path in self._named(after, [pattern]) if (entry := content(path))}

        return Loaded(find, release)
