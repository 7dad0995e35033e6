"""Private to slipway.kube. Renews a run's locks for as long as ansible-playbook lives, whatever its tasks wait for.

It is a process of its own, since each task's ends with the task. Its credentials come through a pipe.
"""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, cast

from ...module_utils._api.lock import RENEW_EVERY, Lock
from ...module_utils._base.errors import LockLost, SlipwayError
from ...module_utils._node.host_lock import HEARTBEAT
from ...module_utils._system.files import read_text, remove
from .. import _access
from . import lock_holder

_COLLECTIONS = Path(__file__).parents[6]


def start(context: Mapping[str, Any], order_file: str, loss_file: str) -> None:
    """The keeper ends when `order_file` goes or changes, so it takes an earlier one's place."""
    order = secrets.token_hex(8)
    Path(order_file).write_text(order, encoding="utf-8")
    remove(loss_file)
    command = [sys.executable, "-P", "-m", __name__]
    keeper = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(_COLLECTIONS), *filter(None, sys.path)])},
        start_new_session=True,
    )
    with contextlib.suppress(BrokenPipeError), cast(IO[bytes], keeper.stdin) as question:
        question.write(json.dumps([dict(context), order, order_file, loss_file]).encode())
    with cast(IO[bytes], keeper.stdout) as answer:
        if not answer.readline():
            raise SlipwayError(f"The process that renews the lock did not start. Try: {shlex.join(command)}")


def keep(context: Mapping[str, Any], order: str, order_file: str, loss_file: str) -> None:
    def is_wanted() -> bool:
        return read_text(order_file) == order and not lock_holder.is_gone(context["holder"])

    lease = _Lease(context) if context["leased"] else None
    touches: list[subprocess.Popen[bytes]] = []
    lease_due = hosts_due = time.monotonic() + RENEW_EVERY
    while is_wanted():
        if time.monotonic() >= hosts_due:
            _end(touches)
            touches = [_touch(ssh) for ssh in context["heartbeats"]]
            hosts_due = time.monotonic() + 2 * RENEW_EVERY
        if lease and time.monotonic() >= lease_due:
            try:
                # After an outage, it must be back before a rival has finished watching.
                lease_due = time.monotonic() + (RENEW_EVERY if lease.renew() else 1)
            except LockLost as loss:
                lease = None
                if context["locked"] and is_wanted():
                    Path(loss_file).write_text(str(loss), encoding="utf-8")
        time.sleep(0.5)
    _end(touches)


class _Lease:
    def __init__(self, context: Mapping[str, Any]) -> None:
        self._context = context
        self._lock: Lock | None = None

    def renew(self) -> bool:
        with contextlib.suppress(SlipwayError):
            if not self._lock:
                api = _access.connect(self._context["access"], patience=0, timeout=3)
                self._lock = Lock(api, self._context["holder"], lock_holder.is_gone)
            self._lock.hold()
            return True
        return False


def _touch(ssh: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen([*ssh, f"touch -c {HEARTBEAT}"], stdout=subprocess.DEVNULL)


def _end(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.kill()
        process.wait()


if __name__ == "__main__":
    given = json.load(sys.stdin)
    print("started", flush=True)
    keep(*given)
