"""Private to slipway.kube. Changes files so that a crash leaves the old content or the new."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from .commands import run, which


def read_text(path: str) -> str | None:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_record(path: str) -> dict[str, Any]:
    """Empty if there is none."""
    return json.loads(read_text(path) or "{}")


def write_record(path: str, record: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": 1, **record}).encode(), 0o600)


def write_atomically(path: str, data: bytes, mode: int, owner: tuple[int, int] | None = None) -> None:
    temporary = _prepare(path)
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode & 0o600), "wb") as file:
            file.write(data)
            file.flush()
            if owner:
                os.fchown(file.fileno(), *owner)
            # Last, because writing and chown clear the setuid bit.
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        publish(temporary, path)
    except OSError:
        remove(temporary)
        raise


def link_atomically(path: str, target: str) -> None:
    temporary = _prepare(path)
    os.symlink(target, temporary)
    publish(temporary, path)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)
        _sync(os.path.dirname(path))


def temporary_name(path: str) -> str:
    """Hidden from the kubelet and systemd, and fixed, so that the next write clears what a killed one left."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:60]}.slipway-new")


def make_folders(path: str) -> None:
    """Mode 0755, whatever the umask."""
    if not path or os.path.isdir(path):
        return
    make_folders(os.path.dirname(path))
    with contextlib.suppress(FileExistsError):
        os.mkdir(path)
        os.chmod(path, 0o755)
        _relabel(path)
        _sync(os.path.dirname(path))


def _prepare(path: str) -> str:
    make_folders(os.path.dirname(path))
    temporary = temporary_name(path)
    remove(temporary)
    return temporary


def publish(temporary: str, path: str) -> None:
    os.replace(temporary, path)
    _relabel(path)
    _sync(os.path.dirname(path))


def _relabel(path: str) -> None:
    # A new file inherits its folder's SELinux label, where the policy may name another.
    if os.path.exists("/sys/fs/selinux/enforce") and which("restorecon"):
        run(["restorecon", "--", path], check=False)


def _sync(folder: str) -> None:
    descriptor = os.open(folder or ".", os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_filesystems(*paths: str) -> None:
    """For what another program wrote. Not all of the host's, since a pod's network volume may hang."""
    if present := list(filter(os.path.exists, paths)):
        run(["sync", "--file-system", "--", *present], timeout=600)


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Waits for any other holder. The path belongs in /run."""
    make_folders(os.path.dirname(path))
    with open(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
