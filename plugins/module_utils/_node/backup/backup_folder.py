"""Private to slipway.kube. The folder of the backups, on the controller or on a backup host."""

from __future__ import annotations

import base64
import os
import shutil
from collections.abc import Callable, Sequence
from typing import Any

from ..._base.errors import SlipwayError
from ..._system import archive
from ..._system.files import publish, remove
from ..._system.scratch import erase_when_idle, erased_afterwards

IDLE_SECONDS = 60
_ARRIVED = ".arrived"


def names(folder: str) -> list[str]:
    folder = os.path.expanduser(folder)
    return os.listdir(folder) if os.path.isdir(folder) else []


def locate(folder: str, name: str) -> str:
    path = os.path.join(os.path.expanduser(folder), os.path.expanduser(name))
    if not os.path.isfile(path):
        raise SlipwayError(f"slipway_backup: there is no file {path}.")
    return path


def peek(folder: str, name: str) -> tuple[str | None, str]:
    """The CA of a plain archive. Or the start of an encrypted one, in base64, since the passphrase does not travel."""
    try:
        with open(locate(folder, name), "rb") as file:
            head = file.read(archive.HEAD)
    except (OSError, SlipwayError):
        return None, ""
    if head.startswith(archive.ENCRYPTED):
        return None, base64.b64encode(head).decode()
    return archive.ca_in(head), ""


def reserve(folder: str, cluster: str, ca: str, size: int) -> str:
    """A hidden file to write to, which goes by itself if the run dies. The lock keeps it to one run."""
    folder = os.path.expanduser(folder)
    os.makedirs(folder, 0o700, exist_ok=True)
    # Earlier releases had one name for all clusters.
    remove(f"{folder}/.{cluster}.partial")
    remove(partial := f"{folder}/.{cluster}-ca-{ca}.partial")
    remove(partial + _ARRIVED)
    if (free := shutil.disk_usage(folder).free) < size:
        raise SlipwayError(f"{folder} is full: it has {free // 1024} KiB free, and the backup needs {size // 1024}.")
    archive.private(partial).close()
    erase_when_idle(partial, IDLE_SECONDS)
    return partial


def commit(partial: str, name: str, sha256: str) -> None:
    """It gets its name only once it has been read back."""
    folder = os.path.dirname(partial)
    if not os.path.exists(partial):
        raise SlipwayError(f"The copy in {folder} was dropped after {IDLE_SECONDS} s without progress. Run again.")
    # Under another name, since a long reading must not pass for a dead run.
    with erased_afterwards(partial + _ARRIVED) as whole:
        os.replace(partial, whole)
        if archive.checksum_of(whole) != sha256:
            raise SlipwayError(f"The copy in {folder} is not what was sent. Is its disk full?")
        os.chmod(whole, 0o600)
        with open(whole, "rb") as file:
            os.fsync(file.fileno())
        publish(whole, f"{folder}/{name}")


def drop(folder: str, surplus: Sequence[str]) -> None:
    for name in surplus:
        remove(os.path.join(os.path.expanduser(folder), name))


ACTIONS: dict[str, Callable[..., Any]] = {
    "list_backups": names,
    "find_backup": locate,
    "peek_backup": peek,
    "reserve_backup": reserve,
    "commit_backup": commit,
    "drop_backups": drop,
}
