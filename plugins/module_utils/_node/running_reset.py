"""Private to slipway.kube. A killed run's reset goes on by itself, and the next run must not plan from half of it."""

from __future__ import annotations

import contextlib
import fcntl
import time
from contextlib import AbstractContextManager

from .._base.errors import SlipwayError
from .._system.files import locked

# Not in /run/slipway, which a reset erases.
_LOCK = "/run/slipway-reset.lock"
_PATIENCE_SECONDS = 120


def announce() -> AbstractContextManager[None]:
    return locked(_LOCK)


def await_end() -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _is_running():
        if time.monotonic() >= deadline:
            raise SlipwayError(
                f"An earlier run is still erasing this node after {_PATIENCE_SECONDS} s. Wait, or reboot the host."
            )
        time.sleep(0.2)


def _is_running() -> bool:
    with contextlib.suppress(FileNotFoundError, PermissionError), open(_LOCK, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
