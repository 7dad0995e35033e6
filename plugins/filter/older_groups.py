# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: older_groups
short_description: The hosts that an inventory has only under Kubespray's older group names
version_added: 0.1.0
description:
  - Private to this collection's playbooks. It may change in any release.
author: The slipway.kube authors (!UNKNOWN)
options:
  _input:
    description: The variable C(groups).
    type: dict
    required: true
"""

from collections.abc import Callable, Mapping, Sequence

from ..plugin_utils._action import OLDER_GROUPS


def older_groups(groups: Mapping[str, Sequence[str]]) -> list[dict[str, str]]:
    unnamed = {old: new for old, new in OLDER_GROUPS.items() if not groups.get(new)}
    return [{"host": host, "group": new} for old, new in unnamed.items() for host in groups.get(old, ())]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., list[dict[str, str]]]]:
        return {"older_groups": older_groups}
