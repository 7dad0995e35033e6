"""Times plan_info and health_info through `ansible` on a generated cluster. Exits 1 if a target is missed."""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, NamedTuple

NODES, PODS, BUDGETS = 5000, 150_000, 2000
SERVERS = ("cp1", "cp2", "cp3")
CONDITIONS = [
    {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": "2026-01-01T00:00:00Z"}
    for kind in ("Initialized", "Ready", "ContainersReady", "PodScheduled")
]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:5.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.mebibytes:4.0f} MiB"


def nodes(count: int) -> Iterator[dict[str, Any]]:
    for index, name in enumerate([*SERVERS, *(f"w{number}" for number in range(count - len(SERVERS)))]):
        labels = {
            "kubernetes.io/hostname": name,
            "slipway.kube/pool": f"pool{index % 4}",
            "topology.kubernetes.io/zone": f"zone{index % 3}",
        }
        yield {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels, "creationTimestamp": "2026-01-01T00:00:00Z"},
            "status": {
                "allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"},
                "conditions": CONDITIONS[1:2],
                "nodeInfo": {"kubeletVersion": "v1.31.4"},
            },
        }


def workloads(node_count: int, pod_count: int, budget_count: int) -> Iterator[dict[str, Any]]:
    chance = random.Random(1)
    for index in range(pod_count):
        number = index % (budget_count * 2)
        app, image = f"app{number}", f"registry.test/app{number}:1.0"
        resources = {"requests": {"cpu": f"{100 + number % 7 * 50}m", "memory": f"{128 + number % 11 * 64}Mi"}}
        yield {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "name": f"{app}-7c9d8-{index}",
                "namespace": f"team{number % 5}",
                "uid": f"{index:036}",
                "labels": {"app": app, "tier": "web", "pod-template-hash": "7c9d8"},
                "ownerReferences": [{"kind": "ReplicaSet", "name": f"{app}-7c9d8", "controller": True}],
            },
            "spec": {
                "nodeName": f"w{chance.randrange(node_count - len(SERVERS))}",
                "containers": [
                    {"name": "app", "image": image, "resources": resources, "ports": [{"containerPort": 80}]}
                ],
                "tolerations": [
                    {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute"}
                    for key in ("not-ready", "unreachable")
                ],
                "volumes": [{"name": "settings", "configMap": {"name": app}}],
            },
            "status": {"phase": "Running", "conditions": CONDITIONS},
        }
    for number in range(budget_count):
        yield {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": f"app{number}", "namespace": f"team{number % 5}"},
            "spec": {
                "selector": {"matchLabels": {"tier": "web", "app": f"app{number}"}},
                "maxUnavailable": (1, 2, "25%")[number % 3],
            },
        }


def write_dump(path: Path, divisor: int) -> None:
    with path.open("w") as file:
        separator = '{"apiVersion": "v1", "items": [\n'
        for items in nodes(NODES // divisor), workloads(NODES // divisor, PODS // divisor, BUDGETS // divisor):
            for item in items:
                # Indenting in Python is slow. Padding gives about the size that kubectl's four spaces do.
                file.write(separator + json.dumps(item, separators=(",\n" + " " * 44, ": ")))
                separator = ",\n"
        file.write('\n], "kind": "List"}\n')


def measure(module: str, arguments: dict[str, Any], folder: Path) -> tuple[Cost, dict[str, Any]]:
    command = [str(Path(sys.executable).with_name("ansible")), "localhost", "-m", f"slipway.kube.{module}"]
    command += ["-a", json.dumps(arguments)]
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        began = time.monotonic()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        _pid, status, usage = os.wait4(process.pid, 0)
    cost = Cost(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    output = (folder / "out").read_text()
    if status:
        sys.exit(f"{module} failed:\n{output[-2000:]}{(folder / 'err').read_text()[-2000:]}")
    return cost, json.loads(output.partition("=>")[2])


def plan(divisor: int, folder: Path) -> Cost:
    dump = folder / "cluster.json"
    write_dump(dump, divisor)
    arguments = {
        "src": str(dump),
        "apiservers": dict.fromkeys(SERVERS, "1.31.4"),
        "version": "1.34.3",
        "versions": {"1.32": "1.32.3", "1.33": "1.33.4"},
        "max_unavailable": "10%",
    }
    cost, result = measure("plan_info", arguments, folder)
    batches = [step["nodes"] for step in result["steps"] if step["action"] == "kubelet"]
    if result["blockers"] or sum(map(len, batches)) != NODES // divisor:
        sys.exit(f"The plan does not drain each node once: {result['blockers']}")
    size = f"{NODES // divisor} nodes, {PODS // divisor} pods, {dump.stat().st_size / 2**20:.0f} MiB"
    print(f"plan_info   {size:36} {cost}, {len(batches)} batches")
    return cost


def health(folder: Path) -> Cost:
    """Read live from a stand-in API. Passed as an argument, the Nodes mostly time Ansible's own templating."""
    listed = json.dumps({"items": list(nodes(NODES))})

    class Api(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200 if self.path.startswith("/api/v1/nodes") else 404)
            self.end_headers()
            self.wfile.write(listed.encode() if self.path.startswith("/api/v1/nodes") else b"{}")

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        kubeconfig = {
            "current-context": "bench",
            "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
            "clusters": [{"name": "bench", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "users": [{"name": "bench", "user": {}}],
        }
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        live, result = measure("health_info", {"kubeconfig": str(folder / "kubeconfig")}, folder)
        server.shutdown()
    if result["expected_machines"] < NODES - len(SERVERS):
        sys.exit(f"health_info judged only {result['expected_machines']} nodes.")
    (folder / "nodes.json").write_text(listed)
    lookup = f"{{{{ (lookup('file', '{folder}/nodes.json') | from_json)['items'] }}}}"
    passed, _memory = measure("health_info", {"nodes": lookup}, folder)
    print(f"health_info {f'{NODES} nodes, live':36} {live}")
    print(f"health_info {f'{NODES} nodes, as an argument':36} {passed}")
    return live


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        tenth, full = plan(10, Path(name)), plan(1, Path(name))
        checked = health(Path(name))
    targets = {
        "plan_info under 30 s": full.seconds < 30,
        "plan_info under 2 GiB": full.mebibytes < 2048,
        "ten times the input in at most twelve times the time": full.seconds <= 12 * tenth.seconds,
        "ten times the input in at most twelve times the memory": full.mebibytes <= 12 * tenth.mebibytes,
        "health_info, live, under 5 s": checked.seconds < 5,
    }
    for target, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'} {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
