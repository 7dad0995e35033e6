# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A host that cannot be observed is a fact for the plan, not a failure."""

from __future__ import annotations

import os
import re
import time
from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import normal

from ..module_utils._model.facts import HostFacts
from ..module_utils._model.host import Access
from ..module_utils._node.install.mirror import look_up
from ..plugin_utils._action import plain
from ..plugin_utils._host_action import cause_of, network_option
from ..plugin_utils._input import host_documents
from ..plugin_utils._output.narration import narrated
from ..plugin_utils._sudo_rs import accept_prompt

_TURNED_AWAY = re.compile(
    "Permission denied|Host key|authentication fail|password|Could not resolve|Bad configuration", re.IGNORECASE
)


class ActionModule(normal.ActionModule):
    @narrated
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            self._connect_aloud()
        except AnsibleError as error:
            return _unobserved(access_after(str(error)), f"unreachable. {error}")
        self._task.args.update(network_option(self._task, task_vars or {}))
        before, met_sudo_rs = time.time(), accept_prompt(self._connection.become)
        try:
            result = super().run(tmp, task_vars)
        except AnsibleError as error:
            result = {"msg": str(error)}
        if "facts" not in result:
            cause = cause_of(result)
            unread = _unobserved(Access.UNREADABLE, f"reached, but not read. {cause[:500]}{cause[500:][-450:]}")
            return {**unread, "facts": {"waited": True}} if self._task.args.get("await_work") else unread
        started, ended = result["facts"].pop("clock")
        facts = replace(
            HostFacts(**plain(result["facts"])),
            clock_offset=[ended - time.time(), started - before],
            ssh_address=self._play_context.remote_addr,
            ssh=self._ssh(),
        )
        facts = host_documents.add_to(facts, plain(result.pop("documents")))
        if (wanted := plain(self._task.args.get("mirror"))) and wanted["push"]:
            facts = replace(facts, mirror=look_up(wanted, facts))
        return {**result, "facts": vars(facts), "error": "", "sudo_rs": met_sudo_rs()}

    def _ssh(self) -> list[str] | None:
        """Ansible's own ssh command for this host, so with its bastion, its keys and its open connection."""
        if self._connection.transport != "ssh":
            return None
        program = self._connection.get_option("ssh_executable")
        words = list(map(os.fsdecode, self._connection._build_command(program, "ssh", self._connection.host)))
        # Nothing could type a password.
        return [program, "-o", "BatchMode=yes", *words[words.index(program) + 1 :]]

    def _connect_aloud(self) -> None:
        """Under `no_log`, SSH would not say why it failed. This command has nothing to hide."""
        context = self._connection._play_context
        hidden, context.no_log = context.no_log, False
        try:
            self._low_level_execute_command("true", sudoable=False)
        finally:
            context.no_log = hidden


def access_after(ssh_error: str) -> Access:
    """ssh ends with the same status whatever went wrong, so its words are read once, here."""
    return Access.TURNED_AWAY if _TURNED_AWAY.search(ssh_error) else Access.SILENT


def _unobserved(access: Access, cause: str) -> dict[str, Any]:
    return {"changed": False, "facts": {}, "access": access.value, "error": " ".join(cause.split())[:1000]}
