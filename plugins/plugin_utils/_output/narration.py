"""Private to slipway.kube. Says each step as it starts, and what a long one is waiting for."""

from __future__ import annotations

import contextlib
import functools
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._api import waits
from ...module_utils._base.json_data import Json
from ...module_utils._base.wording import listing
from ...module_utils._report.live_view import clock, printable
from .._execute import journal
from . import step_log
from .step_log import Entry

Action = TypeVar("Action", bound=ActionBase)
Run = Callable[[Action, None, Json], Json]
_SECONDS_BETWEEN_WORDS, _LONGEST_TITLE = 30, 300


@dataclass
class Screen:
    """Set in ansible-playbook's own process, from which each task's inherits it."""

    began: float
    # Not so under a callback that prints JSON, which our lines would spoil.
    takes_text: bool = False
    shows_waits: bool = False


SCREEN = Screen(time.monotonic())


def say(cluster: str, lines: Iterable[str]) -> None:
    if SCREEN.takes_text:
        prefix = f"[{cluster} {clock(time.monotonic() - SCREEN.began)}]"
        Display().display("\n".join(f"{prefix} {printable(line)}" for line in lines))


def narrated(run: Run[Action]) -> Run[Action]:
    """For an action plugin's `run`. A user's own task, or hook, stays silent."""

    @functools.wraps(run)
    def narrate(action: Action, tmp: None = None, task_vars: Json | None = None) -> Json:
        variables = task_vars or {}
        if "__slipway_hook" in variables or not (entry := _entry(action, variables)):
            return run(action, tmp, variables)
        cluster = str(variables.get("__decide_cluster") or variables["__observe_cluster"]["name"])
        if step_log.begin(cluster, entry):
            named = set(re.findall(r"[\w.-]+", entry.title))
            nodes = f" ({listing(entry.nodes, 5)})" if entry.nodes and named.isdisjoint(entry.nodes) else ""
            say(cluster, [f"{entry.position}: {entry.title}{nodes}"])
        host = action._task.delegate_to or variables["inventory_hostname"]
        with _telling_of_waits(cluster, f" on {host}" * (entry.position == "hosts")):
            return run(action, tmp, variables)

    return narrate


def _entry(action: ActionBase, variables: Json) -> Entry | None:
    role, value = str(variables.get("ansible_role_name")), action._templar.template
    if action._task.action == "slipway.kube.host_info":
        waits_first = action._task.args.get("await_work")
        return (
            Entry("hosts", "Wait for any kubeadm or OS update that an earlier run left running")
            if waits_first
            else None
        )
    if role == "slipway.kube.prepare" and action._requires_connection:
        return Entry("hosts", str(action._task.name))
    if "__run_index" not in variables:
        return Entry("soak", "Watch the cluster, before the next wave") if "__run_soaks" in variables else None
    step = value(variables.get("__run_repair") or variables["__run_next"])
    position = f"step {variables['__run_index'] + 1} of {len(variables['__run_due'])}"
    nodes = (
        [step["host"]]
        if step.get("host")
        else step.get("nodes") or journal.nodes_in_batch(variables["__decide_cluster"])
    )
    return Entry(position, str(step["title"])[:_LONGEST_TITLE], str(step.get("kind", "")), tuple(map(str, nodes)))


@contextlib.contextmanager
def _telling_of_waits(cluster: str, where: str) -> Iterator[None]:
    ended, began = threading.Event(), time.monotonic()

    def tell() -> None:
        said = began
        while not ended.wait(1):
            if SCREEN.shows_waits:
                step_log.note_wait(cluster, waits.noted())
            elif time.monotonic() - said >= _SECONDS_BETWEEN_WORDS:
                said, entry = time.monotonic(), step_log.present(cluster)
                words = f"waiting: {waits.noted()}" if waits.noted() else f"still working{where}: {entry.title}"
                say(cluster, [f"{entry.position}, after {said - began:.0f} s, {words}"])

    (thread := threading.Thread(target=tell, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
