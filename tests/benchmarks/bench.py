"""bench.py [NAME...]: times the playbooks beside the plain script, from the same bare hosts. Exits 1 on a miss."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))

from lab_client import ROOT, deploy_web, inventory, lab, play, running_lab


class Figure(NamedTuple):
    name: str
    value: float
    target: float | None = None


def script(action: str, version: str) -> float:
    began = time.monotonic()
    lab("run", "--", str(ROOT / "tests/benchmarks/baseline.sh"), action, version)
    return time.monotonic() - began


def compared(name: str, plain: float, ours: float, target: float | None) -> Iterator[Figure]:
    yield Figure(f"{name}: plain script, s", plain)
    yield Figure(f"{name}: slipway.kube, s", ours)
    yield Figure(f"{name}: ratio", ours / plain, target)


def bootstrap() -> Iterator[Figure]:
    with running_lab(3, 3):
        plain = script("bootstrap", "1.33.4")
    with running_lab(3, 3):
        worker = inventory()["all"]["children"]["kube_node"]["hosts"]["w1"]["ansible_host"]
        first = play("bootstrap", "-vvv", version="1.33.4")
        again = play("bootstrap", "-vvv", version="1.33.4")
    yield from compared("bootstrap 3+3", plain, first.seconds, 1.5)
    yield Figure("bootstrap 3+3: module runs on a worker", first.module_runs(worker), 15)
    yield Figure("unchanged bootstrap: module runs on a worker", again.module_runs(worker), 5)
    yield Figure("unchanged bootstrap, s", again.seconds)


def script_upgrade(control_planes: int, workers: int, start: str, *versions: str) -> float:
    with running_lab(control_planes, workers):
        script("bootstrap", start)
        deploy_web(workers)
        return sum(script("upgrade", version) for version in versions)


def our_upgrade(control_planes: int, workers: int, start: str, version: str, max_unavailable: str = "1") -> float:
    with running_lab(control_planes, workers):
        play("bootstrap", version=start)
        deploy_web(workers)
        return play("upgrade", version=version, max_unavailable=max_unavailable).seconds


def one_minor() -> Iterator[Figure]:
    way = (3, 3, "1.33.4", "1.34.3")
    yield from compared("one minor 3+3", script_upgrade(*way), our_upgrade(*way), 1.15)


def three_minors() -> Iterator[Figure]:
    plain = script_upgrade(1, 12, "1.31.4", "1.32.3", "1.33.4", "1.34.3")
    for allowance, target in (("25%", 0.7), ("1", None)):
        ours = our_upgrade(1, 12, "1.31.4", "1.34.3", allowance)
        yield from compared(f"three minors 1+12, {allowance} at a time", plain, ours, target)


def planner() -> Iterator[Figure]:
    """It prints its own figures."""
    status = subprocess.run([sys.executable, str(ROOT / "tests/benchmarks/planner.py")], check=False).returncode
    yield Figure("planner: exit status", status, 0)


BENCHMARKS: dict[str, Callable[[], Iterator[Figure]]] = {
    benchmark.__name__: benchmark for benchmark in (bootstrap, planner, one_minor, three_minors)
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"No benchmark {', '.join(sorted(unknown))}. There are: {', '.join(BENCHMARKS)}.")
    missed = False
    for name in names or BENCHMARKS:
        for figure in BENCHMARKS[name]():
            miss = figure.target is not None and figure.value > figure.target
            verdict = "" if figure.target is None else f"{'MISSES' if miss else 'meets'} {figure.target:g}"
            print(f"{figure.name:<60}{figure.value:>8.3g}  {verdict}", flush=True)
            missed |= miss
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
