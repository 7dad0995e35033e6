"""Private to slipway.kube. Judges a Node after a restore. Its status is the backup's, until its kubelet speaks."""

from __future__ import annotations

from typing import NamedTuple

from .._base.json_data import Json
from .._model.node_objects import is_ready, kubelet_version
from .skew import unsupported


class Fault(NamedTuple):
    words: str
    # The Node shows it, and a longer wait is unlikely to change it.
    settled: bool


def fault_of(node: Json | None, has_heartbeat: bool, version: str) -> Fault | None:
    """`version` is the restored control plane's."""
    if node is None:
        way_out = "Restart its kubelet, or have its machine replaced."
        return Fault(f"is younger than the backup, and has no Node. {way_out}", settled=True)
    if not has_heartbeat:
        way_out = "Bring it back, or if it is gone for good, run slipway.kube.remove_node."
        return Fault(f"is in the backup, but its kubelet has not reconnected. {way_out}", settled=not is_ready(node))
    if (kubelet := kubelet_version(node)) and unsupported({"the backup": version}, {"node": kubelet}):
        return Fault(f"runs kubelet {kubelet}, which {version} does not support. Replace or reset it.", settled=True)
    return None if is_ready(node) else Fault("is not Ready. See `journalctl -u kubelet` there.", settled=False)
