"""Private to slipway.kube. Ansible would find a broken task file only when a node is drained, and then abort."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.task import Task

from ...module_utils._base.errors import SlipwayError

_SECTIONS = ("block", "rescue", "always")


def check(loader: Any, path: str, where: str, parents: tuple[str, ...] = ()) -> None:
    """Also the files that it includes by a plain path."""
    if not os.path.isfile(path):
        raise SlipwayError(f"{where}: there is no file {path}.")
    try:
        tasks = loader.load_from_file(path, cache="none")
    except AnsibleError as error:
        raise SlipwayError(f"{where}: {path} is not valid YAML: {error}") from None
    for entry in _flatten(tasks, f"{where}: {path}"):
        try:
            task = Task.load(copy.copy(entry), loader=loader)
        except AnsibleError as error:
            raise SlipwayError(f"{where}: Ansible cannot load a task of {path}: {str(error).splitlines()[0]}") from None
        action = task.action.rpartition(".")[2]
        if action in ("pause", "add_host"):
            raise SlipwayError(
                f"{where}: {path} uses {action}, which Ansible forbids where clusters advance side by side. To wait, "
                "use wait_for with a timeout."
            )
        if action == "meta" and (ending := task.args.get("_raw_params")) in ("end_host", "end_batch", "end_play"):
            raise SlipwayError(
                f"{where}: {path} uses meta: {ending}, which would end the cluster's job half-way, with its lock held. "
                "To skip tasks, use when. To stop the job, use fail."
            )
        if action in ("include_tasks", "import_tasks"):
            name = task.args.get("file") or task.args.get("_raw_params") or ""
            included = os.path.realpath(os.path.join(os.path.dirname(path), name))
            if os.path.isfile(included) and included not in parents:
                check(loader, included, where, (*parents, included))


def _flatten(tasks: Any, source: str) -> Iterator[Mapping[str, Any]]:
    if not isinstance(tasks, list) or not all(isinstance(task, Mapping) and "hosts" not in task for task in tasks):
        raise SlipwayError(f"{source} must be a list of tasks.")
    for task in tasks:
        if any(section in task for section in _SECTIONS):
            yield from (inner for section in _SECTIONS for inner in _flatten(task.get(section) or [], source))
        else:
            yield task
