"""Private to slipway.kube. The Lease that names the one run which may disturb a cluster."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any

from .._base.durations import parse_time
from .._base.errors import LockLost, SlipwayError
from .._model.node_objects import record_on
from .._model.refusals import refusal
from .client.connection import Connection, ignoring

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
NAME = "slipway-lock"
ANNOTATION = "slipway.kube/holder"
DURATION, RENEW_EVERY = 90, 10
# An expired Lease is watched for this long. Its holder may be alive, behind an API outage or a slow clock.
GRACE = 2 * RENEW_EVERY


class Locked(SlipwayError):
    def __init__(self, holder: str) -> None:
        super().__init__(
            f"The cluster is locked by {holder}. Wait for it, or if it is dead, set slipway_break_lock=true."
        )
        self.holder = holder


def loss(lease: Mapping[str, Any] | None) -> LockLost:
    taker = lease["spec"].get("holderIdentity") if lease else "nobody"
    return LockLost(f"This run has lost the cluster's lock, so it stops. The holder is now {taker}.")


class Lock:
    """`holder` describes this run. `is_gone` tells whether another holder was a process here that has ended."""

    def __init__(
        self, api: Connection, holder: Mapping[str, Any], is_gone: Callable[[Mapping[str, Any]], bool]
    ) -> None:
        self.api, self.holder, self._is_gone = api, holder, is_gone
        self._renewed = time.monotonic()

    def read(self) -> dict[str, Any] | None:
        return self.api.find(f"{LEASES}/{NAME}")

    def is_ours(self, lease: Mapping[str, Any] | None) -> bool:
        return lease is not None and record_on(lease, ANNOTATION) == self.holder

    def _is_claimed(self, lease: Mapping[str, Any] | None) -> bool:
        """By another run, which is not known to be dead."""
        holder = record_on(lease, ANNOTATION)
        named = bool(lease and lease["spec"].get("holderIdentity"))
        return named and holder != self.holder and not self._is_gone(holder)

    def rival(self, lease: Mapping[str, Any] | None) -> str | None:
        """Who else holds it, unless they have lost their claim."""
        if not lease or not self._is_claimed(lease):
            return None
        spec = lease["spec"]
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
                lease = self._watch(lease)
            if self._write(lease):
                return
        raise SlipwayError(refusal("Locked", f"Another run keeps changing the Lease kube-system/{NAME}. Try again."))

    def _watch(self, expired: dict[str, Any] | None) -> dict[str, Any] | None:
        """The Lease, once nobody has renewed it while the API answered."""
        for _second in range(GRACE) if expired and self._is_claimed(expired) else ():
            time.sleep(1)
            if not (lease := self.read()):
                return None
            if expired and lease["spec"] != expired["spec"]:
                raise Locked(self.rival(lease) or lease["spec"].get("holderIdentity"))
        return expired

    def hold(self) -> None:
        """Proves that the lock is still ours, and renews it."""
        for _attempt in range(3):
            lease = self.read()
            if not self.is_ours(lease):
                raise loss(lease)
            if self._write(lease):
                return
        raise SlipwayError(f"Another run keeps changing the Lease kube-system/{NAME}.")

    def release(self) -> None:
        if (lease := self.read()) and self.is_ours(lease):
            unchanged = {"preconditions": {"resourceVersion": lease["metadata"]["resourceVersion"]}}
            with ignoring(404, 409):
                self.api.request("DELETE", f"{LEASES}/{NAME}", unchanged)

    def ticks(self, timeout: float, pause: float = 0.5) -> Iterator[None]:
        """The one way to wait: yields until the time is up, or the lock is lost."""
        deadline = time.monotonic() + timeout
        while True:
            yield
            if time.monotonic() >= deadline:
                return
            if time.monotonic() - self._renewed > RENEW_EVERY:
                self.hold()
            time.sleep(pause)

    def _write(self, lease: Mapping[str, Any] | None) -> bool:
        """False if someone else wrote first."""
        now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        metadata = {"name": NAME, "annotations": {ANNOTATION: json.dumps(dict(self.holder))}}
        spec = {"holderIdentity": self.holder["name"], "leaseDurationSeconds": DURATION, "renewTime": now}
        with ignoring(404, 409):
            if lease:
                # Without the uid, this would create a Lease that has just been released.
                metadata.update({key: lease["metadata"].get(key) for key in ("resourceVersion", "uid")})
                self.api.request("PUT", f"{LEASES}/{NAME}", {"metadata": metadata, "spec": spec})
            else:
                self.api.request("POST", LEASES, {"metadata": metadata, "spec": spec})
            self._renewed = time.monotonic()
            return True
        return False
