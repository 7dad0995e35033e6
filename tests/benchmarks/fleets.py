"""Many clusters in one run."""

from __future__ import annotations

import json
import socket
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from api_server import api_server
from figure import Figure
from lab_client import inventory, play, running_lab, without_the_lab
from lab_fleet import jam_drains, roll

OLD, NEW = "1.34.0", "1.34.3"


def one_wave() -> Iterator[Figure]:
    with running_lab(1, 1):
        play("bootstrap", version=OLD)
        alone = play("upgrade", version=NEW).seconds
    with running_lab(1, 1, clusters=3):
        play("bootstrap", version=OLD)
        together = play("upgrade", version=NEW).seconds
        free = _others_drained("first")
        jam_drains("w1")
        beside_stuck = _others_drained("second")
    yield Figure("upgrade of one cluster 1+1, s", alone)
    yield Figure("upgrade of three in one wave, s", together)
    yield Figure("three in one wave: ratio", together / alone, 1.6)
    yield Figure("configure with drains, the slower of two clusters, s", free)
    yield Figure("the same beside a drain stuck for 120 s, s", beside_stuck, free * 1.1)


def _others_drained(text: str) -> float:
    motd = {"spec": {"files": [{"path": "/etc/motd", "content": {"inline": {"data": text}}}]}}
    run, clusters = roll(
        "configure",
        {},
        os_configs=[*inventory()["all"]["vars"]["slipway_os_configs"], motd],
        disruption_rules=[{"path": "/etc/motd", "action": "drain"}],
        evict_bare_pods=True,
        drain_timeout=120,
    )
    others = [clusters[name] for name in ("c2", "c3")]
    if any(each["outcome"] != "done" for each in others):
        raise RuntimeError(f"configure failed with {run!r}")
    return max(
        (datetime.fromisoformat(each["ended"]) - datetime.fromisoformat(each["started"])).total_seconds()
        for each in others
    )


def fleet_status(count: int = 100) -> Iterator[Figure]:
    """One real API server answers for them all. The dead one accepts a connection, and says nothing."""
    with api_server() as api, socket.create_server(("127.0.0.1", 0)) as silent, tempfile.TemporaryDirectory() as folder:
        text, entries = api.kubeconfig.read_text(), {}
        for number in range(count):
            Path(path := f"{folder}/{number}").write_text(text)
            entries[f"c{number}"] = {"slipway_kubeconfig": path}
        groups = {"kube_clusters": {"hosts": entries}}
        one = without_the_lab("status", {"kube_clusters": {"hosts": {"c0": entries["c0"]}}})
        healthy = without_the_lab("status", groups, "--forks=20")
        dead = json.loads(text)
        dead["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{silent.getsockname()[1]}"
        Path(entries[f"c{count - 1}"]["slipway_kubeconfig"]).write_text(json.dumps(dead))
        ailing = without_the_lab("status", groups, "--forks=20")
    if one.status or healthy.status or ailing.output.count("failed=1") != 1:
        raise RuntimeError(f"status failed with {healthy!r} and {ailing!r}")
    yield Figure("status of one cluster, s", one.seconds)
    yield Figure(f"status of {count} clusters, s", healthy.seconds, 4 * one.seconds)
    yield Figure(f"status of {count} clusters: delay by a dead one, s", ailing.seconds - healthy.seconds, 8)
