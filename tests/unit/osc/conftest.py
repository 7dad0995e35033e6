"""A host in a temporary folder, with a small model of systemd behind `systemctl`."""

from __future__ import annotations

import itertools
import os
import re
import stat
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node import systemd
from ansible_collections.slipway.kube.plugins.module_utils._node.os import cri
from ansible_collections.slipway.kube.plugins.module_utils._node.osc import apply, disk, units
from ansible_collections.slipway.kube.plugins.module_utils._osc import document
from ansible_collections.slipway.kube.plugins.module_utils._system import commands


class Host:
    """A unit whose files, or the files they name, say FAILS does not start; with CRASHES it does not stay up."""

    def __init__(self, root: Path):
        self.root = root
        self.loaded: dict[str, str] = {}
        self.enabled: set[str] = set()
        self.failed: set[str] = set()
        self.skipped: set[str] = set()
        self.running: dict[str, str] = {}  # What each unit read when it started.
        self.invocations: dict[str, int] = {}
        self.crashes: Counter[str] = Counter()
        self.calls: list[str] = []
        self.last_read = ""
        self._ids = itertools.count(1)

    def apply(self, *, files=(), units=(), cri=None, also=(), check=False, name="node"):
        documents = [{"spec": {"files": list(files), "units": list(units), "criConfig": cri}}, *also]
        for each in documents:
            document.validate(each, "test")
        self.calls.clear()
        return apply.apply(document.merge(documents), str(self.root), check, name)

    def path(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def put(self, path: str, text: str, mode: int = 0o644) -> None:
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_text(text)
        self.path(path).chmod(mode)

    def install(self, name: str, running: bool) -> None:
        self.put(f"/usr/lib/systemd/system/{name}", "[Service]\n[Install]\n")
        if running:
            self.enabled.add(name)
            self._start(name)

    def tree(self) -> dict[str, object]:
        def describe(path: Path) -> object:
            if path.is_symlink():
                return os.readlink(path)
            return (path.is_file() and path.read_bytes(), stat.S_IMODE(path.stat().st_mode))

        return {str(path.relative_to(self.root)): describe(path) for path in self.root.rglob("*")}

    def snapshot(self) -> object:
        return self.tree(), set(self.enabled), dict(self.running), set(self.failed)

    def run(self, argv, check=True, timeout=0):
        if argv[0] == "journalctl":
            return subprocess.CompletedProcess(argv, 0, f"read {self.last_read}", "")
        verb, names = argv[1], argv[argv.index("--") + 1 :] if "--" in argv else []
        if verb == "show":
            return subprocess.CompletedProcess(argv, 0, "\n".join(map(self._show, names)), "")
        if verb != "reset-failed":
            self.calls.append(" ".join([verb, *names]))
        if verb == "daemon-reload":
            self.loaded = {name: self._on_disk(name) for name in self.loaded}
        status = int(False in [self._act(verb, name) for name in names])
        if check and status:
            raise SlipwayError(f"`systemctl {verb}` failed.")
        return subprocess.CompletedProcess(argv, status, "", "Job failed." * status)

    def pass_time(self, _seconds: float) -> None:
        self.crashes.update(name for name, read in self.running.items() if "CRASHES" in read)

    def _act(self, verb: str, name: str) -> bool:
        if verb == "restart":
            return self._start(name)
        if verb == "stop":
            self.running.pop(name, None)
        elif verb == "reset-failed":
            self.failed.discard(name)
        elif not self._on_disk(name):
            return False
        else:
            (self.enabled.add if verb == "enable" else self.enabled.discard)(name)
        return True

    def _on_disk(self, name: str) -> str:
        places = [self.path(f"{folder}/systemd/system/{name}") for folder in ("/etc", "/usr/lib")]
        main = [path for path in places if path.exists()][:1]
        drop_ins = sorted(self.path(f"/etc/systemd/system/{name}.d").glob("*.conf")) if main else []
        return "\n".join(path.read_text() for path in [*main, *drop_ins])

    def _text(self, name: str) -> str:
        self.loaded[name] = self.loaded.get(name) or self._on_disk(name)
        return self.loaded[name]

    def _start(self, name: str) -> bool:
        text = self._text(name)
        self.running.pop(name, None)
        self.skipped.discard(name)
        if not all(self.path(path).exists() for path in re.findall(r"ConditionPathExists=(\S+)", text)):
            self.skipped.add(name)
            return True
        named = [self.path(path) for path in re.findall(r"EnvironmentFile=(\S+)", text)]
        read = self.last_read = text + "".join(path.read_text() for path in named if path.exists())
        self.invocations[name] = next(self._ids)
        if not text or "FAILS" in read:
            self.failed.add(name)
            return False
        if "Type=oneshot" not in text or "RemainAfterExit=yes" in text:
            self.running[name] = read
        return True

    def _show(self, name: str) -> str:
        text = self._text(name)
        file_state = "enabled" if name in self.enabled else "disabled" if "[Install]" in text else "static"
        tested = name in self.skipped or name in self.invocations
        properties = {
            "Id": name,
            "LoadState": "loaded" if text else "not-found",
            "ActiveState": "active" if name in self.running else "failed" if name in self.failed else "inactive",
            "UnitFileState": file_state if text else "",
            "Type": "oneshot" if "Type=oneshot" in text else "simple",
            "RemainAfterExit": "yes" if "RemainAfterExit=yes" in text else "no",
            "InvocationID": self.invocations.get(name, ""),
            "NRestarts": self.crashes[name],
            "ConditionResult": "yes" if tested and name not in self.skipped else "no",
            "ConditionTimestampMonotonic": int(tested),
        }
        return "".join(f"{key}={value}\n" for key, value in properties.items())


@pytest.fixture
def new_host(tmp_path, monkeypatch):
    numbers = itertools.count()
    monkeypatch.setattr(disk.Disk, "live", True)
    monkeypatch.setattr(commands, "which", lambda name: None)
    monkeypatch.setattr(cri, "await_answer", lambda socket, timeout: None)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)

    def make() -> Host:
        host = Host(tmp_path / f"host{next(numbers)}")
        host.path("/var/lib").mkdir(parents=True)
        monkeypatch.setattr(systemd, "run", host.run)
        monkeypatch.setattr(units.time, "sleep", host.pass_time)
        return host

    return make


@pytest.fixture
def host(new_host):
    return new_host()
