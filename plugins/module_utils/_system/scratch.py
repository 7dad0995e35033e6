"""Private to slipway.kube. Room for keys and Secrets, of which nothing stays when the process is killed."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator

_OWN_FILES = "/proc/self/fd"


@contextlib.contextmanager
def unnamed(folder: str) -> Iterator[str]:
    """An empty file on that folder's disk, but in no folder. Our user's other processes can open it by this path."""
    if os.path.isdir(_OWN_FILES):
        with tempfile.TemporaryFile(dir=folder) as file:
            yield f"{os.path.realpath(_OWN_FILES)}/{file.fileno()}"
    else:
        # macOS has no such path.
        with erased_afterwards(tempfile.mkdtemp(dir=folder)) as own:
            open(path := f"{own}/file", "xb").close()
            yield path


@contextlib.contextmanager
def erased_afterwards(path: str) -> Iterator[str]:
    """For what must have a name. A process in a session of its own removes it once we let go of its pipe, or die."""
    argv = ["/bin/sh", "-c", 'read -r _; rm -rf -- "$0"', path]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True):
        yield path


def erase_when_idle(path: str, seconds: float) -> None:
    """For a file that others write. It goes once it stops growing. Its age is not read: NFS has its own clock."""
    script = 'while now=$(ls -lin -- "$0"); do [ "$now" = "$last" ] && exec rm -f -- "$0"; last=$now; sleep "$1"; done'
    quiet = subprocess.DEVNULL
    argv = ["/bin/sh", "-c", f"({script}) &", os.path.abspath(path), str(seconds)]
    subprocess.run(argv, stdin=quiet, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True, check=True)


def erase(path: str) -> None:
    """A file or a folder, if it is there."""
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        os.unlink(path)
