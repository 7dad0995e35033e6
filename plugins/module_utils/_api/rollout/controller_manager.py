"""Private to slipway.kube. Whether kube-controller-manager is at work, which an eviction needs.

It takes an evicted pod out of its Services, and replaces it. The API server evicts without it all the same, and then
requests go to a pod that has ended. It is away after each restart, and it exits when a busy API server is slow to
renew its Lease.
"""

from __future__ import annotations

import time
from collections.abc import Iterable
from datetime import datetime, timezone

from ..._base.durations import parse_time
from ..._base.json_data import Json, field_at
from ..._kube.workloads.placement import CORDON_TAINT
from .. import nodes
from ..client.connection import Connection, ignoring

_LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager"
# A Lease that is this old, and was never seen to be renewed, may be left from before --leader-elect=false.
_ABANDONED_SECONDS = 300


class ControllerManager:
    def __init__(self, api: Connection) -> None:
        self._api = api
        self._renewal: str | None = None
        self._renewed, self._is_in_use = 0.0, False

    def absence(self, drained: Iterable[Json] = ()) -> str:
        """Why it counts as away, or nothing."""
        if self._has_lapsed():
            return "kube-controller-manager has stopped renewing its Lease"
        # A new leader has the Lease well before its controllers have read the cluster.
        for name in (node["metadata"]["name"] for node in drained if _lacks_taint(node)):
            if _lacks_taint(self._api.find(f"{nodes.NODES}/{name}")):
                return f"kube-controller-manager has not answered the cordon of {name} with its taint"
        return ""

    def _has_lapsed(self) -> bool:
        """A Lease that is missing or hidden, as it may be on a managed cluster, says nothing."""
        lease = None
        with ignoring(403):
            lease = self._api.find(_LEASE)
        if not lease or not (renewal := field_at(lease, "spec.renewTime")):
            return False
        # It renews after 2 s of the usual 15.
        silence, usual = self._seconds_since(renewal), lease["spec"].get("leaseDurationSeconds", 15) / 3
        return bool(silence > usual) and (self._is_in_use or silence < _ABANDONED_SECONDS)

    def _seconds_since(self, renewal: str) -> float:
        """Only the first look trusts that its clock agrees with ours. If not, that costs the wait for one renewal."""
        if renewal != self._renewal:
            age = abs(datetime.now(timezone.utc) - parse_time(renewal, "The Lease kube-controller-manager"))
            self._is_in_use = self._renewal is not None
            self._renewed = time.monotonic() - (0 if self._is_in_use else age.total_seconds())
            self._renewal = renewal
        return time.monotonic() - self._renewed


def _lacks_taint(node: Json | None) -> bool:
    taints = field_at(node, "spec.taints") or ()
    return bool(field_at(node, "spec.unschedulable")) and all(taint["key"] != CORDON_TAINT for taint in taints)
