"""The same three jobs by Kubespray and by the collection, each from bare hosts."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator

import real_kubespray
from figure import Figure
from lab_checks import node_states
from lab_client import eventually, kubectl, play, running_lab

_OLD, _NEW = "1.33.4", "1.34.3"
_TARGETS = {"install 1+2": 0.1, "one minor 1+2": 0.2, "one more worker": 0.1}


def _until_ready(nodes: int, version: str) -> float:
    """Seconds until every Node is Ready on that version, and every pod is Ready."""
    began = time.monotonic()
    eventually(lambda: list(node_states().values()) == [f"Ready v{version}"] * nodes)
    eventually(lambda: "False" not in _pods_readiness(), 300)
    return time.monotonic() - began


def _pods_readiness() -> list[str]:
    template = '{range .items[*]}{.status.conditions[?(@.type=="Ready")].status}{"\\n"}{end}'
    lines = kubectl("get", "pods", "-A", "--field-selector=status.phase!=Succeeded", f"-ojsonpath={template}")
    return [line or "False" for line in lines.split("\n")]


def _theirs() -> list[float]:
    with running_lab(1, 3):
        real_kubespray.prepare()
        install = real_kubespray.run("cluster.yml", _OLD, without="w3") + _until_ready(3, _OLD)
        kubectl("apply", "-f", str(real_kubespray.POD_NETWORK))
        upgrade = real_kubespray.run("upgrade-cluster.yml", _NEW, without="w3") + _until_ready(3, _NEW)
        real_kubespray.run("playbooks/facts.yml", _NEW)
        return [install, upgrade, real_kubespray.run("scale.yml", _NEW, "--limit=w3") + _until_ready(4, _NEW)]


def _ours() -> list[float]:
    with running_lab(1, 3):
        return [
            play("bootstrap", "--limit=!w3", version=_OLD).seconds + _until_ready(3, _OLD),
            play("upgrade", "--limit=!w3", version=_NEW).seconds + _until_ready(3, _NEW),
            play("bootstrap", "--limit=w3", version=_NEW).seconds + _until_ready(4, _NEW),
        ]


def kubespray() -> Iterator[Figure]:
    if not os.environ.get("KUBESPRAY"):
        print("Kubespray is left out: set KUBESPRAY to a checkout of it.", file=sys.stderr)
        return
    for (name, target), ours, theirs in zip(_TARGETS.items(), _ours(), _theirs()):
        yield Figure(f"{name}: Kubespray, s", theirs)
        yield Figure(f"{name}: slipway.kube, s", ours)
        yield Figure(f"{name}: ratio", ours / theirs, target)
