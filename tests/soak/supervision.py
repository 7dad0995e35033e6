"""The campaign's side of the watcher: runs it, tells it what to expect, and checks the cluster between jobs."""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from lab_checks import etcd_members, leftovers, node_states
from lab_client import LAB, eventually, objects

SERVERS, WORKERS = ["cp1", "cp2", "cp3"], ["w1", "w2", "w3"]
HOSTS = [*SERVERS, *WORKERS]


class Breach(Exception):
    pass


class Supervisor:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._state: dict[str, object] = {"victim": "", "ill": "", "since": 0, "floors": {}, "least_pods": 2}
        self._excused: set[str] = set()
        self.tell()

    def tell(self, **changes: object) -> None:
        self._state.update(changes)
        (draft := self._folder / "state.new").write_text(json.dumps(self._state))
        draft.replace(self._folder / "state.json")

    def lines(self, name: str) -> list[str]:
        return path.read_text().splitlines() if (path := self._folder / name).exists() else []

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        argv = [LAB, "run", "--", sys.executable, str(Path(__file__).with_name("watcher.py")), str(self._folder)]
        watcher = subprocess.Popen(argv)
        try:
            yield
        finally:
            watcher.kill()
            watcher.wait()

    def excuse_writes(self, since: int = 0) -> None:
        """Those that a restore or a reset was meant to lose."""
        self._excused.update(self.lines("written")[since:])

    def verify(self, nodes: Sequence[str] = tuple(HOSTS), version: str = "") -> None:
        wanted, servers = f"Ready v{version}", [host for host in SERVERS if host in nodes]
        with contextlib.suppress(TimeoutError):
            eventually(lambda: self._sees(servers) and all(s.startswith(wanted) for s in node_states().values()), 30)
        states, written = node_states(), {*self.lines("written")} - self._excused
        faults = [
            *(f"{name} is {states.get(name)}" for name in nodes if not states.get(name, "").startswith(wanted)),
            *(f"{name} is left over" for name in (*leftovers(), *states.keys() - set(nodes))),
            *(f"the write {name} is lost" for name in written - objects("configmaps").keys()),
            *([] if etcd_members(servers[0]) == servers else [f"etcd has {etcd_members(servers[0])}"]),
            *([] if self._sees(servers) else ["the watcher is blind"]),
        ]
        if faults:
            raise Breach("\n".join(faults))

    def _sees(self, servers: list[str]) -> bool:
        is_writing = self.lines("written") and time.time() - (self._folder / "written").stat().st_mtime < 30
        return bool(is_writing) and f"voters={len(servers)} " in self.lines("looks")[-1]
