"""Private to slipway.kube. Begins and ends a trial on this host. etcd's static pod is never touched."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import re
import time
from collections.abc import Iterator, Mapping

from ..._base.errors import RolledBack, SlipwayError
from ..._base.versions import parse_version, readable
from ..._kube import emulation
from ..._model.trial import TRIED, Trial
from ..._system.files import locked, read_record, remove, write_atomically, write_record
from ..._system.waiting import await_none
from ..install import images
from ..kubeadm import kubeadm
from ..os import cri
from . import control_plane, manifests, trial_pods
from .replacement import Hastener, Replacement, nudge_mirror_pods

# What the static pods cannot say: that they have yet to be seen working, or that another host may have committed.
RECORD = "/var/lib/slipway/trial.json"
# A killed run's module goes on by itself.
_LOCK = "/run/slipway/trial.lock"
_START_SECONDS, _MIRROR_SECONDS = 120, 90


def _texts() -> dict[str, str]:
    return {name: manifests.text_of(name) or "" for name in TRIED}


def observe() -> Trial | None:
    record, texts = read_record(RECORD), _texts()
    tried = [text for text in texts.values() if trial_pods.base_of(text)]
    if not tried:
        ending = record.get("stage") == "ending" and record["base"] == trial_pods.version_of(texts[TRIED[0]])
        return Trial(base=record["base"], version=record["version"], stage="ending") if ending else None
    versions = {trial_pods.version_of(text) or "" for text in tried}
    whole, base = len(tried) == len(TRIED) and len(versions) == 1, trial_pods.base_of(tried[0]) or ""
    return Trial(base=base, version=max(versions), stage=record.get("stage", "running" if whole else "partial"))


def alpha_features() -> list[str]:
    """Those that were turned on: 1.32 has one that is on by default. Only a component knows each gate's stage."""
    found = set()
    for name in TRIED:
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
            metrics = control_plane.read_from(name, "/metrics")
            alpha = {*re.findall(r'(?m)^kubernetes_feature_enabled\{name="(\w+)",stage="ALPHA"\} 1', metrics)}
            asked = {*re.findall(r"(?i)(\w+) *= *(?:t|1)", manifests.flag(name, "feature-gates") or "")}
            found |= alpha if "AllAlpha" in asked else alpha & asked
    served = (manifests.flag("kube-apiserver", "runtime-config") or "").split(",")
    apis = [each.partition("=")[0] for each in served if re.search("alpha|api/all", each) and "=false" not in each]
    return [*sorted(found), *apis]


def begin(version: str, timeout: float, canary: bool = True) -> bool:
    with locked(_LOCK):
        old = _texts()
        new = {name: trial_pods.tried(text, version) for name, text in old.items()}
        replacement = Replacement([name for name in TRIED if new[name] != old[name]], awaits_kubelet=canary)
        _pull(new)
        write_record(RECORD, {"stage": "partial"})
        changed = _write(new)

        def faults() -> Iterator[str]:
            yield from list(replacement.faults()) or control_plane.faults(version, new_kubelet=False)
            behaves = parse_version(emulation.reported_in(_reported()))
            if behaves.minor != parse_version(trial_pods.kubeadms_version()).minor:
                yield f"kube-apiserver behaves as {behaves.series}."

        try:
            await_none(faults, timeout, f"The control plane does not work on {version}", steady=3)
        except SlipwayError as error:
            try:
                _go_back(timeout)
            except SlipwayError as second:
                raise SlipwayError(f"{error}\nThe old binaries are back, but have not helped yet: {second}") from None
            raise RolledBack(f"{error}\nThis host is back on its old binaries, and works again.") from None
        remove(RECORD)
        _refresh_mirror_pods()
        return changed


def await_killed_run() -> None:
    """The components that it has just replaced are not ailing, but starting."""
    if (trial := observe()) and trial["stage"] in ("partial", "ending"):
        wanted = trial["version" if trial["stage"] == "partial" else "base"]
        left = os.path.getmtime(manifests.path_of(TRIED[0])) + _START_SECONDS - time.time()
        with contextlib.suppress(SlipwayError):
            await_none(lambda: control_plane.faults(wanted, new_kubelet=False), min(left, _START_SECONDS), "")


def _reported() -> dict[str, str]:
    try:
        return json.loads(control_plane.read_api("/version"))
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise SlipwayError(f"kube-apiserver: {error}.{control_plane.log_of('kube-apiserver')}") from None


def end(timeout: float, if_ailing: bool) -> bool:
    with locked(_LOCK):
        if not observe() or (if_ailing and not control_plane.faults(None, new_kubelet=False)):
            return False
        _go_back(timeout)
        _refresh_mirror_pods()
        return True


def _go_back(timeout: float) -> None:
    if not (trial := observe()):
        return
    upgraded = (readable(each.get("version")) for each in (kubeadm.unfinished(), kubeadm.finished()))
    if any(each and each.minor >= parse_version(trial["version"]).minor for each in upgraded):
        raise SlipwayError(f"kubeadm has begun to commit {trial['version']} here. Run slipway.kube.upgrade.")
    old = {name: trial_pods.plain(text) for name, text in _texts().items()}
    _pull(old)
    # Then an answer with the old version proves the new pod. The kubelet's word comes 10 to 90 s later.
    all_on_trial = all(control_plane.ask(name)["version"] == trial["version"] for name in TRIED)
    write_record(RECORD, {**trial, "stage": "ending"})
    _write(old)
    hastener = Hastener()

    def faults() -> list[str]:
        hastener.poke()
        return control_plane.faults(trial["base"], new_kubelet=not all_on_trial)

    # Without its etcd no API server is healthy, whatever its version, and the other hosts must not wait for that.
    if not control_plane.ask("etcd")["error"]:
        await_none(faults, timeout, f"The control plane is not healthy on {trial['base']}", steady=3)
    remove(RECORD)


def announce_commit() -> bool:
    if trial := observe():
        write_record(RECORD, {**trial, "stage": "committing"})
    return bool(trial)


def abandon() -> None:
    """For a restore, which has stopped the components."""
    _write({name: trial_pods.plain(text) for name, text in _texts().items()})
    remove(RECORD)


def _pull(texts: Mapping[str, str]) -> None:
    """First, so that an image which is gone costs no working component."""
    named = (image for text in texts.values() for image in trial_pods.image_in(text))
    for image in images.absent(list(named)):
        cri.pull(image, kubeadm.TIMEOUT)


def _write(texts: Mapping[str, str]) -> bool:
    changed = {name: text for name, text in texts.items() if text != (manifests.text_of(name) or "")}
    for name, text in changed.items():
        write_atomically(manifests.path_of(name), text.encode(), 0o600)
    return bool(changed)


def _refresh_mirror_pods() -> None:
    """kubectl, kubeadm and the reports read versions there, and the kubelet may take over a minute."""
    deadline = time.monotonic() + _MIRROR_SECONDS
    while not control_plane.ask("etcd")["error"] and not nudge_mirror_pods(TRIED) and time.monotonic() < deadline:
        time.sleep(1)
