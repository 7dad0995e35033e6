"""Private to slipway.kube. Makes Ansible run a user's tasks for their node, and survive a host that they cannot reach.

A cluster's steps, hooks included, are tasks of its coordinating host, and Ansible has no keyword for either need.
Variables that we set on a hook would also apply to every host that it delegates to. No `rescue` catches an unreachable
host, and `ignore_unreachable` would run the next task. So four of Ansible's methods are wrapped. Outside our roles they
do what they did. tests/unit/test_hooks.py shows whether a release of ansible-core still suits them.

An include marks a hook with `apply: {vars: {__slipway_hook: {}}}`, and puts `node` in that map if it is for one.
"""

from __future__ import annotations

import functools
import multiprocessing
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.executor.task_executor import TaskExecutor
from ansible.inventory.host import Host
from ansible.playbook.block import Block
from ansible.playbook.task import Task
from ansible.plugins.strategy import StrategyBase
from ansible.template import Templar
from ansible.vars.manager import VariableManager

from ...module_utils._base.errors import SlipwayError
from ...module_utils._report.record import cause_of

try:
    from ansible._internal._task import UnifiedTaskResult
except ImportError:  # Older releases of ansible-core have plain dictionaries.
    UnifiedTaskResult = None

Variables = dict[str, Any]

_MARK = "__slipway_hook"
# A hook inherits templates that name our variables, and Ansible keeps what a `rescue` reads on the task's host.
_FROM_COORDINATOR = ("__run_", "__decide_", "__observe_", "ansible_failed_")


@functools.cache
def install() -> int:
    """Wraps the methods once, and returns the id of the process that did."""
    for owner, name, wrapper in (
        (VariableManager, "get_vars", _variables),
        (VariableManager, "get_delegated_vars_and_hostname", _delegate),
        (StrategyBase, "get_task_hosts", _fact_owners),
        (TaskExecutor, "run", _run),
    ):
        if not hasattr(owner, name):
            raise SlipwayError(f"This ansible-core has no {owner.__name__}.{name}. Use an older release.")
        setattr(owner, name, functools.partialmethod(wrapper, getattr(owner, name)))
    return os.getpid()


def require_installed() -> None:
    """For a worker to call. The wrappers must have come from ansible-playbook itself, or they end with the task."""
    if install() == os.getpid():
        raise SlipwayError(
            "This strategy or release of ansible-core loads no action plugin before it forks, so steps could reach the "
            "wrong host. Use the strategy linear, or an older release."
        )


def _hook_of(task: Task | None) -> Block | None:
    parent = task
    while parent is not None and not (isinstance(parent, Block) and _MARK in parent.vars):
        parent = parent._parent
    return parent


def _variables(
    manager: VariableManager,
    original: Callable[..., Variables],
    /,
    play: Any = None,
    host: Host | None = None,
    task: Task | None = None,
    *more: Any,
    **options: Any,
) -> Variables:
    """A node's hook sees what a play on that node would."""
    own = original(manager, play, host, task, *more, **options)
    hook = _hook_of(task)
    # A worker asks only for a delegate's variables, and the coordinating host may be one.
    if host is None or hook is None or "node" not in hook.vars[_MARK] or multiprocessing.parent_process():
        return own
    name = Templar(loader=manager._loader, variables=own).template(hook.vars[_MARK]["node"])
    node = manager._inventory.get_host(name) or Host(name)
    variables = original(manager, play, node, task, *more, **options)
    # Unset, it would be filled in from the connection, which may be a delegate's.
    variables.setdefault("ansible_host", variables.get("ansible_ssh_host", node.name))
    return variables | {key: value for key, value in own.items() if key.startswith(_FROM_COORDINATOR)}


def _delegate(
    manager: VariableManager,
    original: Callable[..., tuple[Variables, str | None]],
    /,
    templar: Templar,
    task: Task,
    variables: Variables,
) -> tuple[Variables, str | None]:
    """Ansible lends a delegate the task's inventory_hostname, so an address made from that would be another host's."""
    found, name = original(manager, templar, task, variables)
    if name and (_hook_of(task) or variables.get("ansible_collection_name") == "slipway.kube"):
        found["ansible_delegated_vars"][name]["inventory_hostname"] = name
    return found, name


def _fact_owners(
    strategy: StrategyBase, original: Callable[..., list[str]], /, iterator: Any, host: Host, task: Task
) -> list[str]:
    """What a node's hook registers, sets or gathers is kept on that node."""
    if _hook_of(task) is None:
        return original(strategy, iterator, host, task)
    return [strategy._variable_manager.get_vars(play=iterator._play, host=host, task=task)["inventory_hostname"]]


def _run(executor: TaskExecutor, original: Callable[[TaskExecutor], Any], /) -> Any:
    """An unreachable host is a failure, which the hook's own `rescue`, `always` and `ignore_errors` do not get past."""
    task = executor._task
    if (hook := _hook_of(task)) is None:
        return original(executor)
    # Its failure would be that of every cluster.
    task.run_once = False
    # Each task has a process of its own. Ansible removes this folder at its end.
    lost = Path(constants.DEFAULT_LOCAL_TMP, f"slipway-unreachable-{hook._uuid}-{executor._host._uuid}")
    if not lost.exists():
        result = original(executor)
        fields = result if isinstance(result, Mapping) else result.as_result_dict()
        if not fields.get("unreachable") or getattr(result, "ignore_unreachable", task.ignore_unreachable):
            return result
        lost.write_text(_cause(task, fields), encoding="utf-8")
    task.ignore_errors = False
    failure = {"failed": True, "changed": False, "host_lost": True, "msg": lost.read_text(encoding="utf-8")}
    return UnifiedTaskResult.from_action_result_dict(failure) if UnifiedTaskResult else failure


def _cause(task: Task, result: Mapping[str, Any]) -> str:
    """Fit to be shown, even for a task with no_log."""
    host = "A host" if task.loop or not task.delegate_to else task.delegate_to
    return f"{host} is unreachable. {'The task has no_log.' if task.no_log else cause_of(result)}"
