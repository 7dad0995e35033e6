# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Has a host pull its images, or sends them if it has no way to a registry."""

from __future__ import annotations

import tempfile
from typing import Any

from ansible import constants

from ..plugin_utils._host_action import HostAction
from ..plugin_utils._image_store import ImageStore


class ActionModule(HostAction):
    _supports_check_mode = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if not self.settings.get("push"):
            return super().act(arguments)
        versions = {version: arguments["images"][version] for version in arguments["versions"]}
        wanted = {"versions": versions, "control_plane": arguments["control_plane"], "others": arguments["others"]}
        if not (lacking := self.step("lacking_images", **wanted)):
            return {}
        with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP) as file:
            ImageStore(self.settings["mirror_dir"]).export(
                lacking, self.variables["__observe_host"]["facts"]["arch"], file.name
            )
            with self.transfers() as folder:
                self.step("load_images", archive=self.send(file.name, f"{folder}/images.tar"), images=lacking)
        return {"changed": True}
