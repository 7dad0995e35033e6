# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: batch_is_whole
short_description: Whether no node of a failed batch is left half changed
version_added: 0.1.0
description:
  - Private to this collection's roles. It may change in any release.
author: The slipway.kube authors (!UNKNOWN)
positional: batch, second_half_owed
options:
  _input:
    description: The result of the task that failed.
    type: dict
    required: true
  batch:
    description: The batch's hosts.
    type: list
    elements: str
    required: true
  second_half_owed:
    description: Whether another task was still to change the same hosts.
    type: bool
    required: true
"""

from collections.abc import Callable

from ..module_utils._rollout.setbacks import is_whole


class FilterModule:
    def filters(self) -> dict[str, Callable[..., bool]]:
        return {"batch_is_whole": is_whole}
