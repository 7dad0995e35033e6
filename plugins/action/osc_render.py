# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Renders documents to user-data on the controller."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._base.errors import SlipwayError
from ..module_utils._osc.document import content_hash, merge, validate_all
from ..module_utils._osc.render.user_data import FORMATS, is_sensitive, render
from ..plugin_utils._action import ControllerAction
from ..plugin_utils._input.os_configs import given_documents

ARGUMENTS = {
    "config": {"type": "raw"},
    "src": {"type": "path"},
    "format": {"type": "str", "required": True, "choices": list(FORMATS)},
    "host_name": {"type": "str"},
    "max_bytes": {"type": "int"},
}


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        checked = ArgumentSpecValidator(ARGUMENTS).validate(arguments)
        if checked.error_messages:
            raise SlipwayError(f"Invalid options: {'; '.join(checked.error_messages)}")
        options = checked.validated_parameters
        source, documents = given_documents(self, options["config"], options["src"])
        validate_all(documents, source)
        merged = merge(documents)
        content = render(merged, options["format"], options["host_name"], options["max_bytes"])
        result: dict[str, Any] = {"content": content, "hash": content_hash(merged)}
        if is_sensitive(merged):
            # Only now, so that an error, which quotes no content, can still be read.
            # ansible-core 2.19 reads the result's mark. Before that, the task's own setting overwrote it.
            self._task.no_log = result["_ansible_no_log"] = True
        return result
