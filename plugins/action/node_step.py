# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs one step on a host. Those that move a backup have a part on the controller too."""

from __future__ import annotations

import os
import shutil
from typing import Any

from ..module_utils import _archive
from ..module_utils._decide.errors import SlipwayError
from ..module_utils._host import shelf
from ..module_utils._host.files import remove
from ..plugin_utils import _backups
from ..plugin_utils._host_action import HostAction


class ActionModule(HostAction):
    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        action, given, context = arguments["action"], arguments["arguments"], arguments.get("context", {})
        self._own = self.variables["__observe_settings"]["settings"]
        self._plain, self._sealed = (_backups.scratch(self._own["cluster"], name) for name in ("plain", "sealed"))
        self._holder = context["holder"] if self._task.delegate_to in context.get("host_locks", ()) else None
        if "secrets" in arguments:
            given["secrets"] = arguments["secrets"]
        if action in ("shelve_backup", "fetch_backup"):
            # Files are copied as the user who logs in, so the folder must be that user's.
            self._connection.set_become_plugin(None)
        if action == "fetch_backup":
            return {"value": self._fetch_backup()}
        if relay := getattr(self, f"_{action}", None):
            relay(**given)
            return {"changed": True}
        return {"changed": bool(self.step(action, self._holder, **given))}

    def _take_backup(self, **given: Any) -> None:
        with self.transfers():
            self._connection.fetch_file(self.step("take_backup", self._holder, **given), self._plain)
        _backups.seal(self._own["cluster"], self._own["backup_passphrase"])

    def _shelve_backup(self, folder: str, name: str, keep: int | None) -> None:
        cluster, size = self._own["cluster"], os.path.getsize(self._sealed)
        kept = {"name": name, "sha256": _archive.checksum_of(self._sealed), "cluster": cluster, "keep": keep}
        if self._own["backup_host"]:
            partial = self.step("reserve_backup", folder=folder, cluster=cluster, size=size)
            try:
                self.send(self._sealed, partial)
            finally:
                # After a failed copy, this removes it and says why.
                self.step("commit_backup", partial=partial, **kept)
            return
        partial = shelf.reserve(folder, cluster, size)
        try:
            shutil.copyfile(self._sealed, partial)
            shelf.commit(partial, name, str(kept["sha256"]), cluster, keep)
        except OSError as error:
            raise SlipwayError(f"{folder} cannot take the backup: {error.strerror}.") from None
        finally:
            remove(partial)

    def _fetch_backup(self) -> str:
        wanted = {"folder": self._own["backup_dir"] or "", "cluster": self._own["cluster"], "name": self._own["backup"]}
        self._connection.fetch_file(path := self.step("find_backup", **wanted), self._sealed)
        return path

    def _unpack_backup(self, **given: Any) -> None:
        with self.transfers() as folder:
            self.step("unpack_backup", self._holder, archive=self.send(self._plain, f"{folder}/backup"), **given)
