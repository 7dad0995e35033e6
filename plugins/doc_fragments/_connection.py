# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to slipway.kube."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - The cluster to read, as the path of a kubeconfig file or as its content in a dictionary.
      - The default is the files that E(KUBECONFIG) lists, merged as kubectl merges them, or else C(~/.kube/config).
    type: raw
  context:
    description: The kubeconfig's context to use, instead of its current one.
    type: str
requirements:
  - urllib3, to read a live cluster
"""
