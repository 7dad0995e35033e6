"""Large clusters on a real API server: what the read-only jobs cost, and what a rollout costs the controller."""

from __future__ import annotations

import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import planner
from api_server import ApiServer, api_server
from figure import Figure
from lab_client import ROOT, eventually

sys.path.append(str(ROOT / "tests/unit/support"))

_OLD, _NEW = "1.34.0", "1.34.3"


def _measure(api: ApiServer, groups: dict[str, Any], job: str, *options: str, expected: str) -> dict[str, float]:
    """The memory is that of the largest process."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as inventory, tempfile.TemporaryFile("w+") as output:
        json.dump({"all": {"vars": {"slipway_kubeconfig": str(api.kubeconfig)}, "children": groups}}, inventory)
        inventory.flush()
        argv = [str(ROOT / ".venv/bin/ansible-playbook"), "-i", inventory.name, f"slipway.kube.{job}", *options]
        before, began = api.requests_seen(), time.monotonic()
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        _pid, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        output.seek(0)
        if expected not in (text := output.read()) or status:
            raise RuntimeError(f"{job} did not succeed with {expected!r}:\n{text[-4000:]}")
    return {
        "s": seconds,
        "CPU s": usage.ru_utime + usage.ru_stime,
        "MiB": usage.ru_maxrss / 1024,
        "API requests": api.requests_seen() - before,
    }


def _compared(name: str, small: dict[str, float], large: dict[str, float]) -> Iterator[Figure]:
    for unit in small:
        yield Figure(f"{name}, a tenth: {unit}", small[unit])
        yield Figure(f"{name}, full size: {unit}", large[unit], 10 * small[unit])


def _read(divisor: int) -> dict[str, dict[str, float]]:
    nodes, pods, budgets = (count // divisor for count in (planner.NODES, planner.PODS, planner.BUDGETS))
    groups: dict[str, Any] = {"kube_clusters": {"hosts": {"large": {}}}}
    with api_server("1.32.3") as api:
        api.load(itertools.chain(planner.nodes(nodes), planner.workloads(nodes, pods, budgets)))
        # The server's cache has them all once it has the last.
        last = f"/api/v1/namespaces/team{(pods - 1) % (budgets * 2) % 5}/pods/app{(pods - 1) % (budgets * 2)}-7c9d8"
        eventually(lambda: api.find(f"{last}-{pods - 1}?resourceVersion=0"), 600)
        return {
            "status": _measure(api, groups, "status", expected=f"{nodes} of {nodes} nodes are Ready"),
            "plan": _measure(
                api, groups, "plan", "-e", "slipway_version=1.33.4 slipway_max_unavailable=10%", expected="own tool"
            ),
            "remediate --check": _measure(api, groups, "remediate", "--check", expected=f"{nodes} of {nodes} healthy"),
        }


def live_scale() -> Iterator[Figure]:
    tenth, full = _read(10), _read(1)
    for job in tenth:
        yield from _compared(job, tenth[job], full[job])


def _stub_cluster(api: ApiServer, folder: Path, count: int, switch_seconds: int) -> dict[str, Any]:
    """Its one control-plane node is upgraded, and its workers are a patch behind."""
    import situations
    from ansible_collections.slipway.kube.plugins.module_utils._system.tls import fingerprint

    authority, workers = api.authority.read_text(), [f"w{number}" for number in range(1, count)]
    stored = situations.running("cp1", _NEW).live.configuration
    for name, data in (
        ("kube-root-ca.crt", {"ca.crt": authority}),
        ("kubeadm-config", {"ClusterConfiguration": json.dumps(stored)}),
    ):
        metadata = {"name": name, "namespace": "kube-system"}
        api.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    nodes = []
    for number, name in enumerate(["cp1", *workers]):
        version, address = _OLD if number else _NEW, f"127.1.{number // 250}.{number % 250 + 1}"
        facts = {
            **vars(situations.member(name, version).facts),
            "ca": fingerprint(authority),
            "admin": None,
            "mirror": {"versions": [_NEW], "problems": []},
            "etcd_members": situations.etcd_members("cp1"),
        }
        (folder / name).write_text(json.dumps(facts).replace(situations.address(name), address))
        node = json.dumps(situations.node(name, version)).replace(situations.address(name), address)
        nodes.append({"apiVersion": "v1", "kind": "Node", **json.loads(node)})
    api.load(nodes)
    token = json.loads(api.kubeconfig.read_text())["users"][0]["user"]["token"]
    way = {"url": api.url, "token": token, "authority": str(api.authority), "versions": [_OLD, _NEW]}
    (folder / "api.json").write_text(json.dumps({**way, "switch_seconds": switch_seconds}))
    stub = {"ansible_connection": "stub_hosts", "ansible_become": False, "ansible_python_interpreter": "python3"}
    return {
        "kube_control_plane": {"hosts": {"cp1": {}}, "vars": stub},
        "kube_node": {"hosts": {name: {} for name in workers}, "vars": stub},
    }


def _beat(api: ApiServer, done: threading.Event) -> None:
    """The canary's kubelet."""
    while not done.wait(2):
        now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"
        metadata = {"name": "w1", "namespace": "kube-node-lease"}
        api.load(
            [
                {
                    "apiVersion": "coordination.k8s.io/v1",
                    "kind": "Lease",
                    "metadata": metadata,
                    "spec": {"renewTime": now},
                }
            ]
        )


def _roll(count: int, max_unavailable: str = "10%", switch_seconds: int = 0) -> dict[str, float]:
    with api_server() as api, tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as plugins:
        groups, done = _stub_cluster(api, Path(folder), count, switch_seconds), threading.Event()
        Path(plugins, "stub_hosts.py").symlink_to(Path(__file__).with_name("stub_hosts.py"))
        os.environ.update(SLIPWAY_STUB=folder, ANSIBLE_CONNECTION_PLUGINS=plugins)
        threading.Thread(target=_beat, args=(api, done)).start()
        try:
            given = f"slipway_version={_NEW} slipway_max_unavailable={max_unavailable}"
            return _measure(api, groups, "upgrade", "-e", given, expected=f"kubelets {_OLD},{_NEW} > {_NEW}")
        finally:
            done.set()


def stubbed_rollout(hosts: int = 1000) -> Iterator[Figure]:
    yield from _compared(f"upgrade of {hosts} stubbed hosts", _roll(hosts // 10), _roll(hosts))


def one_at_a_time(hosts: int = 200) -> Iterator[Figure]:
    small, large = (_roll(count, "1")["s"] for count in (hosts // 10, hosts))
    yield Figure(f"{hosts // 10} stubbed hosts, one at a time, s", small)
    yield Figure(f"{hosts} stubbed hosts, one at a time, s", large, 12 * small)


def wide_batch(hosts: int = 20, wait: int = 20) -> Iterator[Figure]:
    """The canary does not wait. A run with it alone shows what is not the batch's time."""
    rest, one, many = (_roll(2 + count, "100%", wait)["s"] for count in (0, 1, hosts))
    yield Figure(f"a batch of 1 whose switch takes {wait} s, s", one - rest)
    yield Figure(f"a batch of {hosts}, s", many - rest)
    yield Figure(f"a batch of {hosts}: ratio", (many - rest) / (one - rest), 2)
