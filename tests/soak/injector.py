"""Runs a job again and again, and strikes each run with one of the faults that are due in that job."""

from __future__ import annotations

import contextlib
import random
import re
import subprocess
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from faults import FAULTS, ON_A_HOST, Run
from lab_client import eventually, kubectl, sh, start
from lab_pools import machines
from supervision import HOSTS, SERVERS, Breach, Supervisor

_STEPS, _HOST_WORK, _END = "] step 1 of ", "PLAY [Prepare the hosts]", "TASK [slipway.kube.run : Release the"
_CRASHES = ("slipway.kube has a fault", "Traceback (most recent call last)")
_READINESS = (
    "kubectl --kubeconfig=/etc/kubernetes/admin.conf --server=https://127.0.0.1:6443 --tls-server-name=kubernetes "
    "get --raw /readyz"
)
_MOST_ROUNDS = 15


class Exposure(NamedTuple):
    """A fault comes within so many `tasks` of the `mark` in a run's output.

    It also comes within as many tasks as the run has steps, unless one step holds a whole repair or rollout.
    """

    tasks: int
    faults: tuple[str, ...] = ("kill", "kill", *ON_A_HOST)
    mark: str = _STEPS
    has_long_step: bool = False


_DOWNLOADING, _READING = tuple(FAULTS), Exposure(4, ON_A_HOST, "PLAY [Observe]")
EXPOSURES = {
    "bootstrap": Exposure(12, _DOWNLOADING),
    "status": _READING,
    "plan": _READING,
    "remove_node": Exposure(3),
    "remediate": Exposure(22, has_long_step=True),
    "drain": Exposure(2),
    # Its one step is over before a fault could start.
    "uncordon": Exposure(0, mark="PLAY [Decide]"),
    "configure": Exposure(18),
    "reboot": Exposure(18),
    "patch": Exposure(18, _DOWNLOADING),
    "defragment": Exposure(8),
    "renew_certificates": Exposure(14),
    "trial": Exposure(10, _DOWNLOADING),
    "rollback": Exposure(5),
    "upgrade": Exposure(24, _DOWNLOADING),
    "rotate": Exposure(40),
    "backup": Exposure(3),
    "restore": Exposure(20),
    "replace": Exposure(42, _DOWNLOADING, has_long_step=True),
    "reset": Exposure(8),
    "adopt": Exposure(8),
}


class Injector:
    def __init__(self, chance: random.Random, jobs: Collection[str], supervisor: Supervisor, log: Path) -> None:
        self._chance, self._supervisor, self._log = chance, supervisor, log
        self.due = {job: chance.sample(own.faults, len(own.faults)) * (job in jobs) for job, own in EXPOSURES.items()}
        self.crashes: list[str] = []
        self.struck = 0

    def rounds(self, *jobs: str) -> Iterator[int]:
        """Until these jobs have had their faults. A run may end before its fault comes."""
        return (number for number in range(_MOST_ROUNDS) if any(self.due[job] for job in jobs))

    def take(self, job: str, options: Sequence[str], variables: Mapping[str, object], most: int, ill: str = "") -> None:
        """The same command, again and again, with at most `most` faults, until a run reports success."""
        left, was_refused = most, False
        while True:
            lines: list[str] = []
            run = start("upgrade" if job == "trial" else job, *options, **variables)
            (reader := threading.Thread(target=self._follow, args=(run, lines))).start()
            is_due = left and self.due[job] and self._await_moment(job, run, lines)
            is_struck = is_due and self._strike(job, run, lines, ill)
            run.wait()
            reader.join()
            self.crashes += [f"{job} crashed: {sign}" for sign in _CRASHES if sign in "".join(lines)]
            # Another run would hide a success that was not one.
            if not run.returncode:
                return
            if is_struck:
                left, was_refused = left - 1, False
            elif "BatchUnfinished" in "".join(lines) and not was_refused:
                # A host that the last run rebooted is still on its way up.
                eventually(lambda: all(sh(host, "systemctl is-active ssh", check=False) == "active" for host in HOSTS))
                was_refused = True
            else:
                raise Breach(f"{job} failed without a fault:\n{''.join(lines[-40:])}")

    def _await_moment(self, job: str, run: Run, lines: list[str]) -> bool:
        """False if the work ends first. Tasks are counted, not seconds, so short steps are hit as often as long."""
        # Only downloads can meet a broken mirror, and they come early.
        exposure = Exposure(0, mark=_HOST_WORK) if self.due[job][0] == "mirror" else EXPOSURES[job]
        share, delay = self._chance.random(), self._chance.uniform(0, 0.5)
        while not _ends(run, 0.05):
            _before, begun, since = "".join(lines).partition(exposure.mark)
            steps = None if exposure.has_long_step else re.match(r"\d+", since)
            window = min(exposure.tasks + 1, int(steps[0])) if steps else exposure.tasks + 1
            if begun and since.count("TASK [") >= int(share * window):
                return not _ends(run, delay) and _END not in "".join(lines)
        return False

    def _strike(self, job: str, run: Run, lines: list[str], ill: str) -> bool:
        """False if the work has ended meanwhile. The fault is then left for another run."""
        kind = self.due[job][0]
        hosts, text = [*HOSTS, *machines("web")], "".join(lines)
        named = [name for name in re.findall(r"[\w-]+", " ".join(re.findall(r"TASK .*", text))) if name in hosts]
        # Half the time, the host that the job is busy with.
        victim = self._chance.choice([(named or [ill or "cp1"])[-1], self._chance.choice(HOSTS)]) * (kind in ON_A_HOST)
        length = self._chance.uniform(20, 45)
        step = re.findall(r"(?:TASK|PLAY) \[(?:\S+ : )?(.*)\]", text)[-1]
        if victim:
            # It may be in the middle of a reboot.
            eventually(lambda: sh(victim, "echo up", check=False))
        if _END in "".join(lines) or run.poll() is not None:
            return False
        del self.due[job][0]
        silenced = victim if kind in ("power", "partition") else ""
        self._supervisor.tell(victim=silenced, since=time.time())
        with FAULTS[kind](run, victim):
            _ends(run, length)
        ending = {0: "finished", -9: "killed"}.get(run.wait(), "stopped")
        print(f"| `{job}` | {kind} | {victim} | {step} | {ending} |", flush=True)
        self.struck += 1
        if silenced and victim != ill:
            _await_return(victim)
        elif victim and f"{victim} is given up" in "".join(lines):
            # The manual's way on, for a host that fell silent during its repair.
            kubectl("uncordon", victim)
        self._supervisor.tell(victim="")
        return True

    def _follow(self, run: Run, lines: list[str]) -> None:
        with self._log.open("a", buffering=1) as log:
            for line in run.stdout or ():
                lines.append(line)
                log.write(f"{time.strftime('%X')} {line}")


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
