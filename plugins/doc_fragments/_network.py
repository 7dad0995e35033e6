# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to slipway.kube."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  network:
    description: The host's proxy, CAs and credentials, as one JSON text. The action plugin adds it.
    type: str
"""
