"""Private to slipway.kube. Stores, prunes and picks one cluster's backups, wherever their folder is."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...module_utils._base.errors import SlipwayError
from ...module_utils._jobs import backup_files
from ...module_utils._system import archive as archives
from . import age


@dataclass
class BackupStore:
    folder: str
    cluster: str
    passphrase: str | None
    # Carries out one of backup_folder's actions, where the folder is.
    ask: Callable[..., Any]

    def add(self, archive: str, name: str, ca: str, keep: int | None, send: Callable[[str, str], object]) -> None:
        """Old backups go only once the new one has been read back."""
        where = {"folder": self.folder, "cluster": self.cluster, "ca": ca}
        # First, since the copy is dropped if it lies idle.
        checksum = archives.checksum_of(archive)
        partial = self.ask("reserve_backup", **where, size=os.path.getsize(archive))
        try:
            send(archive, partial)
        finally:
            # After a failed copy, this removes it and says why.
            self.ask("commit_backup", partial=partial, name=name, sha256=checksum)
        if keep and (surplus := backup_files.surplus(self._files(), ca, name, keep, self._read_ca)):
            self.ask("drop_backups", folder=self.folder, surplus=surplus)

    def choose(self, ca: str | None) -> backup_files.Choice:
        if not (files := self._files()):
            raise SlipwayError(f"{self.folder} has no backup of cluster {self.cluster}.")
        return backup_files.choose(files, ca, self._read_ca, self.folder)

    def locate(self, name: str) -> str:
        return self.ask("find_backup", folder=self.folder, name=name)

    def _files(self) -> list[backup_files.BackupFile]:
        return backup_files.named_for(self.cluster, self.ask("list_backups", folder=self.folder))

    def _read_ca(self, name: str) -> str | None:
        ca, head = self.ask("peek_backup", folder=self.folder, name=name)
        if head and self.passphrase:
            return archives.ca_in(age.first_chunk(base64.b64decode(head), self.passphrase))
        return ca
