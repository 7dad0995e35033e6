# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The osc_render filter. Its documentation is in osc_render.yml."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._base.errors import SlipwayError
from ..module_utils._osc.document import merge, validate_all
from ..module_utils._osc.render.user_data import render
from ..plugin_utils._action import plain
from ..plugin_utils._input.os_configs import parse_config


def osc_render(config: Any, format: str, host_name: str | None = None, max_bytes: int | str | None = None) -> str:
    # A number that came through a template or `-e` is text.
    limit = int(max_bytes) if isinstance(max_bytes, str) and max_bytes.isdecimal() else plain(max_bytes)
    try:
        documents = parse_config(plain(config))
        validate_all(documents, "config")
        return render(merge(documents), plain(format), plain(host_name), limit)
    except SlipwayError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"osc_render": osc_render}
