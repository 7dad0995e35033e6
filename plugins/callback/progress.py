# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: progress
type: stdout
short_description: Show each cluster's progress
version_added: 0.1.0
description:
  - On a terminal, keeps a live view of each cluster's step, its nodes and what it waits for, below the log.
  - Elsewhere, prints a plain line for each step.
  - A table of clusters takes the place of the recap of hosts. Your own plays and hooks print as they do by default.
  - Select it with C(ANSIBLE_STDOUT_CALLBACK=slipway.kube.progress).
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

import os
import sys

from ansible.executor.stats import AggregateStats
from ansible.inventory.host import Host
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.plugins.callback import default

from ..plugin_utils._output import quiet
from ..plugin_utils._output.terminal import Terminal


class CallbackModule(default.CallbackModule):
    CALLBACK_NAME = "slipway.kube.progress"

    def __init__(self) -> None:
        super().__init__()
        quiet.install()
        self._needs_recap = False
        self._terminal: Terminal | None = None

    def v2_playbook_on_play_start(self, play: Play) -> None:
        if not self._terminal and sys.stdout.isatty() and os.environ.get("TERM", "dumb") != "dumb":
            self._terminal = Terminal(self._display)
        if quiet.is_hidden(self, play):
            quiet.print_changes(self)
            self._play = play
        else:
            self._needs_recap = True
            super().v2_playbook_on_play_start(play)

    def v2_runner_on_start(self, host: Host, task: Task) -> None:
        super().v2_runner_on_start(host, task)
        if self._terminal and task.action.rpartition(".")[2] == "pause":
            self._terminal.hide()
        elif self._terminal:
            self._terminal.hidden = False

    def v2_playbook_on_stats(self, stats: AggregateStats) -> None:
        if self._terminal:
            self._terminal.hide()
        if self._needs_recap or "slipway_results" not in stats.custom.get("_run", {}):
            super().v2_playbook_on_stats(stats)
