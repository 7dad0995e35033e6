"""Private to slipway.kube. What a document asks of its units, and in which order."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

FOLDER = "/etc/systemd/system"
# Of a unit and its drop-ins, as in Gardener.
MODE = 0o600
CONTAINERD, KUBELET = "containerd.service", "kubelet.service"
# It labels containerd's program, which takes its SELinux domain from that label when it starts.
SELINUX = "slipway-selinux.service"


class Goal(NamedTuple):
    """None leaves that side of a unit as it is."""

    enabled: bool | None = None
    running: bool | None = None


def goal_of(unit: dict[str, Any]) -> Goal:
    if not unit.get("enable", True):
        return Goal(False, False)
    static = "content" in unit and "[Install]" not in _text(unit)
    return Goal(None if static else True, unit.get("command") != "stop")


def _text(unit: dict[str, Any]) -> str:
    drop_ins = sorted(unit.get("dropIns", []), key=lambda drop_in: drop_in["name"])
    return "\n".join([unit.get("content", ""), *(drop_in["content"] for drop_in in drop_ins)])


def is_defined_by(name: str, paths: Iterable[str]) -> bool:
    """Whether one of the paths is the unit's file or drop-in, or its template's."""
    files = {f"{FOLDER}/{name}", f"{FOLDER}/{re.sub(r'@.*[.]', '@.', name)}"}
    return any(path in files or path.rpartition(".d/")[0] in files for path in paths)


def _wave(name: str) -> int:
    return {SELINUX: -1, CONTAINERD: 0, KUBELET: 2}.get(name, 1)


def waves(names: list[str]) -> list[list[str]]:
    """containerd, the others, the kubelet. Within a wave, systemd goes by the units' own After= and Before=."""
    return [[name for name in names if _wave(name) == wave] for wave in sorted(set(map(_wave, names)))]


SETTLE_SECONDS, SETTLE_ROUNDS = 0.7, 260
NEEDS_NO_ENABLING = ("enabled", "static", "indirect", "generated", "alias", "transient")
