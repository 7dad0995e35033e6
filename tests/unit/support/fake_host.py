"""A host in memory, for the code in _node/. Its files are pyfakefs's, and no program runs.

It shows what our code does with what it finds. Only the lab shows what the real programs do.
"""

import os
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from ansible_collections.slipway.kube.plugins.module_utils._node.observe import installation

BOOT_ID = "/proc/sys/kernel/random/boot_id"


class FakeHost:
    """`ran` has each command line, `killed` each process, and `units` what `systemctl show` says."""

    def __init__(self, monkeypatch):
        self.ran, self.killed, self.now, self._answers = [], [], 1000.0, []
        self.units = defaultdict(lambda: {"LoadState": "loaded", "ActiveState": "inactive"})
        monkeypatch.setattr(subprocess, "run", self._run)
        monkeypatch.delattr(subprocess, "Popen")
        monkeypatch.setattr(os, "kill", lambda pid, number: self.killed.append(pid))
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        monkeypatch.setattr(time, "sleep", self._sleep)
        installation._unit.cache_clear()
        for folder in ("/run/systemd/system", "/var/lib/dpkg/updates", "/var/tmp"):
            os.makedirs(folder)
        self.write({"/etc/hosts": "", BOOT_ID: "first\n"})

    def write(self, files):
        for path, text in files.items():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            Path(path).write_text(text)

    def install(self, *programs):
        for name in programs:
            self.write({f"/usr/bin/{name}": ""})
            os.chmod(f"/usr/bin/{name}", 0o755)

    def answer(self, words, output="", status=0):
        """For each command that has those words. `output` may be a function, which also makes the command's effect."""
        self._answers.insert(0, (words, output, status))

    def commands(self, words):
        return [line for line in self.ran if words in line]

    def _sleep(self, seconds):
        self.now += seconds

    def _run(self, argv, **_options):
        self.ran.append(line := " ".join(argv))
        for words, output, status in self._answers:
            if words in line:
                return subprocess.CompletedProcess(argv, status, (output() or "") if callable(output) else output, "")
        asked = argv[argv.index("--") + 1 :] if line.startswith("systemctl show") and "--" in argv else []
        shown = ("\n".join(f"{key}={value}" for key, value in {"Id": u, **self.units[u]}.items()) for u in asked)
        return subprocess.CompletedProcess(argv, 0, "\n\n".join(shown), "")
