# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gives the module the host's proxy."""

from __future__ import annotations

from ..plugin_utils._host_action import HostAction


class ActionModule(HostAction):
    pass
