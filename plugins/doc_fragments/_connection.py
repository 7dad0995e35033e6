# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to slipway.kube."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - The cluster to read, as the path of a kubeconfig file or as its content in a dictionary.
      - The default is the file that E(KUBECONFIG) names, or else C(~/.kube/config).
    type: raw
  context:
    description: The kubeconfig's context to use, instead of its current one.
    type: str
requirements:
  - kubernetes >= 28.1.0, to read a live cluster
"""
