"""Private to slipway.kube. Carries the kubelet's config.yaml, with what was edited by hand, over a rejoin."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ..._base.errors import SlipwayError
from ..._model.places import KUBELET_CONFIG
from ..._system.files import read_record, read_text, remove, write_atomically, write_record
from .. import node_health
from ..kubeadm import kubeadm, kubelet_edits, settings_change

SAVED = "/var/lib/slipway/before-rejoin.json"
REJECTED = "/var/log/slipway/kubelet-config-before-rejoin.yaml"
_TIMEOUT = 180


def is_owed() -> bool:
    """Whether a rejoin has erased the node's file, and not put it back."""
    return bool(read_record(SAVED).get("erased"))


@contextlib.contextmanager
def saved() -> Iterator[None]:
    """Around the erasure, which may be what makes room on a full disk."""
    record = read_record(SAVED)
    # A rejoin that failed or was cut short has left the cluster's file, which must not take the place of the node's.
    if (text := read_text(KUBELET_CONFIG)) and not (is_owed() or (record and kubeadm.unfinished())):
        record = {"text": text, "given": []}
        with contextlib.suppress(ValueError):
            record["given"] = kubelet_edits.given_before()
        with contextlib.suppress(OSError):
            write_record(SAVED, record)
    yield
    if record:
        write_record(SAVED, {**record, "erased": True})


def put_back() -> list[str]:
    """After a join. If the node's own file was the fault, the cluster's stays, and a warning says so."""
    if not (record := read_record(SAVED)) or kubeadm.finished().get("command") != "join":
        return []
    warnings, files = [], {KUBELET_CONFIG: record["text"].encode()}
    try:
        if record["text"] != read_text(KUBELET_CONFIG):
            # A node that is not Ready with the cluster's file either says nothing against its own.
            if _gets_ready():
                settings_change.change(files, _TIMEOUT)
            else:
                settings_change.change_unproved(files[KUBELET_CONFIG])
        kubelet_edits.note_given(record["given"])
    except SlipwayError:
        write_atomically(REJECTED, files[KUBELET_CONFIG], 0o600)
        warnings = [f"The node did not work with its own config.yaml, and has the cluster's. Its own is in {REJECTED}."]
    remove(SAVED)
    return warnings


def _gets_ready() -> bool:
    try:
        node_health.await_ready(_TIMEOUT, new_kubelet=False)
    except SlipwayError:
        return False
    return True
