"""Private to slipway.kube. Lets one task work on all hosts of a batch at once.

Ansible takes a loop's items in turn, in one process. A task that sets `__run_batch`, and loops over
`__run_side_by_side` with the index `__run_turn`, meets each host twice. The first time its action starts in a process
of its own, and the second time the result is collected. Both pass through memory, so no secret reaches a file.
"""

from __future__ import annotations

import functools
import multiprocessing
import signal
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ...module_utils._base.json_data import Json

Action = TypeVar("Action", bound=ActionBase)
Run = Callable[[Action, None, Json], Json]

# Each costs the controller a process. The clusters that advance together share the most, but each gets the least.
_LEAST_AT_ONCE, _MOST_AT_ONCE = 5, 50
# By default, a jump host's sshd drops connections once ten are logging in.
_SECONDS_BETWEEN_STARTS = 0.1


class _HostWork:
    def __init__(self, work: Callable[[], Json]) -> None:
        self.began = time.monotonic()
        self._pipe, sender = multiprocessing.Pipe(duplex=False)
        self._process = multiprocessing.get_context("fork").Process(
            target=_send, args=(work, self._pipe, sender), daemon=True
        )
        self._process.start()
        sender.close()
        self.result = functools.cache(self._receive)

    def await_login(self) -> None:
        """It is taken to have logged in after a moment, or once its work has ended."""
        self._pipe.poll(max(0, self.began + _SECONDS_BETWEEN_STARTS - time.monotonic()))

    def _receive(self) -> Json:
        try:
            with self._pipe:
                return self._pipe.recv()
        except EOFError:
            return {"failed": True, "msg": "The controller's process for this host died. Is its memory used up?"}
        except BaseException:
            # Such as the task's timeout.
            self._process.terminate()
            raise
        finally:
            self._process.join()


def _send(work: Callable[[], Json], receiver: Connection, pipe: Connection) -> None:
    # Or this would wait for ever to send, once the task's own process is killed.
    receiver.close()
    # Ansible's own handler would end the whole task.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        pipe.send(work())
    except AnsibleConnectionFailure as error:
        pipe.send({"unreachable": True, "msg": str(error)})
    except Exception as error:
        pipe.send({"failed": True, "msg": str(error)})


# Of the present task, since each task has a process of its own.
_started: dict[str, _HostWork] = {}


def side_by_side(run: Run[Action]) -> Run[Action]:
    """For an action plugin's `run`."""

    def start_or_collect(action: Action, tmp: None = None, task_vars: Json | None = None) -> Json:
        variables = task_vars or {}
        work, host = functools.partial(run, action, tmp, variables), action._task.delegate_to
        size = len(action._templar.template(action._task.vars.get("__run_batch", [])))
        if size < 2:
            return work()
        if variables["__run_turn"] >= size:
            return _started[host].result() if host in _started else {"failed": True, "msg": "Its work did not start."}
        clusters = min(len(variables["ansible_play_batch"]), variables["ansible_forks"])
        _wait_for_room(list(_started.values()), max(_LEAST_AT_ONCE, _MOST_AT_ONCE // clusters))
        _started[host] = _HostWork(work)
        return {"changed": False}

    return start_or_collect


def _wait_for_room(earlier: list[_HostWork], most: int) -> None:
    if len(earlier) >= most:
        earlier[-most].result()
    if earlier:
        earlier[-1].await_login()
