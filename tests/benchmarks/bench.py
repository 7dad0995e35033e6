"""bench.py [NAME...]: times the playbooks beside the plain script, from the same bare hosts. Exits 1 on a miss."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))

from lab_client import ROOT, inventory, lab, play, running_lab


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


BENCHMARKS: dict[str, Callable[[], Iterator[Figure]]] = {"bootstrap": bootstrap}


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
