"""Small helpers for commands, files and locks."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn


class LabError(Exception):
    """A failure that is reported without a traceback."""


def say(message: str) -> None:
    sys.stderr.write(f"lab: {message}\n")


def run(*command: str | Path, stdin: str = "", env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    """Return a command's output, or raise with the end of what it printed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, input=stdin, env={**os.environ, **(env or {})}, cwd=cwd, capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise LabError(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode:
        tail = "\n".join((done.stdout + done.stderr).splitlines()[-20:])
        raise LabError(f"`{shlex.join(words)}` exited with {done.returncode}:\n{tail}")
    return done.stdout


def succeeds(*command: str | Path) -> bool:
    try:
        run(*command)
    except LabError:
        return False
    return True


def become(command: Sequence[str | Path], env: Mapping[str, str]) -> NoReturn:
    """Replace this process, so that signals and the exit code are the command's own."""
    # Python ignores these two, and an ignored signal survives exec.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvpe(command[0], [str(word) for word in command], env)
    except OSError as error:
        raise LabError(f"cannot run {command[0]}: {error.strerror}") from error


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def link(path: Path, target: str | Path) -> None:
    """Make a symbolic link, unless there is one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.symlink_to(target)
    except FileExistsError:
        if not path.is_symlink():
            raise


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def remove_tree(path: Path) -> None:
    run("rm", "-rf", "--one-file-system", path)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another lab command that is using {folder}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
