"""Several of the lab's clusters, each with a wave, and the report of a run over them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from lab_client import Run, attempt, beside_the_inventory, inventory, kubectl


def roll(job: str, waves: Mapping[str, int], *options: str, **variables: Any) -> tuple[Run, dict[str, Any]]:
    """The run, and its report's clusters by name."""
    content, path, folder = inventory(), beside_the_inventory("fleet.json"), beside_the_inventory("reports")
    for group in content["all"]["children"].values():
        for host in group["hosts"].values():
            host["slipway_wave"] = waves.get(host.get("slipway_cluster", "kubernetes"), 0)
    path.write_text(json.dumps(content))
    run = attempt(job, "-i", str(path), *options, report_dir=str(folder), **variables)
    return run, {each["name"]: each for each in json.loads((folder / f"{job}.json").read_text())["clusters"]}


def jam_drains(node: str, jammed: bool = True) -> None:
    """With a pod on the first cluster that takes an hour to end."""
    if not jammed:
        kubectl("delete", "pod/stuck", "--force", "--grace-period=0")
        return
    web = {"name": "web", "image": "lab.test/web", "env": [{"name": "DRAIN_SECONDS", "value": "3600"}]}
    spec = {"nodeName": node, "containers": [web], "terminationGracePeriodSeconds": 3600}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "stuck"}, "spec": spec}
    kubectl("apply", "-f", "-", stdin=json.dumps(pod))
    kubectl("wait", "pod/stuck", "--for=condition=Ready", "--timeout=2m")
