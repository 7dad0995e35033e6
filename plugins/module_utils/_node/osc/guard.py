"""Private to slipway.kube. What an apply on a cluster's node has to prove, and what it leaves for the next boot."""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Iterator

from ..._model.node_objects import is_ready
from ..._model.places import RUNC
from ..._osc.unit_rules import CONTAINERD, KUBELET
from ..._osc.wanted import files_for
from .. import node_health
from ..os import boot
from .apply import Change
from .static_pods import StaticPods


@contextlib.contextmanager
def guard(change: Change, timeout: float, check_node: bool) -> Iterator[None]:
    """Asks nothing of a node that did not work before: the change may be its repair."""
    touched = [*change.steps.restart, *change.steps.stop]
    if not change.disk.live or not (change.paths or touched or change.interrupted):
        yield
        return
    pods = {
        path: file["content"]["pod"]
        for path, file in files_for(change.document["spec"], socket.gethostname()).items()
        if "pod" in file["content"] and (change.interrupted or _is_rewritten(change, path))
    }
    working = (pods or check_node) and is_ready(node_health.reachable_node())
    watched = StaticPods(pods.values()) if working and pods else None
    earlier = boot.changed_since() if change.store.name == "node" else None
    if earlier:
        boot.note_changes(earlier, change.paths, [*change.stale, *touched])
    try:
        yield
        if working and check_node:
            node_health.await_ready(timeout, new_kubelet=KUBELET in touched)
            if CONTAINERD in change.steps.restart or RUNC in change.paths:
                node_health.await_pod_start(timeout)
        if watched:
            watched.await_ready(timeout)
    except Exception:
        if earlier:
            boot.note_changes(earlier)
        raise


def _is_rewritten(change: Change, path: str) -> bool:
    before, after = change.before[path], change.after[path]
    return not before or not after or before.data != after.data
