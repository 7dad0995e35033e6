"""Private to slipway.kube. Watches a cluster on trial, and says what it saw if the trial must be taken back."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import listing
from ..._health import trial_signs
from ..._health.trial_signs import Requests
from ..._model.node_objects import is_ready
from ..._model.steps.trial import WatchTrial
from ..._model.trial import TRIED, Baseline
from .. import nodes, waits
from ..client.connection import ApiError, Connection
from ..lock import Lock
from . import gates, last_upgrade, settle, soak

_PAUSE, _SILENT = 2, "the API does not answer"
# All workloads and each server's metrics are large, so reading them may take only this share of the time.
_BUSY_SHARE = 0.1
# A look is also slow when a server is lost, and that is no time to look away.
_LONGEST_REST = 15


def _ailing(api: Connection) -> Iterator[str]:
    for node in api.items(nodes.NODES):
        if not is_ready(node) and not soak.comes_or_goes(node):
            yield f"{node['metadata']['name']} is not Ready"
    for kind in ("Deployment", "StatefulSet", "DaemonSet"):
        for each in api.items(f"/apis/apps/v1/{kind.lower()}s"):
            if trial_signs.is_short(kind, each):
                yield f"{kind} {each['metadata']['namespace']}/{each['metadata']['name']} is short of pods"


def _requests(api: Connection) -> dict[str, Requests]:
    return {key: each for text in api.texts("/metrics") for key, each in trial_signs.requests_in(text).items()}


def _components(api: Connection) -> list[Json]:
    return api.items("/api/v1/namespaces/kube-system/pods", labelSelector=f"component in (etcd,{','.join(TRIED)})")


def note_baseline(api: Connection) -> None:
    share = max((each.share for each in _requests(api).values()), default=0)
    last_upgrade.note_baseline(api, Baseline(sorted(_ailing(api)), share))


def watch(lock: Lock, step: WatchTrial) -> None:
    """A fault that is open when the time is up is followed to its end."""
    api = lock.api
    settle.await_none(
        lock, step.patience, lambda: trial_signs.unwell_components(_components(api), step.servers, step.version)
    )
    watched, began = _Watch(api, step), time.monotonic()
    since: dict[str, float] = {}
    open_at_end: set[str] | None = None
    due = began
    for _tick in _ticks(lock):
        if (now := time.monotonic()) < due:
            continue
        fatal, passing = watched.look()
        took = time.monotonic() - now
        due = now + min(took / _BUSY_SHARE, took + _LONGEST_REST)
        since = {fault: since.get(fault, now) for fault in passing}
        waits.note(passing or [f"all is well, and {max(0, step.seconds - (now - began)):.0f} s are left"])
        fatal += [f"{fault}, for {step.patience} s" for fault, first in since.items() if now - first >= step.patience]
        if fatal:
            raise SlipwayError(f"After {now - began:.0f} s of {step.seconds} s, {listing(fatal)}.")
        if now - began >= step.seconds and _SILENT not in since:
            open_at_end = {*since} if open_at_end is None else open_at_end & {*since}
            if not open_at_end:
                return


def _ticks(lock: Lock) -> Iterator[None]:
    """An API that cannot renew the lock has as long to recover as one that cannot be read."""
    while True:
        with contextlib.suppress(ApiError):
            yield from lock.ticks(float("inf"), pause=_PAUSE)
        time.sleep(_PAUSE)


class _Watch:
    def __init__(self, api: Connection, step: WatchTrial) -> None:
        self._api, self._step, self._baseline = api, step, last_upgrade.baseline(api)
        self._starts, self._requests = trial_signs.starts(_components(api)), _requests(api)
        if not self._requests:
            raise SlipwayError("The API servers' /metrics cannot be read, so their errors are unknown. Allow that.")

    def look(self) -> tuple[list[str], list[str]]:
        """The faults that end the trial at once, and those that may pass."""
        api, step = self._api, self._step
        with contextlib.suppress(ApiError):
            pods, requests = _components(api), _requests(api)
            self._requests = {**requests, **self._requests}
            fatal = [
                *(gate.words for gate in gates.shut(api, step.gates)),
                *trial_signs.restarted(self._starts, trial_signs.starts(pods)),
                *trial_signs.too_many_errors(self._requests, requests, self._baseline.error_share),
            ]
            ailing = sorted({*_ailing(api)} - {*self._baseline.ailing})
            return fatal, [*trial_signs.unwell_components(pods, step.servers, step.version), *ailing]
        return [], [_SILENT]
