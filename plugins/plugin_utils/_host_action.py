"""Private to slipway.kube. What the action plugins share that work on a host."""

from __future__ import annotations

import contextlib
import json
import shutil
import signal
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._base.errors import SlipwayError
from ..module_utils._nodespec import closed_network
from ._action import plain
from ._execute.side_by_side import side_by_side
from ._lock import lock_loss
from ._output.narration import narrated
from ._sudo_rs import accept_prompt

# As a shell reports a signal, and as Python does.
_KILLED = {status for number in (signal.SIGKILL, signal.SIGTERM) for status in (128 + number, -number)}


def settings_of(task: Any, variables: Mapping[str, Any]) -> dict[str, Any]:
    """Of the host that the task runs on. Empty if the play leaves it out."""
    name = task.delegate_to or variables["inventory_hostname"]
    own = variables["hostvars"][name] if name in variables["groups"]["all"] else {}
    return own.get("__observe_settings", {}).get("settings", {})


def network_option(task: Any, variables: Mapping[str, Any]) -> dict[str, str]:
    """An option, since Ansible puts a task's `environment` on the command line, passwords and all."""
    settings = settings_of(task, variables)
    given = {key: plain(settings[key]) for key in closed_network.SETTINGS if settings.get(key)}
    return {"network": json.dumps(given)} if given else {}


def unreachable(error: Exception) -> dict[str, object]:
    """An ordinary failure, which `lost` tells from any other."""
    return {"failed": True, "changed": False, "lost": True, "msg": f"unreachable. {str(error).strip()}"}


def cause_of(result: Mapping[str, object]) -> str:
    """Of a module that died without a result, Ansible says only that it cannot parse one."""
    message, stderr = (str(result.get(key) or "").strip() for key in ("msg", "module_stderr"))
    if "module_stdout" in result and result.get("rc") in _KILLED:
        message = "Python was killed on the host, as when a host shuts down or runs out of memory."
    return f"{message} {stderr}".strip()


def with_cause(result: dict[str, Any]) -> dict[str, Any]:
    """The report shows a failure's `msg`."""
    return {**result, "msg": cause_of(result)} if result.get("failed") and "module_stdout" in result else result


class HostAction(ActionBase):
    """Losing the host is an ordinary failure, so `rescue` and `always` still run."""

    _supports_check_mode = True

    @narrated
    @side_by_side
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = {**super().run(tmp, task_vars), "changed": False}
        self.variables = task_vars or {}
        self.settings = settings_of(self._task, self.variables)
        # A backup host is not observed, so nothing has switched it to our plugin.
        accept_prompt(self._connection.become)
        try:
            arguments = plain(self._task.args)
            lost = {} if arguments.get("action") == "release_lock" else lock_loss.failure(self.variables)
            return {**result, **(lost or self.act(arguments))}
        except AnsibleConnectionFailure as error:
            return {**result, **unreachable(error)}
        except (AnsibleError, OSError, SlipwayError) as error:
            return {**result, "failed": True, "msg": str(error)}
        finally:
            with contextlib.suppress(AnsibleError):
                self._remove_tmp_path(self._connection._shell.tmpdir)

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The task's own module, which downloads something."""
        return self.module(self._task.action, {**arguments, **network_option(self._task, self.variables)})

    def module(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        result = self._execute_module(name, dict(arguments), None, self.variables)
        if result.get("failed"):
            raise SlipwayError(cause_of(result))
        return result

    def step(self, action: str, holder: Mapping[str, Any] | None = None, /, **arguments: Any) -> Any:
        """One of the module node_step's actions. With a `holder`, only while that run has the host's lock."""
        request = json.dumps({"arguments": arguments, "holder": holder})
        return self.module("slipway.kube.node_step", {"action": action, "arguments": request}).get("value")

    @contextlib.contextmanager
    def transfers(self) -> Iterator[str]:
        """A folder on the host that files can be put in and fetched from, and that root can use."""
        try:
            yield self.step("open_transfer", user=self.login()[0])
        finally:
            with contextlib.suppress(AnsibleError, SlipwayError):
                self.step("close_transfer")

    def login(self) -> list[int]:
        """The numbers of the user that Ansible logs in as, and of its group."""
        return list(map(int, self._low_level_execute_command("id -u && id -g", sudoable=False)["stdout"].split()[-2:]))

    def drop_privileges(self) -> None:
        self._connection.set_become_plugin(None)

    def explain_connection_failures(self) -> None:
        """Under `no_log`, SSH would not say why it failed. For a task that sends and gets nothing to hide."""
        self._connection._play_context.no_log = False

    def send(self, source: str, target: str) -> str:
        (shutil.copyfile if self._is_local() else self._connection.put_file)(source, target)
        return target

    def fetch(self, source: str, target: str) -> str:
        (shutil.copyfile if self._is_local() else self._connection.fetch_file)(source, target)
        return target

    def _is_local(self) -> bool:
        """That connection resolves links, so it cannot copy a file that has no name."""
        return bool(self._connection.transport == "local")
