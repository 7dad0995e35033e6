"""Private to slipway.kube. Carries the kubelet's config.yaml, with what was edited by hand, over a rejoin.

kubeadm joins with the cluster's file, since the node's own may be the fault. The kubelet's unit then swaps the node's
own in, at its first start with an identity. So neither a lost connection nor a power cut leaves that undone.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from ..._base.errors import SlipwayError
from ..._model.places import KUBELET_CONFIG
from ..._system.files import read_text, remove, write_atomically
from .. import node_health, route_agent, systemd
from ..kubeadm import kubelet_edits, settings_change

# The node's own file until it is swapped in, and then the cluster's, until one of them has been seen to work.
OWN, CLUSTERS = (f"/var/lib/slipway/kubelet-config-{whose}.yaml" for whose in ("own", "cluster"))
DROP_IN = "/etc/systemd/system/kubelet.service.d/90-slipway-rejoin.conf"
COPY = "/var/log/slipway/kubelet-config-before-rejoin.yaml"
SWAP = (
    f"test -e {OWN} && test -e {route_agent.IDENTITY} || exit 0; cp {KUBELET_CONFIG} {CLUSTERS} && "
    f"rm -f {' '.join(settings_change.CHECKPOINTS)} && mv {OWN} {KUBELET_CONFIG} && sync {KUBELET_CONFIG}"
)
_TIMEOUT = 180


def _is_due() -> bool:
    """A join has begun, and any config.yaml is the cluster's."""
    return os.path.exists(OWN) and os.path.exists(DROP_IN)


@contextlib.contextmanager
def saved() -> Iterator[None]:
    """Around the erasure, which may be what makes room on a full disk."""
    given: list[str] = []
    with contextlib.suppress(ValueError):
        given = kubelet_edits.given_before()
    if text := None if _is_due() else read_text(KUBELET_CONFIG):
        tidy()
        with contextlib.suppress(OSError):
            _save(text)
    yield
    if text:
        _save(text)
    kubelet_edits.note_given(given)


def _save(text: str) -> None:
    write_atomically(COPY, text.encode(), 0o600)
    write_atomically(OWN, text.encode(), 0o644)


def prepare_join() -> bool:
    """Whether the kubelet must restart after it."""
    if os.path.exists(OWN) and not os.path.exists(KUBELET_CONFIG):
        write_atomically(DROP_IN, f"[Service]\nExecStartPre=/bin/sh -c '{SWAP}'\n".encode(), 0o644)
        systemd.systemctl("daemon-reload")
    return _is_due()


def prove() -> list[str]:
    """After a join. If the node's own file was the fault, it gets the cluster's, and a warning says so."""
    if not (clusters := read_text(CLUSTERS)):
        return []
    own, warnings = read_text(KUBELET_CONFIG) or "", []
    if own != clusters and not _gets_ready():
        settings_change.change_unproved(clusters.encode())
        if _gets_ready():
            warnings = [f"The node did not work with its own config.yaml, and has the cluster's. Its own is in {COPY}."]
        else:
            # A node that is not Ready with the cluster's file either says nothing against its own.
            settings_change.change_unproved(own.encode())
    tidy()
    return warnings


def tidy() -> None:
    remove(OWN)
    remove(CLUSTERS)
    if os.path.exists(DROP_IN):
        remove(DROP_IN)
        with contextlib.suppress(OSError):
            os.rmdir(os.path.dirname(DROP_IN))
        systemd.systemctl("daemon-reload")


def _gets_ready() -> bool:
    try:
        node_health.await_ready(_TIMEOUT, new_kubelet=True)
    except SlipwayError:
        return False
    return True
