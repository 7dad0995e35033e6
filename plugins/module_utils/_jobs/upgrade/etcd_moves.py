"""Private to slipway.kube. What etcd asks for before it moves to its next minor, which kubeadm does not check."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._base.json_data import Json, field_at
from ..._base.versions import Version, parse_version
from ..._base.wording import listing
from ..._model.host import Host
from ..._model.outline import Stage
from ..._model.preflight_errors import Finding
from .removed import stored_flags


class _Move(NamedTuple):
    """kubeadm makes it with the minor `kubernetes`, and the minor before that has at least `shipped`."""

    kubernetes: int
    to: str
    shipped: Version
    needed: Version
    advised: Version
    dropped_flags: str
    way_out: str


_MOVES = (
    _Move(
        34,
        "3.6",
        shipped=Version(3, 5, 21),
        needed=Version(3, 5, 20),
        advised=Version(3, 5, 32),
        dropped_flags=r"enable-v2|experimental-enable-v2v3|proxy(-.*)?",
        way_out="Upgrade to the newest patch of Kubernetes 1.33 first.",
    ),
    _Move(
        37,
        "3.7",
        shipped=Version(3, 6, 8),
        needed=Version(3, 6, 11),
        advised=Version(3, 6, 11),
        dropped_flags=r"experimental-.*|discovery-proxy",
        way_out=(
            "At Kubernetes 1.36, give the image in /etc/kubernetes/manifests/etcd.yaml the tag 3.6.11-0 or that of a "
            "later 3.6, one healthy host at a time. Then upgrade, and ignore the check ManifestEdits."
        ),
    ),
)
# kubeadm gives etcd 3.5 these, and writes their successors itself.
_KUBEADMS_FLAGS = {"experimental-initial-corrupt-check", "experimental-watch-progress-notify-interval"}


def _ahead(host: Host, stored: Json, outline: Sequence[Stage]) -> Iterator[tuple[_Move, Version]]:
    """Each with the version that it starts from. kubeadm keeps a tag that the user has set."""
    minors = {parse_version(step["version"]).minor for step in outline if step["action"] == "control_plane"}
    if not host.facts.etcd_tag or field_at(stored, "etcd.local.imageTag"):
        return
    running = parse_version(host.facts.etcd_tag)
    for move in _MOVES:
        if move.kubernetes in minors and running[:2] <= move.needed[:2]:
            yield move, max(running, move.shipped) if move.kubernetes - 1 in minors else running


def blockers(host: Host, stored: Json, outline: Sequence[Stage]) -> Iterator[Finding]:
    flags = {*stored_flags(stored, "etcd"), *host.facts.component_flags.get("etcd", {}).keys() - _KUBEADMS_FLAGS}
    for move, start in _ahead(host, stored, outline):
        if start < move.needed:
            yield "EtcdVersion", f"etcd {start} cannot move to {move.to}, which needs {move.needed}. {move.way_out}"
        if dropped := sorted(f"--{flag}" for flag in flags if re.fullmatch(move.dropped_flags, flag)):
            where = "etcd.local.extraArgs, or your patches"
            yield "ComponentFlags", f"etcd {move.to} rejects {listing(dropped)}. Take that out of {where}."


def warnings(host: Host, stored: Json, outline: Sequence[Stage]) -> Iterator[str]:
    for move, start in _ahead(host, stored, outline):
        if move.needed <= start < move.advised:
            yield f"etcd moves to {move.to} from {start}. Its maintainers advise {move.advised} first."
