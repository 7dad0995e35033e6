"""Private to slipway.kube. Takes a failed switch back to the document that the node ran before it, drift and all."""

from __future__ import annotations

from collections.abc import Mapping

from ..._base.json_data import Json
from ..._system.files import read_record, write_record
from .. import systemd
from ..osc import applied
from ..osc.apply import apply, opened
from . import kubelet_state


def _document() -> Json | None:
    with opened("/", "node", check_mode=True) as store:
        return store.document()


def save(old: Mapping[str, str]) -> None:
    """After an interrupted switch the node has other versions, and what was saved then stays."""
    if applied.versions() == old:
        before = {"versions": dict(old), "document": _document()}
        write_record(kubelet_state.SAVED, {**read_record(kubelet_state.SAVED), "accepted": before})


def put_back(old: Mapping[str, str]) -> bool:
    """False if the failed apply has undone itself, or the node was last configured before documents were kept."""
    before = read_record(kubelet_state.SAVED).get("accepted", {})
    if before.get("versions") != old or not before["document"]:
        return False
    if applied.versions() == old and _document() == before["document"]:
        return False
    apply(before["document"], name="node")
    systemd.systemctl("start", "kubelet.service")
    return True
