"""Private to slipway.kube. Carries the kubelet's config.yaml, with what was edited by hand, over a rejoin."""

from __future__ import annotations

from ..._base.errors import SlipwayError
from ..._model.places import KUBELET_CONFIG
from ..._system.files import read_record, read_text, remove, write_atomically, write_record
from ..kubeadm import kubeadm, kubelet_edits, settings_change

SAVED = "/var/lib/slipway/before-rejoin.json"
REJECTED = "/var/log/slipway/kubelet-config-before-rejoin.yaml"
_TIMEOUT = 180


def save() -> None:
    """A join that failed has left the cluster's file, which must not take the place of the node's."""
    if (text := read_text(KUBELET_CONFIG)) and not (kubeadm.unfinished() and read_record(SAVED)):
        write_record(SAVED, {"text": text, "given": kubelet_edits.given_before()})


def put_back() -> str:
    """After a join. The edit may have been the fault: then the cluster's file stays, and the result says so."""
    if not (saved := read_record(SAVED)) or kubeadm.finished().get("command") != "join":
        return ""
    note = ""
    try:
        if saved["text"] != read_text(KUBELET_CONFIG):
            settings_change.change({KUBELET_CONFIG: saved["text"].encode()}, _TIMEOUT)
        kubelet_edits.note_given(saved["given"])
    except SlipwayError:
        write_atomically(REJECTED, saved["text"].encode(), 0o600)
        note = f"The node did not work with its own config.yaml, and has the cluster's. Its own is in {REJECTED}."
    remove(SAVED)
    return note
