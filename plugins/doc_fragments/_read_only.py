# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to slipway.kube."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: It only reads.
  diff_mode:
    description: Returns what changed, in diff mode.
    support: N/A
    details: It only reads.
  idempotent:
    description: A second run changes nothing.
    support: full
    details: It only reads.
"""
