"""campaign.py [--seed N] [JOB...]: an operator's mistakes, then every kind of fault in every job, on 3+3 lab hosts.
Prints a table, and exits 1 on a breach or a fault that never struck. The seed fixes the faults' order, moments and
lengths, but not what the cluster is doing by then.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))

from faults import FAULTS, ON_A_HOST, Run
from lab_checks import etcd_members, everywhere, leftovers, node_states
from lab_client import (
    LAB,
    deploy_web,
    eventually,
    kubectl,
    objects,
    play,
    quick_to_notice,
    running_lab,
    sh,
    start,
)
from lab_pools import machines, pool
from mistakes import MISTAKES, Variables
from rules import CONTROL_PLANE

SERVERS, WORKERS = ["cp1", "cp2", "cp3"], ["w1", "w2", "w3"]
HOSTS = [*SERVERS, *WORKERS]
# A fault comes within this many tasks of a run's first step. A long job takes several, one in each run.
WINDOWS = {"bootstrap": 12, "remove_node": 3, "remediate": 10, "patch": 18, "upgrade": 24, "rotate": 40, "replace": 18}
WINDOWS |= {"trial": 10, "rollback": 5}
_STEPS, _HOST_WORK, _END = "Take each step", "PLAY [Prepare the hosts]", "TASK [slipway.kube.run : Release the"
_CRASHES = ("slipway.kube has a fault", "Traceback (most recent call last)")
POOL_SIZE = 2
_MISTAKES = "mistakes"
_PARTS = [_MISTAKES, *WINDOWS]
# An upgrade that outlasts its fault uses up a version.
VERSIONS = ("1.31.4", "1.32.3", "1.33.4", "1.34.0", "1.34.3")
_READINESS = (
    "kubectl --kubeconfig=/etc/kubernetes/admin.conf --server=https://127.0.0.1:6443 --tls-server-name=kubernetes "
    "get --raw /readyz"
)


class Breach(Exception):
    pass


class Campaign:
    def __init__(self, seed: int, jobs: list[str], folder: Path) -> None:
        self._random, self._folder = random.Random(seed), folder
        self._due = {job: self._random.sample(list(FAULTS), len(FAULTS)) * (job in jobs) for job in WINDOWS}
        self._mistakes = MISTAKES * (_MISTAKES in jobs)
        self._common = {"kubeadm_config": quick_to_notice(), "drain_timeout": 120, "node_timeout": 180}
        self._state: dict[str, Any] = {"victim": "", "ill": "", "since": 0, "floors": {}, "least_pods": 2}
        self._crashes: list[str] = []
        self._tell()

    def run(self) -> None:
        versions = VERSIONS if self._due["upgrade"] else VERSIONS[2:]
        self._take("bootstrap", 2, version=versions[0])
        deploy_web()
        self._verify(HOSTS)
        for mistake in self._mistakes:
            self._err(mistake)
        while self._due["remove_node"] or self._due["bootstrap"]:
            leaving = self._random.choice(HOSTS)
            self._take("remove_node", 2, nodes=leaving)
            self._verify([host for host in HOSTS if host != leaving])
            self._take("bootstrap", 1)
            self._verify(HOSTS)
        while self._due["remediate"]:
            self._remediate(self._random.choice(WORKERS), self._random.choice(["restart", "reboot", "rejoin"]))
        while self._due["patch"]:
            everywhere("touch /run/reboot-required", HOSTS)
            self._take("patch", 5, reboot_timeout=120)
            self._verify(HOSTS)
        for old, version in itertools.pairwise(versions):
            # The oldest cannot be emulated.
            while (self._due["trial"] or self._due["rollback"]) and old != VERSIONS[0]:
                self._take("trial", 5, version=version, trial=True)
                self._take("rollback", 5)
                self._verify(HOSTS, old)
                if any(everywhere("grep -l emulated /etc/kubernetes/manifests/*", SERVERS)):
                    raise Breach("the trial is left over")
            if self._due["upgrade"] or self._due["trial"] or self._due["rollback"]:
                self._take("upgrade", 5, version=version)
                self._verify(HOSTS, version)
        while self._due["rotate"]:
            self._take("rotate", 5, rotate="service_account_key,ca")
            self._verify(HOSTS)
        if self._due["replace"]:
            play("bootstrap", **self._common, **_pool(0))
        while self._due["replace"]:
            before = machines("web")
            self._take("replace", 3, **_pool(len(self._due["replace"])))
            if len(after := machines("web")) != POOL_SIZE or set(before) & set(after):
                raise Breach(f"the pool had {before}, and has {after}")
            self._verify([*HOSTS, *after])

    def _err(self, mistake: Callable[[Variables], Iterator[str]]) -> None:
        name = mistake.__name__.replace("_", " ")
        self._tell(floors={"": len(WORKERS) - 1, CONTROL_PLANE: len(SERVERS) - 1})
        if faults := list(mistake(self._common)):
            raise Breach(f"{name}: {' '.join(faults)}")
        self._verify(HOSTS)
        print(f"| | {name} | | | no harm |", flush=True)

    def _remediate(self, ill: str, repair_step: str) -> None:
        self._tell(ill=ill)
        sh(ill, "systemctl stop kubelet")
        eventually(lambda: node_states()[ill].startswith("NotReady"))
        given = {"unhealthy_after": 0, "repair_cooldown": 0, "repair_timeout": 120}
        self._take("remediate", 1, ill, repair_ladder=["evidence", repair_step], **given)
        self._verify(HOSTS)
        kubectl("annotate", "nodes", "--all", "slipway.kube/repair-")
        kubectl("rollout", "status", "deployment/web", "--timeout=3m")
        self._tell(ill="")

    def _take(self, job: str, most: int, ill: str = "", **variables: Any) -> None:
        """The same command, again and again, until it has had `most` faults and ends without one."""
        # Whoever removes a node has chosen to do without it.
        floors = {"": len(WORKERS) - 1, CONTROL_PLANE: len(SERVERS) - 1, "web": POOL_SIZE}
        self._tell(floors={} if job == "remove_node" else floors)
        for left in range(most, -1, -1):
            lines: list[str] = []
            run = start("upgrade" if job == "trial" else job, **self._common, **variables)
            (reader := threading.Thread(target=self._follow, args=(run, lines))).start()
            if not (left and self._due[job]) or not self._await_moment(job, run, lines):
                run.wait()
                reader.join()
                if run.returncode:
                    raise Breach(f"{job} failed without a fault:\n{''.join(lines[-40:])}")
                return
            self._strike(job, self._due[job].pop(0), run, lines, ill)
            reader.join()

    def _await_moment(self, job: str, run: Run, lines: list[str]) -> bool:
        """False if the work ends first. Tasks are counted, not seconds, so short steps are hit as often as long."""
        # Only downloads can meet a broken mirror, and they come early.
        mark, most = (_HOST_WORK, 0) if self._due[job][0] == "mirror" else (_STEPS, WINDOWS[job])
        wanted, delay = self._random.randint(0, most), self._random.uniform(0, 0.5)
        while not _ends(run, 0.05):
            _before, begun, since = "".join(lines).partition(mark)
            if begun and since.count("TASK [") >= wanted:
                return not _ends(run, delay) and _END not in "".join(lines)
        return False

    def _strike(self, job: str, kind: str, run: Run, lines: list[str], ill: str) -> None:
        hosts, text = [*HOSTS, *machines("web")], "".join(lines)
        named = [name for name in re.findall(r"[\w-]+", " ".join(re.findall(r"TASK .*", text))) if name in hosts]
        # Half the time, the host that the job is busy with.
        victim = self._random.choice([(named or [ill or "cp1"])[-1], self._random.choice(HOSTS)]) * (kind in ON_A_HOST)
        length = self._random.uniform(20, 45)
        step = re.findall(r"TASK \[(?:\S+ : )?(.*)\]", text)[-1]
        if victim:
            # It may be in the middle of a reboot.
            eventually(lambda: sh(victim, "echo up", check=False))
        if _END in "".join(lines):
            # The work ended meanwhile, so the fault is left for another run.
            self._due[job].insert(0, kind)
            run.wait()
            return
        silenced = victim if kind in ("power", "partition") else ""
        self._tell(victim=silenced, since=time.time())
        with FAULTS[kind](run, victim):
            _ends(run, length)
        ending = {0: "finished", -9: "killed"}.get(run.wait(), "stopped")
        print(f"| `{job}` | {kind} | {victim} | {step} | {ending} |", flush=True)
        self._crashes += [f"{job} crashed on {kind}: {sign}" for sign in _CRASHES if sign in "".join(lines)]
        if silenced and victim != ill:
            _await_return(victim)
        elif victim and f"{victim} is given up" in "".join(lines):
            # The manual's way on, for a host that fell silent during its repair.
            kubectl("uncordon", victim)
        self._tell(victim="")

    def _follow(self, run: Run, lines: list[str]) -> None:
        with (self._folder / "output").open("a", buffering=1) as log:
            for line in run.stdout or ():
                lines.append(line)
                log.write(f"{time.strftime('%X')} {line}")

    def _tell(self, **changes: Any) -> None:
        self._state.update(changes)
        (draft := self._folder / "state.new").write_text(json.dumps(self._state))
        draft.replace(self._folder / "state.json")

    def breaches(self) -> list[str]:
        """Those that need not end the campaign."""
        return [*self.lines("breaches"), *self._crashes]

    def unstruck(self) -> list[str]:
        return [f"{kind} in {job}" for job, kinds in self._due.items() for kind in kinds]

    def lines(self, name: str) -> list[str]:
        return path.read_text().splitlines() if (path := self._folder / name).exists() else []

    def _verify(self, nodes: list[str], version: str = "") -> None:
        wanted = f"Ready v{version}"
        with contextlib.suppress(TimeoutError):
            eventually(lambda: all(state.startswith(wanted) for state in node_states().values()), 30)
        states, written = node_states(), self.lines("written")
        servers = [host for host in SERVERS if host in nodes]
        watching = time.time() - (self._folder / "written").stat().st_mtime < 30
        faults = [
            *(f"{name} is {states.get(name)}" for name in nodes if not states.get(name, "").startswith(wanted)),
            *(f"{name} is left over" for name in (*leftovers(), *states.keys() - set(nodes))),
            *(f"the write {name} is lost" for name in set(written) - objects("configmaps").keys()),
            *([] if etcd_members(servers[0]) == servers else [f"etcd has {etcd_members(servers[0])}"]),
            *([] if watching and f"voters={len(servers)} " in self.lines("looks")[-1] else ["the watcher is blind"]),
        ]
        if faults:
            raise Breach("\n".join(faults))


def _pool(generation: int) -> dict[str, Any]:
    return {"machine_pools": [pool("web", POOL_SIZE, options={"generation": generation}, join_timeout=120)]}


def _ends(run: Run, seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        run.wait(seconds)
    return run.returncode is not None


def _await_return(host: str) -> None:
    """As an operator would. A node that the job had half built or half removed does not come back by itself."""

    def is_back() -> bool:
        if not sh(host, "ls /etc/kubernetes/kubelet.conf", check=False):
            return True
        rows = kubectl("get", "nodes,pods", "-A", "-o", "wide", "--no-headers", check=False).splitlines()
        own = [row for row in rows if host in row.split() or f"node/{host}" in row]
        ready = host not in SERVERS or sh(host, _READINESS, check=False) == "ok"
        return bool(rows) and ready and not any("NotReady" in row or " 0/1 " in row for row in own)

    with contextlib.suppress(TimeoutError):
        eventually(is_back, 90)


@contextlib.contextmanager
def _watched(folder: Path) -> Iterator[None]:
    watcher = subprocess.Popen([LAB, "run", "--", sys.executable, Path(__file__).with_name("watcher.py"), folder])
    try:
        yield
    finally:
        watcher.kill()
        watcher.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"only these: {', '.join(_PARTS)}")
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="slipway-soak-"))
    if unknown := set(options.jobs) - set(_PARTS):
        parser.error(f"no such job: {', '.join(unknown)}")
    print(f"Seed {options.seed}. The runs' output and the watcher's notes are in {folder}.\n")
    print("| Job | Fault | Host | After the task | That run |\n| --- | --- | --- | --- | --- |", flush=True)
    with running_lab(len(SERVERS), len(WORKERS), spares=1):
        campaign = Campaign(options.seed, options.jobs or _PARTS, folder)
        last = []
        try:
            with _watched(folder):
                campaign.run()
        except Breach as breach:
            last = [str(breach)]
    if breaches := [*campaign.breaches(), *last]:
        print("", *(f"Breach: {breach}" for breach in breaches), sep="\n")
        return 1
    looks, writes = (len(campaign.lines(name)) for name in ("looks", "written"))
    print(f"\nNo breach in {looks} looks. All {writes} writes are there.")
    if unstruck := campaign.unstruck():
        print(f"But there was no work left for {', '.join(unstruck)}. Try another seed.")
    return int(bool(unstruck))


if __name__ == "__main__":
    sys.exit(main())
