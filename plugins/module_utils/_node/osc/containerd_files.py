"""Private to slipway.kube. containerd's part of an apply: its configuration, as this host's containerd will load it."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.places import CONTAINERD_CONFIG, CONTAINERD_DROP_INS, RUNC
from ..._osc.containerd.config import OLDEST, VERIFIERS, Release, for_verifiers, is_drop_in, located
from ..._osc.containerd.loading import Loaded, Loss
from ..._osc.containerd.plugins import Path
from ..._osc.document import refuse
from ..._osc.entry import Entry, fingerprint
from ..._osc.wanted import edited_config, named_by
from ..._system import commands
from .disk import Disk

BINARY = "/usr/local/bin/containerd"
# A node is drained for another version of one of these.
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


class _Edit(NamedTuple):
    config: Entry
    asked: Mapping[Path, object]
    loaded: Loaded
    losses: list[Loss]


class ContainerdFiles:
    """`after` has the apply's other files, with None for those that go. `earlier` is the state's record of our edit."""

    def __init__(
        self, spec: Json, disk: Disk, after: Mapping[str, Entry | None], base: Entry | None, earlier: Json | None
    ) -> None:
        self._spec, self._disk, self._after, self._base = spec, disk, after, base
        self._release = release_of(disk, lambda path: after[path] if path in after else disk.read(path))
        self.warnings: list[str] = []
        edit = self._edit(with_defaults=True)
        # It is there once the file has our defaults, and tells the next apply whether more is asked than before.
        self.receipt = {"asked": self._digest(edit)}
        if earlier and "asked" not in earlier and (lean := self._without_defaults(edit)):
            edit, self.receipt = lean, {}
        # What is amiss already must not stand in the way of a repair, or of an upgrade that is half done.
        if edit.losses and not (earlier and self.receipt and earlier.get("asked") == self.receipt["asked"]):
            known = self._present_losses(edit.asked) if earlier else set()
            new = (loss for loss in edit.losses if (loss.file, loss.setting) not in known)
            refuse("OperatingSystemConfig", map(str, new))
        self.warnings += map(str, edit.losses)
        self.config, self.socket = edit.config, edit.loaded.socket
        self.read = [*edit.loaded.files, *self._named({}, edit.loaded.patterns)]

    def _edit(self, with_defaults: bool) -> _Edit:
        spec = self._spec
        if with_defaults and self._release >= (2, 1) and self._named(self._after, [f"{VERIFIERS}/*"]):
            spec = {**spec, "criConfig": for_verifiers(spec["criConfig"])}
        config, asked = edited_config(self._base, spec, self._release, with_defaults)
        loaded = self._load({**self._after, CONTAINERD_CONFIG: config}, self._release)
        return _Edit(config, asked, loaded, loaded.losses(asked))

    def _without_defaults(self, whole: _Edit) -> _Edit | None:
        """For a node that an earlier release set up: until it is drained anyway, and while they would do harm."""
        telling = (path for path in self._after if path in _SWITCHED or is_drop_in(path))
        changing = {path: now for path in telling if (now := self._disk.read(path)) != self._after[path]}
        if any(map(is_drop_in, changing)):
            return None
        lean = self._edit(with_defaults=False)
        if harm := [loss for loss in whole.losses if loss not in lean.losses]:
            self.warnings += [f"{CONTAINERD_DROP_INS} is not imported yet, because of {loss}" for loss in harm]
            return lean
        switching = any(changing.get(path) for path in _SWITCHED)
        return None if switching or lean.config != self._disk.read(CONTAINERD_CONFIG) else lean

    def _digest(self, edit: _Edit) -> str:
        """A node's sandbox image follows its Kubernetes version."""
        settings = [each for each in edit.asked.items() if each[0][-1] not in ("sandbox", "sandbox_image")]
        own = [fingerprint(self._after.get(path)) for path in edit.loaded.files if path != CONTAINERD_CONFIG]
        return hashlib.sha256(repr([self._release[0], settings, *filter(None, own)]).encode()).hexdigest()

    def _present_losses(self, asked: Mapping[Path, object]) -> set[tuple[str, Path]]:
        present = self._load({}, release_of(self._disk, self._disk.read))
        return {(loss.file, loss.setting) for loss in present.losses(present.in_main_file(asked))}

    def _named(self, after: Mapping[str, Entry | None], patterns: list[str]) -> list[str]:
        """Unlike Python's, containerd's * takes a leading dot."""
        root = self._disk.root.rstrip("/")
        wider = (f"{glob.escape(root)}{os.path.dirname(each)}/{names}" for each in patterns for names in ("*", ".*"))
        found = {path.removeprefix(root) for each in wider for path in glob.glob(each)}
        return [path for each in patterns for path in named_by(each, {*found, *after})]

    def _load(self, after: Mapping[str, Entry | None], release: Release) -> Loaded:
        def content(path: str) -> Entry | None:
            entry = after[path] if path in after else self._disk.read(path, follow=True)
            if entry and entry.link:
                return after.get(target := located(path, entry.link)) or self._disk.read(target, follow=True)
            return entry

        def find(pattern: str) -> dict[str, bytes | None]:
            found: dict[str, bytes | None] = {}
            for path in self._named(after, [pattern]):
                try:
                    found |= {path: entry.data} if (entry := content(path)) else {}
                except SlipwayError:
                    found[path] = None
            return found

        return Loaded(find, release)
