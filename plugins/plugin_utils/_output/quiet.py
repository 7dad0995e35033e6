"""Private to slipway.kube. Keeps the collection's own tasks out of Ansible's default output, unless they have news.

A job is hundreds of tasks, and Ansible has no keyword that hides one. So the default callback's methods are wrapped,
which also covers the callbacks that build on it, such as AWX's. Only printing changes, and only for our tasks.
"""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.playbook.base import Base
from ansible.playbook.task import Task
from ansible.plugins.callback.default import CallbackModule as Default

from ...module_utils._base.json_data import Json
from ...module_utils._base.wording import listing
from ...module_utils._report.live_view import printable
from ...module_utils._report.record import cause_of
from .narration import SCREEN

Method = Callable[..., None]
_ROOT = Path(__file__).resolve().parents[3]
# The report has their failures in full.
_REPORTED = ("roles/prepare/tasks", "roles/run/tasks")
# By each change, as it is printed, the hosts that have it.
_changes: dict[str, list[str]] = defaultdict(list)


@functools.cache
def install() -> None:
    for name, wrapper in (
        *((f"v2_runner_{each}", _result) for each in ("on_ok", "on_skipped", "item_on_ok", "item_on_skipped")),
        *((f"v2_runner_{each}", _failure) for each in ("on_failed", "item_on_failed", "on_unreachable")),
        ("v2_on_file_diff", _diff),
        ("v2_playbook_on_include", _include),
        ("v2_playbook_on_task_start", _task_start),
        ("v2_playbook_on_play_start", _after_changes),
        ("v2_playbook_on_stats", _after_changes),
    ):
        setattr(Default, name, _wrapped(getattr(Default, name), wrapper))


def _wrapped(original: Method, wrapper: Method) -> Method:
    @functools.wraps(original)
    def method(callback: Default, *given: object, **options: object) -> None:
        SCREEN.takes_text = True
        wrapper(callback, functools.partial(original, callback, *given, **options), *given[:1] or options.values())

    return method


@functools.cache
def _folder_of(file: str) -> str:
    path = Path(file).resolve()
    return path.relative_to(_ROOT).parent.as_posix() if path.is_relative_to(_ROOT) else ""


def _folder(subject: Base) -> str:
    return _folder_of(str(subject.get_path()).rpartition(":")[0] or "/")


def is_hidden(callback: Default, subject: Base) -> bool:
    """For a task or a play."""
    shows_all = callback._display.verbosity or os.environ.get("SLIPWAY_SHOW_TASKS")
    return not shows_all and _folder(subject).partition("/")[0] in ("roles", "playbooks")


def _parts(result: Any) -> tuple[Task, Json, str]:
    """They are public from ansible-core 2.19."""
    if hasattr(result, "task"):
        return result.task, result.result, result.host.get_name()
    return result._task, result._result, result._host.get_name()


def _task_start(callback: Default, show: Method, task: Task, *_others: object) -> None:
    print_changes(callback)
    if is_hidden(callback, task):
        # If it has news after all, its banner is printed then, from this.
        callback._last_task_name = None
    else:
        show()


def _result(callback: Default, show: Method, result: object) -> None:
    task, fields, _host = _parts(result)
    if not is_hidden(callback, task) or fields.get("warnings") or fields.get("deprecations"):
        show()
    elif task.action == "ansible.builtin.debug" and "msg" in fields:
        if not isinstance(fields["msg"], list):
            show()
            return
        lines = (line for each in fields["msg"] for line in str(each).splitlines() or [""])
        callback._display.display("\n".join(["", *map(printable, lines)]))


def _failure(callback: Default, show: Method, result: object, *_others: object) -> None:
    task, fields, host = _parts(result)
    if is_hidden(callback, task) and "__report_repeats_a_failure" in task.vars:
        callback._display.display(f"failed: [{host}] The cause is above.", color=constants.COLOR_ERROR)
    elif not is_hidden(callback, task) or _folder(task) not in _REPORTED:
        show()
    elif "module_stdout" in fields and not task.action.startswith("slipway.kube."):
        # When a module of Ansible's own dies, its message has no cause.
        show()
    elif not fields.get("results") and not fields.get("paused"):
        # Each item of a loop has had its line.
        words = f"failed: [{callback.host_label(result)}] {task.name}: {cause_of(fields).splitlines()[0]}"
        callback._display.display(printable(words), color=constants.COLOR_ERROR)


def _include(callback: Default, show: Method, included: Any) -> None:
    if not is_hidden(callback, included._task):
        show()


def _diff(callback: Default, show: Method, result: object) -> None:
    task, fields, host = _parts(result)
    if not is_hidden(callback, task) or _folder(task) != "roles/prepare/tasks":
        show()
    elif fields.get("changed") and (found := fields.get("diff")):
        for each in found if isinstance(found, list) else [found]:
            _changes[callback._get_diff(each)].append(host)


def _after_changes(callback: Default, show: Method, _subject: object) -> None:
    print_changes(callback)
    show()


def print_changes(callback: Default) -> None:
    """Each once, below the hosts that have it."""
    by_hosts: dict[str, list[str]] = defaultdict(list)
    for text, hosts in sorted(_changes.items(), key=lambda change: (-len(change[1]), sorted(change[1]))):
        by_hosts[listing(sorted(hosts), 50)] += [text.rstrip("\n")] * bool(text)
    _changes.clear()
    for names, texts in by_hosts.items():
        if texts:
            callback._display.display("\n".join([f"\nOn {names}:", *texts]))
