"""Private to slipway.kube. Rolls new settings out to kube-proxy or CoreDNS, and the old ones back if its pods fail."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import NamedTuple

from .._base.errors import RolledBack, SlipwayError
from .._base.json_data import Json, field_at
from .._base.redaction import redact
from .._model.cluster import SystemAddon
from .._model.steps.api import ChangeSystemAddon
from .._nodespec.kubeadm_config import merge
from . import addons, manifests, waits
from .addon_objects import unavailable
from .client.connection import ApiError, Connection
from .lock import Lock

_SYSTEM = "/api/v1/namespaces/kube-system"
# An upgrade does not take this one for a hand edit.
_STAMP = "kubectl.kubernetes.io/restartedAt"
# kube-proxy has no probe, so it is Ready until it crashes.
_STEADY_SECONDS = 10
_HOPELESS = ("ImagePullBackOff", "InvalidImageName", "CrashLoopBackOff")


class _Place(NamedTuple):
    workload: str
    key: str


_PLACES = {"kube-proxy": _Place(addons.KUBE_PROXY, "config.conf"), "coredns": _Place(addons.COREDNS, "Corefile")}


class _State(NamedTuple):
    text: str
    image: str
    stamp: str | None


def _record(name: str) -> str:
    return f"slipway-{name}"


def _state(api: Connection, name: str) -> _State | None:
    template = field_at(api.find(_PLACES[name].workload), "spec.template")
    if not template or not (text := manifests.recall(api, name).get(_PLACES[name].key)):
        return None
    stamp = (template["metadata"].get("annotations") or {}).get(_STAMP)
    return _State(text, template["spec"]["containers"][0]["image"], stamp)


def read(api: Connection) -> dict[str, SystemAddon]:
    found = {}
    for name in _PLACES:
        if state := _state(api, name):
            record = manifests.recall(api, _record(name))
            found[name] = SystemAddon(
                text=state.text,
                image=state.image,
                original=record.get("original", ""),
                asked=json.loads(record.get("asked", "{}")),
                unfinished="undo" in record,
                owed="owed" in record,
            )
    return found


def owe_corefile(api: Connection) -> None:
    manifests.remember(api, _record("coredns"), {**manifests.recall(api, _record("coredns")), "owed": "true"})


def change(lock: Lock, step: ChangeSystemAddon) -> None:
    """What last worked is recorded first, so that a killed run's successor can still go back to it."""
    api, name = lock.api, step.name
    if not (now := _state(api, name)):
        raise SlipwayError(f"kube-system has no {name}, so its settings cannot be applied.")
    record = manifests.recall(api, _record(name))
    old = _State(*json.loads(record["undo"])) if "undo" in record else now
    original = {"original": record.get("original", old.text)} if step.owned or "original" in record else {}
    asked = {"asked": json.dumps(merge(json.loads(record.get("asked", "{}")), step.asked))}
    manifests.remember(api, _record(name), {**record, **original, **asked, "undo": json.dumps(old)})
    new = _State(
        step.text or now.text, step.image or now.image, datetime.now(timezone.utc).isoformat(timespec="seconds")
    )
    try:
        _put(api, name, new)
        _await(lock, name, new.stamp, step.timeout)
    except SlipwayError as error:
        _put(api, name, old)
        try:
            _await(lock, name, None, step.timeout)
        except SlipwayError as second:
            raise SlipwayError(f"{error}\nThe old settings are back, but have not helped yet: {second}") from None
        kept = {} if original.get("original") == old.text else original
        manifests.remember(api, _record(name), {**kept, "asked": record.get("asked", "{}")})
        raise RolledBack(f"{error}\n{name} was rolled back to its old settings, and works again.") from None
    manifests.remember(api, _record(name), {**(original if step.owned else {}), "asked": json.dumps(step.asked)})


def _put(api: Connection, name: str, state: _State) -> None:
    api.patch(f"{_SYSTEM}/configmaps/{name}", {"data": {_PLACES[name].key: state.text}})
    workload = _PLACES[name].workload
    container = {"name": api.get(workload)["spec"]["template"]["spec"]["containers"][0]["name"], "image": state.image}
    template = {"metadata": {"annotations": {_STAMP: state.stamp}}, "spec": {"containers": [container]}}
    # The image follows from kubeadm's settings, so its upgrade must go on moving it.
    path = f"{workload}?fieldManager=kubeadm"
    api.request("PATCH", path, {"spec": {"template": template}}, "application/strategic-merge-patch+json")


def _await(lock: Lock, name: str, stamp: str | None, timeout: float) -> None:
    """It goes node by node, so only a rollout that stands still is late. A pod with that `stamp` must not crash."""
    progress, moved = None, time.monotonic()
    for _tick in lock.ticks(float("inf"), pause=1):
        workload = lock.api.get(_PLACES[name].workload)
        if stamp and (failure := next(_failures(lock.api, workload, stamp), None)):
            raise SlipwayError(failure)
        fault, status = unavailable(workload), workload["status"]
        waits.note([fault])
        if (now := (bool(fault), status.get("updatedNumberScheduled"), status.get("updatedReplicas"))) != progress:
            progress, moved = now, time.monotonic()
        if not fault and time.monotonic() - moved > _STEADY_SECONDS * bool(stamp):
            return
        if fault and time.monotonic() - moved > timeout:
            raise SlipwayError(f"After {timeout:g} s, {fault}.")


def _failures(api: Connection, workload: Json, stamp: str) -> Iterator[str]:
    selector = ",".join(map("=".join, workload["spec"]["selector"]["matchLabels"].items()))
    for pod in api.items(f"{_SYSTEM}/pods", labelSelector=selector):
        is_new, name = (pod["metadata"].get("annotations") or {}).get(_STAMP) == stamp, pod["metadata"]["name"]
        for status in pod["status"].get("containerStatuses") or () if is_new else ():
            reason = field_at(status, "state.waiting.reason")
            if reason in _HOPELESS or status["restartCount"]:
                log = ""
                with contextlib.suppress(ApiError):
                    log = api.text(f"{_SYSTEM}/pods/{name}/log?container={status['name']}&tailLines=5").strip()
                ending = f" Its log ends:\n{redact(log)}" if log else ""
                yield f"Pod kube-system/{name} fails with the new settings ({reason or 'it has crashed'}).{ending}"
