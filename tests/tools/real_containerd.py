"""containerd from the lab's download cache, on a folder's files. It runs no container, and may run beside the lab."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tomllib
from lab_client import lab
from slipway_lab import cache

# In namespaces of its own, so that it sees the folder's /etc and changes nothing of the machine's.
_CONFINED = """\
mkdir -p "$1/etc/cni/net.d"
mount -t overlay overlay -o "lowerdir=$1/etc:/etc" /etc
mount --bind "$2" /run
mount -t tmpfs none /var/lib
mount -t tmpfs none /opt
ip link set lo up
shift 2
exec "$@"
"""


class Containerd:
    def __init__(self, piece: str, folder: Path) -> None:
        if not cache.piece(piece).exists():
            lab("prepare")
        with tarfile.open(next(cache.piece(piece).glob("site/containerd/*/*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        self.binary = folder / "bin/containerd"

    def _argv(self, root: Path, run: str, *words: str) -> list[str | Path]:
        namespaces = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--propagation=private"]
        return [*namespaces, "sh", "-ec", _CONFINED, "sh", root, run, self.binary, *words]

    def loads(self, root: Path) -> dict[str, object]:
        with tempfile.TemporaryDirectory() as run:
            dump = subprocess.run(self._argv(root, run, "config", "dump"), capture_output=True, text=True, check=True)
        return tomllib.loads(dump.stdout)

    @contextlib.contextmanager
    def running(self, root: Path) -> Iterator[str]:
        """Gives its socket, once it has loaded its plugins or given up."""
        with tempfile.TemporaryDirectory() as run:
            argv = self._argv(root, run)
            with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as process:
                try:
                    any("successfully booted" in line for line in process.stderr or ())
                    yield f"{run}/containerd/containerd.sock"
                finally:
                    os.kill(process.pid, signal.SIGKILL)
