"""os_config.py FILES UNITS: times an unchanged `osc` task, and the same work as `copy` and `systemd_service` tasks."""

from __future__ import annotations

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))

from lab_client import Run, lab, running_lab, sh

OURS, THEIRS = "cp1", "w1"
REPEATS = 5
UNIT = "[Service]\nEnvironmentFile={}\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
# Stands in for the host's Python, so that the time includes its start and the unpacking of the module.
TIMER, TIMES = "/usr/local/bin/timed-python", "/run/timed-python"
TIMER_SCRIPT = f"""#!/bin/bash
began=$EPOCHREALTIME
/usr/bin/python3 "$@"
status=$?
echo "$began $EPOCHREALTIME" >>{TIMES}
exit $status
"""


class Seconds(NamedTuple):
    on_the_host: float
    osc: float
    tasks: float


def measure(file_count: int, unit_count: int) -> Seconds:
    files = {f"/etc/bench/{number}.env": f"NUMBER={number}\n" * 100 for number in range(file_count)}
    units = {f"bench-{number}.service": path for number, path in enumerate(list(files)[:unit_count])}
    config = {
        "spec": {
            "files": [{"path": path, "content": {"inline": {"data": text}}} for path, text in files.items()],
            "units": [
                {"name": name, "content": UNIT.format(path), "filePaths": [path]} for name, path in units.items()
            ],
        }
    }
    osc = [{"slipway.kube.osc": {"config": config}}]
    tasks: list[dict[str, Any]] = [
        *(_copy(path, text, "0600") for path, text in files.items()),
        *(_copy(f"/etc/systemd/system/{name}", UNIT.format(path), "0644") for name, path in units.items()),
        *({"ansible.builtin.systemd_service": {"name": name, "enabled": True, "state": "started"}} for name in units),
    ]
    with running_lab(1, 1):
        # `osc` sets up both hosts, which saves minutes. That the tasks then change nothing shows that they agree.
        _play(f"{OURS},{THEIRS}", osc)
        ours = statistics.median(_unchanged(OURS, osc) for _run in range(REPEATS))
        theirs = _unchanged(THEIRS, tasks)
        return Seconds(_on_the_host(osc), ours, theirs)


def _copy(path: str, text: str, mode: str) -> dict[str, Any]:
    return {"ansible.builtin.copy": {"dest": path, "content": text, "mode": mode}}


def _on_the_host(tasks: list[dict[str, Any]]) -> float:
    lab("exec", OURS, "--", "install", "/dev/stdin", TIMER, stdin=TIMER_SCRIPT)
    _unchanged(OURS, tasks * REPEATS, "-e", f"ansible_python_interpreter={TIMER}")
    spans = [line.split() for line in sh(OURS, f"cat {TIMES}").splitlines()]
    if len(spans) != REPEATS:
        raise RuntimeError(f"{REPEATS} tasks started Python {len(spans)} times")
    return statistics.median(float(ended) - float(began) for began, ended in spans)


def _unchanged(host: str, tasks: list[dict[str, Any]], *options: str) -> float:
    run = _play(host, tasks, *options)
    if run.changed:
        raise RuntimeError(f"expected no change on {host}, but got {run!r}")
    return run.seconds


def _play(hosts: str, tasks: list[dict[str, Any]], *options: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        playbook = Path(folder, "play.yml")
        playbook.write_text(json.dumps([{"hosts": hosts, "gather_facts": False, "become": True, "tasks": tasks}]))
        began = time.monotonic()
        output = lab("run", "--", "env", "ANSIBLE_NOCOLOR=1", "ansible-playbook", str(playbook), *options)
        return Run(0, output, time.monotonic() - began)


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:]))._asdict()))
