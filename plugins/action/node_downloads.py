# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Has a host download its binaries, or sends them if it has no way to a mirror."""

from __future__ import annotations

import os
from typing import Any

from ..module_utils._model.settings import Settings
from ..module_utils._node.install.fetch import local_path
from ..module_utils._nodespec import artifacts
from ..plugin_utils._action import plain
from ..plugin_utils._host_action import HostAction


class ActionModule(HostAction):
    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        pushing = self.settings.get("push") and not self._task.check_mode
        if not pushing:
            return super().act(arguments)
        sources = artifacts.in_folder(Settings(**plain(self.settings)), self.settings["mirror_dir"])

        def in_folder(download: dict[str, str]) -> dict[str, str]:
            return artifacts.downloads(sources, {download["name"]: download["version"]}, download["arch"])[0]

        arguments["downloads"] = [
            each
            for each in arguments["downloads"]
            if "optional" not in each or os.path.exists(local_path(in_folder(each)["url"]))
        ]
        if not (lacking := self.step("lacking_downloads", downloads=arguments["downloads"])):
            return super().act(arguments)
        with self.transfers() as folder:
            for number, download in enumerate(arguments["downloads"]):
                if download in lacking and not download.keys() & {"package", "copy"}:
                    local = in_folder(download)
                    # The folder may hold other builds than upstream's, so only the user's own pins count.
                    download.pop("sha256", None)
                    download.update(local)
                    # The checksum file names the download, so its last name stays.
                    self._low_level_execute_command(f"mkdir {folder}/{number}", sudoable=False)
                    for key in ("url", "checksum_url"):
                        target = f"{folder}/{number}/{os.path.basename(local[key])}"
                        download[key] = f"file://{self.send(local_path(local[key]), target)}"
            return super().act(arguments)
