"""Private to slipway.kube. The folder of a cluster's backups, on the controller or on a backup host."""

from __future__ import annotations

import os
import re
import shutil

from .._archive import checksum_of, private
from .._decide.errors import SlipwayError
from .files import publish, remove


def _backups(folder: str, cluster: str) -> list[str]:
    """Oldest first."""
    pattern = re.compile(rf"{re.escape(cluster)}-\d{{8}}T\d{{6}}Z\.tar\.gz(\.age)?")
    return sorted(filter(pattern.fullmatch, os.listdir(folder))) if os.path.isdir(folder) else []


def find(folder: str, cluster: str, name: str | None) -> str:
    """The newest, without a name."""
    folder = os.path.expanduser(folder)
    if not name and not _backups(folder, cluster):
        raise SlipwayError(f"{folder} has no backup of cluster {cluster}.")
    path = os.path.join(folder, os.path.expanduser(name or _backups(folder, cluster)[-1]))
    if not os.path.isfile(path):
        raise SlipwayError(f"slipway_backup: there is no file {path}.")
    return path


def reserve(folder: str, cluster: str, size: int) -> str:
    """A hidden file to write to, in place of any that a killed run left."""
    folder = os.path.expanduser(folder)
    os.makedirs(folder, 0o700, exist_ok=True)
    remove(partial := f"{folder}/.{cluster}.partial")
    if (free := shutil.disk_usage(folder).free) < size:
        raise SlipwayError(f"{folder} is full: it has {free // 1024} KiB free, and the backup needs {size // 1024}.")
    private(partial).close()
    return partial


def commit(partial: str, name: str, sha256: str, cluster: str, keep: int | None) -> list[str]:
    """Old backups go only once the new one has been read back. Returns those."""
    folder = os.path.dirname(partial)
    try:
        if checksum_of(partial) != sha256:
            raise SlipwayError(f"The copy in {folder} is not what was sent. Is its disk full?")
        os.chmod(partial, 0o600)
        with open(partial, "rb") as file:
            os.fsync(file.fileno())
        publish(partial, f"{folder}/{name}")
    finally:
        remove(partial)
    others = [each for each in _backups(folder, cluster) if each != name]
    dropped = others[: max(0, len(others) - keep + 1)] if keep else []
    for each in dropped:
        remove(f"{folder}/{each}")
    return dropped
