"""An operator's mistakes in a campaign. Each runs jobs, and gives what is wrong with how they ended.

The campaign then checks the cluster, and its watcher looks on throughout.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping

from lab_checks import started
from lab_client import Run, attempt, beside_the_inventory, inventory, kubectl, play, sh

Variables = Mapping[str, object]


def _inventory(servers: str = "cp1 cp2 cp3", workers: str = "w1 w2 w3", **moved: str) -> tuple[str, str]:
    content = inventory()
    hosts = {name: own for group in content["all"]["children"].values() for name, own in group["hosts"].items()}
    content["all"]["children"] = {
        group: {"hosts": {name: hosts[moved.get(name, name)] for name in names.split()}}
        for group, names in (("kube_control_plane", servers), ("kube_node", workers))
    }
    (path := beside_the_inventory("mistaken.json")).write_text(json.dumps(content))
    return "-i", str(path)


def _unrefused(run: Run, cause: str) -> Iterator[str]:
    if run.status == 0 or cause not in run.output:
        yield f"expected a failure that says {cause!r}, and got {run!r}"


def stale_address(common: Variables) -> Iterator[str]:
    run = attempt("remove_node", *_inventory(workers="w1 w2", w2="w3"), **common, nodes="w2")
    yield from _unrefused(run, "the Node w3 answers")


def missing_host(common: Variables) -> Iterator[str]:
    run = attempt("reset", *_inventory(servers="cp1 cp2"), **common, confirm="kubernetes")
    yield from _unrefused(run, "without cp3 would cost etcd a member")


def deleted_node(common: Variables) -> Iterator[str]:
    runtime = started("w2", "containerd")
    # Drained first, or the watcher would blame the job for the pods that go with the Node.
    kubectl("drain", "w2", "--ignore-daemonsets")
    kubectl("rollout", "status", "deployment/web", "--timeout=3m")
    kubectl("delete", "node", "w2")
    play("remediate", **common, repair_cooldown=0)
    yield from ["w2 was rebooted or erased for it"] * (started("w2", "containerd") != runtime)
    kubectl("annotate", "nodes", "--all", "slipway.kube/repair-")
    kubectl("delete", "configmap", "-n", "kube-system", "slipway-repairs", "--ignore-not-found")


def second_cluster(common: Variables) -> Iterator[str]:
    """It has the same name, and its inventory still lists w3."""
    play("bootstrap", *_inventory("spare1", ""), **common, version="1.33.4")
    yield from _unrefused(
        attempt("reset", *_inventory("spare1", "w3"), **common, confirm="kubernetes"), "w3: belongs to another"
    )
    play("reset", *_inventory("spare1", ""), **common, confirm="kubernetes")
    yield from _unrefused(
        attempt("reset", *_inventory("spare1", "w3"), **common, confirm="kubernetes"), "w3: is a node of"
    )


def hand_edit(common: Variables) -> Iterator[str]:
    sh("w1", "sed -i 's|/opt/cni/bin|/opt/by-hand|' /etc/containerd/config.toml; grep by-hand /etc/containerd/*.toml")
    run = play("bootstrap", **common)
    yield from ["w1's runtime was changed without a drain"] * ("Uncordon w1" not in run.output)
    yield from ["the edit is still there"] * ("by-hand" in sh("w1", "cat /etc/containerd/config.toml"))


MISTAKES: list[Callable[[Variables], Iterator[str]]] = [
    stale_address,
    missing_host,
    deleted_node,
    second_cluster,
    hand_edit,
]
