"""Private to slipway.kube. The Lease that names the one run which may disturb a cluster."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any

from .._decide.durations import parse_time
from .._decide.errors import SlipwayError
from .._decide.model import record_on
from .connection import Connection, ignoring

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
NAME = "slipway-lock"
ANNOTATION = "slipway.kube/holder"
# Longer than kubeadm may take on a host, since nothing renews the Lease meanwhile.
DURATION = 1800
_RENEW_EVERY, _MARGIN = 30, 300


class Locked(SlipwayError):
    def __init__(self, holder: str) -> None:
        super().__init__(
            f"The cluster is locked by {holder}. Wait for it, or if it is dead, set slipway_break_lock=true."
        )
        self.holder = holder


class LockLost(SlipwayError):
    """The nodes are another run's now, so this one must not even tidy up."""


def duration_for(steps: Iterable[Mapping[str, Any]]) -> int:
    """Only a step that speaks to the API renews the Lease, so it must outlast the waits between two of those."""
    longest = waited = 0
    for step in steps:
        parts = (step, step.get("arguments") or {}, step.get("checks") or {})
        waited = 0 if step["runner"] == "cluster" else waited + sum(part.get("timeout") or 0 for part in parts)
        longest = max(longest, waited)
    return max(DURATION, int(longest) + _MARGIN)


class Lock:
    """`holder` describes this run. `is_gone` tells whether another holder was a process here that has ended."""

    def __init__(
        self,
        api: Connection,
        holder: Mapping[str, Any],
        is_gone: Callable[[Mapping[str, Any]], bool],
        duration: int = DURATION,
    ) -> None:
        self.api, self.holder, self._is_gone, self._duration = api, holder, is_gone, duration
        self._renewed = time.monotonic()

    def read(self) -> dict[str, Any] | None:
        return self.api.find(f"{LEASES}/{NAME}")

    def is_ours(self, lease: Mapping[str, Any] | None) -> bool:
        return lease is not None and record_on(lease, ANNOTATION) == self.holder

    def rival(self, lease: Mapping[str, Any] | None) -> str | None:
        """Who else holds it, unless they have lost their claim."""
        spec = lease["spec"] if lease else {}
        holder = record_on(lease, ANNOTATION)
        if not lease or not spec.get("holderIdentity") or holder == self.holder or self._is_gone(holder):
            return None
        renewed = parse_time(spec.get("renewTime") or lease["metadata"]["creationTimestamp"], NAME)
        expiry = renewed + timedelta(seconds=spec.get("leaseDurationSeconds") or DURATION)
        if expiry < datetime.now(timezone.utc):
            return None
        return f"{spec['holderIdentity']}, until {expiry:%Y-%m-%d %H:%M:%S} UTC unless it renews"

    def refuse_if_held(self, lease: Mapping[str, Any] | None) -> None:
        if rival := self.rival(lease):
            raise Locked(rival)

    def take(self, force: bool = False) -> None:
        for _attempt in range(3):
            lease = self.read()
            if not force:
                self.refuse_if_held(lease)
            if self._write(lease):
                return
        raise SlipwayError(f"Another run keeps changing the Lease kube-system/{NAME}. Try again.")

    def hold(self) -> None:
        """Proves that the lock is still ours, and renews it."""
        for _attempt in range(3):
            lease = self.read()
            if not self.is_ours(lease):
                taker = lease["spec"].get("holderIdentity") if lease else "nobody"
                raise LockLost(f"This run has lost the cluster's lock, so it stops. The holder is now {taker}.")
            if self._write(lease):
                return
        raise SlipwayError(f"Another run keeps changing the Lease kube-system/{NAME}.")

    def release(self) -> None:
        if (lease := self.read()) and self.is_ours(lease):
            unchanged = {"preconditions": {"resourceVersion": lease["metadata"]["resourceVersion"]}}
            with ignoring(404, 409):
                self.api.request("DELETE", f"{LEASES}/{NAME}", unchanged)

    def ticks(self, timeout: float, pause: float = 0.5) -> Iterator[None]:
        """The one way to wait: yields until the time is up, and keeps the lock meanwhile."""
        deadline = time.monotonic() + timeout
        while True:
            yield
            if time.monotonic() >= deadline:
                return
            if time.monotonic() - self._renewed > _RENEW_EVERY:
                self.hold()
            time.sleep(pause)

    def _write(self, lease: Mapping[str, Any] | None) -> bool:
        """False if someone else wrote first."""
        now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        metadata = {"name": NAME, "annotations": {ANNOTATION: json.dumps(dict(self.holder))}}
        spec = {"holderIdentity": self.holder["name"], "leaseDurationSeconds": self._duration, "renewTime": now}
        with ignoring(404, 409):
            if lease:
                metadata["resourceVersion"] = lease["metadata"]["resourceVersion"]
                self.api.request("PUT", f"{LEASES}/{NAME}", {"metadata": metadata, "spec": spec})
            else:
                self.api.request("POST", LEASES, {"metadata": metadata, "spec": spec})
            self._renewed = time.monotonic()
            return True
        return False
