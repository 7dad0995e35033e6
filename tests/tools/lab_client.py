"""Drives the lab and the playbooks, for the integration tests and the benchmarks."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

ROOT = Path(__file__).parents[2]
LAB = str(ROOT / "tests/lab/lab")
INSTALL = "apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends"
_ENVIRONMENT = {
    **os.environ,
    "ANSIBLE_NOCOLOR": "1",
    "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
    "SLIPWAY_SHOW_TASKS": "1",
}


@dataclass(repr=False)
class Run:
    status: int
    output: str
    seconds: float

    @property
    def changed(self) -> int:
        return sum(map(int, re.findall(r" changed=(\d+) +unreachable=", self.output)))

    def module_runs(self, address: str) -> int:
        """Needs -vvv, at which Ansible names each module before it sends it."""
        return len(re.findall(rf"^<{re.escape(address)}> SSH: EXEC .*python", self.output, re.M))

    def __repr__(self) -> str:
        return f"status {self.status}:\n{self.output[-6000:]}"


def lab(*words: str, stdin: str | None = None, check: bool = True) -> str:
    result = subprocess.run([LAB, *words], input=stdin or "", capture_output=True, text=True, check=False)
    if check and result.returncode:
        raise RuntimeError(f"lab {' '.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


@contextlib.contextmanager
def running_lab(control_planes: int, workers: int, spares: int = 0, clusters: int = 1, vms: str = "") -> Iterator[None]:
    lab(
        "up",
        f"--control-planes={control_planes}",
        f"--workers={workers}",
        f"--spares={spares}",
        f"--clusters={clusters}",
        f"--vms={vms}",
    )
    try:
        yield
    finally:
        lab("down")


def sh(host: str, script: str, check: bool = True) -> str:
    return lab("exec", host, "--", "sh", "-ec", script, check=check)


def kubectl(*words: str, stdin: str | None = None, check: bool = True) -> str:
    return lab("kubectl", *words, stdin=stdin, check=check)


def objects(*words: str) -> dict[str, Any]:
    return {item["metadata"]["name"]: item for item in json.loads(kubectl("get", *words, "-o", "json"))["items"]}


def inventory() -> dict[str, Any]:
    return json.loads(Path(lab("inventory")).read_text())


def beside_the_inventory(name: str) -> Path:
    """It lasts as long as the lab."""
    return Path(lab("inventory")).with_name(name)


def start(job: str, *options: str, **variables: Any) -> subprocess.Popen[str]:
    extra = json.dumps({f"slipway_{name}": value for name, value in variables.items()})
    argv = [LAB, "run", "--", "ansible-playbook", f"slipway.kube.{job}", "-e", extra, *options]
    return subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=_ENVIRONMENT,
        start_new_session=True,
    )


def attempt(job: str, *options: str, **variables: Any) -> Run:
    began = time.monotonic()
    process = start(job, *options, **variables)
    output = process.communicate()[0]
    return Run(process.returncode, output, time.monotonic() - began)


def play(job: str, *options: str, **variables: Any) -> Run:
    run = attempt(job, *options, **variables)
    if run.status:
        raise RuntimeError(f"{job} failed with {run!r}")
    return run


def assert_refused(run: Run, *causes: str) -> None:
    if run.status == 0 or not all(cause in run.output for cause in causes):
        raise AssertionError(f"expected a failure that names {causes}, but got {run!r}")


def kill(process: subprocess.Popen[str]) -> None:
    """kill -9 of ansible-playbook and its workers."""
    workers = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True, text=True, check=False)
    for pid in (process.pid, *map(int, workers.stdout.split())):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, 9)


def kill_after(task: str, job: str, *options: str, seconds: float = 0, **variables: Any) -> None:
    """Some seconds after the end of the task whose name starts so."""
    process = start(job, *options, **variables)
    seen = []
    for line in process.stdout or ():
        seen.append(line)
        if re.match(rf"TASK \[(\S+ : )?{re.escape(task)}", line):
            time.sleep(seconds)
            kill(process)
            if process.wait() == -9:
                return
    raise RuntimeError(f"{job} was not killed after {task}:\n{''.join(seen[-80:])}")


def eventually(condition: Callable[[], object], timeout: float = 120) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not true after {timeout} s")
        time.sleep(0.5)


def deploy_web(replicas: int = 3) -> None:
    """Its budget spares a quarter of the pods, or one."""
    manifest = (ROOT / "tests/demo/web.yml").read_text().replace("replicas: 3", f"replicas: {replicas}")
    kubectl(
        "apply",
        "-f",
        "-",
        stdin=manifest.replace("minAvailable: 2", f"minAvailable: {replicas - max(1, replicas // 4)}"),
    )
    kubectl("rollout", "status", "deployment/web", "--timeout=3m")


@contextlib.contextmanager
def requests_from(host: str) -> Iterator[list[str]]:
    """Afterwards the list holds what the load generator printed."""
    url = f"http://{objects('services')['web']['spec']['clusterIP']}/"
    eventually(
        lambda: sh(host, f"python3 -c 'import urllib.request as r; print(r.urlopen(\"{url}\", timeout=2))'", False)
    )
    lines: list[str] = []
    with (ROOT / "tests/demo/load.py").open() as script:
        argv = [LAB, "exec", host, "--", "python3", "-", url]
        load = subprocess.Popen(argv, stdin=script, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        yield lines
    finally:
        sh(host, "touch /run/stop-load")
        lines += load.communicate()[0].splitlines()


def quick_to_notice() -> list[dict[str, Any]]:
    """For slipway_kubeadm_config: a silent kubelet is noticed in about 15 s, not 50."""
    grace = {"name": "node-monitor-grace-period", "value": "12s"}
    return [
        *inventory()["all"]["vars"]["slipway_kubeadm_config"],
        {"kind": "KubeletConfiguration", "nodeLeaseDurationSeconds": 8},
        {"kind": "ClusterConfiguration", "controllerManager": {"extraArgs": [grace]}},
    ]


@contextlib.contextmanager
def as_users_see_it(callback: str = "default") -> Iterator[None]:
    """Other runs print every task, so that a test can act at one."""
    with mock.patch.dict(_ENVIRONMENT, {**os.environ, "ANSIBLE_STDOUT_CALLBACK": callback}, clear=True):
        yield


def without_the_lab(job: str, groups: dict[str, Any], *options: str, **variables: Any) -> Run:
    """For inventories whose clusters have no hosts. A script stands in for ssh, so none could be connected to."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump({"all": {"vars": {"ansible_ssh_executable": "/bin/false"}, "children": groups}}, file)
        file.flush()
        extra = json.dumps({f"slipway_{name}": value for name, value in variables.items()})
        argv: list[str | Path] = [
            ROOT / ".venv/bin/ansible-playbook",
            "-i",
            file.name,
            f"slipway.kube.{job}",
            "-e",
            extra,
            *options,
        ]
        began = time.monotonic()
        result = subprocess.run(argv, input="", capture_output=True, text=True, env=_ENVIRONMENT, check=False)
    return Run(result.returncode, result.stderr[-2000:] + result.stdout, time.monotonic() - began)
