"""Private to slipway.kube. Passes a backup between root and the user that Ansible logs in as, in a file with no name.

The file must outlive the module that makes it, so a small process of that user's holds it open. SFTP reaches it
through /proc. Once nobody has written to it for a minute that process ends, and the file goes with the last reader.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from typing import TypedDict

from ..._base.errors import SlipwayError
from ..._jobs.backup_files import RESERVE
from ..._system.files import make_folders
from ..._system.scratch import unnamed

FOLDER = "/var/lib/slipway"
IDLE_SECONDS = 60
_HOLD = 'while [ $(($(date +%s) - $(stat -L -c %Y /proc/$$/fd/0))) -lt "$0" ]; do sleep 1; done'


class Held(TypedDict):
    path: str
    # The process's number may pass to another.
    inode: int


def require_room(folder: str, size: int, purpose: str) -> None:
    make_folders(folder)
    if (free := shutil.disk_usage(folder).free) < size + RESERVE:
        raise SlipwayError(
            f"The disk of {folder} has {free // 2**20} MiB free, and {purpose} needs {(size + RESERVE) // 2**20 + 1}, "
            "so that etcd is not left without room. Free some space there."
        )


def hold(path: str, login: Sequence[int]) -> Held:
    """`login` has the numbers of the user and the group."""
    user, group = login
    os.chown(path, user, group)
    os.utime(path)
    with open(path, "rb") as file:
        holder = subprocess.Popen(
            ["/bin/sh", "-c", _HOLD, str(IDLE_SECONDS)],
            stdin=file,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            user=user,
            group=group,
            start_new_session=True,
        )
    return {"path": f"/proc/{holder.pid}/fd/0", "inode": os.stat(path).st_ino}


def expect(size: int, login: Sequence[int]) -> Held:
    """An empty one, to upload to. `size` includes what will be unpacked from it."""
    require_room(FOLDER, size, "the restore")
    with unnamed(FOLDER) as path:
        return hold(path, login)


def offer(path: str, login: Sequence[int]) -> Held:
    """A copy of a file that only root may read."""
    if not os.path.isfile(path):
        raise SlipwayError(f"slipway_backup: there is no file {path}.")
    require_room(FOLDER, os.path.getsize(path), "the restore")
    with unnamed(FOLDER) as copy:
        shutil.copyfile(path, copy)
        return hold(copy, login)


@contextlib.contextmanager
def claimed(held: Held) -> Iterator[str]:
    """Its path. Afterwards it is empty, and its holder ends."""
    with contextlib.ExitStack() as stack:
        path = None
        with contextlib.suppress(OSError):
            # O_PATH does not disturb whatever another process of that number may have there.
            stack.callback(os.close, descriptor := os.open(held["path"], os.O_PATH))
            if (os.fstat(descriptor).st_ino, os.fstat(descriptor).st_nlink) == (held["inode"], 0):
                path = f"/proc/self/fd/{descriptor}"
        if not path:
            raise SlipwayError(f"The copy of the backup was dropped after {IDLE_SECONDS} s without use. Run again.")
        stack.callback(os.utime, path, (0, 0))
        stack.callback(os.truncate, path, 0)
        yield path


def release(held: Held) -> bool:
    with contextlib.suppress(SlipwayError), claimed(held):
        pass
    return False
