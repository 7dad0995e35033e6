"""Private to slipway.kube. The files below a root folder, addressed as the host sees them."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterable

from ..._base.errors import SlipwayError
from ..._osc.entry import Entry, parents
from ..._system import files


class Disk:
    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self._folders: dict[str, str] = {}

    @property
    def live(self) -> bool:
        """Whether these are the files that the running systemd reads."""
        return self.root == "/"

    def locate(self, path: str) -> str:
        """Follows links on the way, but not one at the end: that is replaced, not written through."""
        folder, name = os.path.split(path)
        if folder not in self._folders:
            self._folders[folder] = self.follow(folder)
        return os.path.join(self._folders[folder], name)

    def follow(self, path: str) -> str:
        real = os.path.realpath(os.path.join(self.root, path.lstrip("/")))
        if os.path.commonpath([real, self.root]) != self.root:
            raise SlipwayError(f"{path}: a symbolic link leads out of {self.root}, to {real}. Name the real path.")
        return real

    def escape(self, path: str) -> str | None:
        """Says so, if a link on the way leads out of the root."""
        try:
            self.locate(path)
        except SlipwayError as error:
            return str(error)
        return None

    def read(self, path: str, follow: bool = False) -> Entry | None:
        real = self.follow(path) if follow else self.locate(path)
        try:
            status = os.lstat(real)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISLNK(status.st_mode):
            return Entry(link=os.readlink(real))
        if not stat.S_ISREG(status.st_mode):
            raise SlipwayError(f"{path}: is a folder or a special file, so it is not replaced. Move it away first.")
        with open(real, "rb") as file:
            return Entry(file.read(), stat.S_IMODE(status.st_mode), owner=(status.st_uid, status.st_gid))

    def write(self, path: str, entry: Entry | None) -> None:
        if entry is None:
            files.remove(self.locate(path))
        elif entry.link:
            files.link_atomically(self.locate(path), entry.link)
        else:
            files.write_atomically(self.locate(path), entry.data, entry.mode, entry.owner if not os.geteuid() else None)

    def missing_folders(self, paths: Iterable[str]) -> set[str]:
        folders = {folder for path in paths for folder in parents(path)}
        return {folder for folder in folders if not os.path.lexists(self.locate(folder))}

    def prune(self, folders: Iterable[str]) -> list[str]:
        """Removes the empty ones, and returns the rest."""
        ordered = sorted(folders)
        for folder in reversed(ordered):
            with contextlib.suppress(OSError):
                os.rmdir(self.locate(folder))
        return [folder for folder in ordered if os.path.isdir(self.locate(folder))]
