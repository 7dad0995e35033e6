"""bench.py [NAME...]: times the playbooks beside the plain script, from the same bare hosts. Exits 1 on a miss."""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))

from beside_kubespray import kubespray
from figure import Figure
from fleets import fleet_status, one_wave
from lab_checks import node_states
from lab_client import ROOT, deploy_web, eventually, inventory, lab, play, running_lab, sh, start
from lab_pools import pool
from scale import live_scale, one_at_a_time, stubbed_rollout, wide_batch


def script(action: str, version: str, *environment: str) -> float:
    began = time.monotonic()
    lab("run", "--", "env", *environment, str(ROOT / "tests/benchmarks/baseline.sh"), action, version)
    return time.monotonic() - began


def compared(name: str, plain: float, ours: float, target: float | None) -> Iterator[Figure]:
    yield Figure(f"{name}: plain script, s", plain)
    yield Figure(f"{name}: slipway.kube, s", ours)
    yield Figure(f"{name}: ratio", ours / plain, target)


def bootstrap_and_one_minor() -> Iterator[Figure]:
    old, new = "1.33.4", "1.34.3"
    with running_lab(3, 3):
        plain = script("bootstrap", old)
        deploy_web()
        plain_upgrade = script("upgrade", new)
    with running_lab(3, 3):
        worker = inventory()["all"]["children"]["kube_node"]["hosts"]["w1"]["ansible_host"]
        first = play("bootstrap", "-vvv", version=old)
        counted = play("bootstrap", "-vvv", version=old)
        deploy_web()
        upgrade = play("upgrade", version=new)
        passes = [*unchanged_runs(new), *healthy_passes()]
    yield from compared("bootstrap 3+3", plain, first.seconds, 1.2)
    yield Figure("bootstrap 3+3: module runs on a worker", first.module_runs(worker), 15)
    yield Figure("unchanged bootstrap: module runs on a worker", counted.module_runs(worker), 5)
    yield from compared("one minor 3+3", plain_upgrade, upgrade.seconds, 0.85)
    yield from passes


def trial() -> Iterator[Figure]:
    old, new = "1.33.4", "1.34.3"
    with running_lab(3, 3):
        play("bootstrap", version=old)
        deploy_web()
        plain = play("upgrade", version=new).seconds
    with running_lab(3, 3):
        play("bootstrap", version=old)
        deploy_web()
        # Only the first trial has to download.
        first, rollback = play("upgrade", version=new, trial=True).seconds, play("rollback").seconds
        second, commit = play("upgrade", version=new, trial=True).seconds, play("upgrade", version=new).seconds
    yield Figure("one minor 3+3 without a trial, s", plain)
    yield Figure("trial, s", first)
    yield Figure("trial with its downloads in place, s", second)
    yield Figure("rollback, s", rollback, min(first, second))
    yield Figure("commit, s", commit)
    yield Figure("trial and commit, against no trial: ratio", (first + commit) / plain, 1.5)


def _ping() -> float:
    began = time.monotonic()
    lab("run", "--", "ansible", "kube_control_plane:kube_node", "-m", "ping", "--become")
    return time.monotonic() - began


def unchanged_runs(version: str) -> Iterator[Figure]:
    ping = statistics.median(_ping() for _run in range(3))
    yield Figure("ansible -m ping --become, s", ping)
    for job in ("bootstrap", "upgrade", "status"):
        seconds = statistics.median(play(job, version=version).seconds for _run in range(3))
        yield Figure(f"unchanged {job}, s", seconds)
        yield Figure(f"unchanged {job}, beside ping: ratio", seconds / ping, 2.5)


def healthy_passes() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        play("bootstrap", kubeconfig=f"{folder}/admin.conf")
        for name, kubeconfig, target in (("with", f"{folder}/admin.conf", 5), ("without", "", None)):
            seconds = statistics.median(play("remediate", kubeconfig=kubeconfig).seconds for _run in range(5))
            yield Figure(f"healthy remediate 3+3 {name} a kubeconfig, s", seconds, target)


def three_minors() -> Iterator[Figure]:
    old, *way = "1.31.4", "1.32.3", "1.33.4", "1.34.3"
    with running_lab(1, 12):
        play("bootstrap", version=old)
        deploy_web(12)
        ours = play("upgrade", version=way[-1], max_unavailable="25%").seconds
    with running_lab(1, 12):
        script("bootstrap", old)
        deploy_web(12)
        plain = sum(script("upgrade", version) for version in way)
    yield from compared("three minors 1+12", plain, ours, 0.4)


def one_more_worker() -> Iterator[Figure]:
    version, ours = "1.34.3", {}
    with running_lab(1, 2):
        script("bootstrap", version, "WITHOUT=w2")
        plain = script("join", version)
    with running_lab(1, 2):
        play("bootstrap", "--limit=!w2", version=version)
        for name, options in (("with", ["--limit=w2"]), ("without", [])):
            ours[name] = play("bootstrap", *options, version=version)
            play("remove_node", nodes="w2")
            lab("reinstall", "w2")
    yield Figure("one more worker: plain script, s", plain)
    for name, run in ours.items():
        yield Figure(f"one more worker {name} --limit: slipway.kube, s", run.seconds)
        yield Figure(f"one more worker {name} --limit: ratio", run.seconds / plain, 1.3)
        yield Figure(
            f"one more worker {name} --limit: changes on w1", len(re.findall(r"changed: \[(\S+ -> )?w1", run.output)), 0
        )


def _are_ready(count: int) -> bool:
    return sum(state.startswith("Ready") for state in node_states().values()) == count


def machine() -> Iterator[Figure]:
    """From just before the provider's command until the API shows the Node Ready."""
    with running_lab(1, 0):
        play("bootstrap", version="1.34.3")
        seconds = []
        for size in (1, 2, 3):
            process = start("bootstrap", machine_pools=[pool("web", size)])
            if not any("Make each machine's token" in line for line in process.stdout or ()):
                raise RuntimeError("bootstrap made no machine")
            began = time.monotonic()
            eventually(partial(_are_ready, size + 1))
            seconds.append(time.monotonic() - began)
            process.communicate()
    yield Figure("a machine from create to Ready, s", statistics.median(seconds), 45)


def restore() -> Iterator[Figure]:
    servers = ("cp1", "cp2", "cp3")
    with running_lab(3, 1), tempfile.TemporaryDirectory() as folder:
        play("bootstrap", version="1.33.4")
        yield Figure("backup 3+1, s", play("backup", backup_dir=folder).seconds)
        for host in servers[1:]:
            sh(host, "systemctl stop kubelet; pkill -9 -x etcd")
        yield Figure(
            "restore 3+1 after a lost quorum, s", play("restore", backup_dir=folder, confirm="kubernetes").seconds, 180
        )
        for host in servers:
            lab("reinstall", host)
        yield Figure(
            "restore 3+1 on bare hosts, s", play("restore", backup_dir=folder, confirm="kubernetes").seconds, 180
        )


def planner() -> Iterator[Figure]:
    """It prints its own figures."""
    status = subprocess.run([sys.executable, str(ROOT / "tests/benchmarks/planner.py")], check=False).returncode
    yield Figure("planner: exit status", status, 0)


def os_config(files: int = 200, units: int = 20) -> Iterator[Figure]:
    argv = [sys.executable, str(ROOT / "tests/benchmarks/os_config.py"), str(files), str(units)]
    seconds = json.loads(subprocess.check_output(argv))
    name = f"unchanged {files} files, {units} units"
    yield Figure(f"{name}: osc on the host, s", seconds["on_the_host"], 1)
    yield Figure(f"{name}: osc in all, s", seconds["osc"])
    yield Figure(f"{name}: copy, systemd_service, s", seconds["tasks"])
    yield Figure(f"{name}: ratio", seconds["osc"] / seconds["tasks"], 1 / 20)


BENCHMARKS: dict[str, Callable[[], Iterator[Figure]]] = {
    benchmark.__name__: benchmark
    for benchmark in (
        planner,
        os_config,
        one_more_worker,
        machine,
        fleet_status,
        live_scale,
        stubbed_rollout,
        one_at_a_time,
        wide_batch,
        one_wave,
        restore,
        bootstrap_and_one_minor,
        trial,
        three_minors,
        kubespray,
    )
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"No benchmark {', '.join(sorted(unknown))}. There are: {', '.join(BENCHMARKS)}.")
    missed = False
    for name in names or BENCHMARKS:
        for figure in BENCHMARKS[name]():
            miss = figure.target is not None and figure.value > figure.target
            verdict = "" if figure.target is None else f"{'MISSES' if miss else 'meets'} {figure.target:g}"
            print(f"{figure.name:<60}{figure.value:>8.4g}  {verdict}", flush=True)
            missed |= miss
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
