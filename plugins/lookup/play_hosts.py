# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Refuses the options of ansible-playbook that would skip a job, or a part of it, and still exit with 0."""

# Ansible wants the documentation above the imports.
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: play_hosts
short_description: Return a play's host pattern, if the command line lets the whole job run
version_added: 0.1.0
description:
  - A task could not check this, since C(--tags), C(--skip-tags) and C(--start-at-task) can skip any task.
author: The slipway.kube authors (!UNKNOWN)
options:
  _terms:
    description: The host pattern.
    type: list
    elements: str
    required: true
  groups:
    description: The run must have a host in one of these. Without them any host will do, and so will localhost.
    type: list
    elements: str
  check:
    description: Whether to check the command line. A first play leaves that to the second, which knows the groups.
    type: bool
    default: true
notes:
  - This lookup is private to the collection's playbooks. It may change in any release.
"""

EXAMPLES = r"""
- name: Run a playbook that uses this lookup
  ansible.builtin.import_playbook: slipway.kube.bootstrap
"""

RETURN = r"""
_raw:
  description: The host pattern, unchanged.
  type: list
  elements: str
"""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleLookupError
from ansible.playbook import Playbook
from ansible.playbook.play import Play
from ansible.plugins.lookup import LookupBase
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.collection_loader._collection_finder import _get_collection_playbook_path
from ansible.vars.manager import VariableManager

from ..module_utils._rollout import command_line
from ..plugin_utils._execute import warm_start
from ..plugin_utils._output import quiet

# Ansible imports this file in its main process, before the first play prints anything.
quiet.install()


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Mapping[str, Any], **options: Any) -> list[str]:
        self.set_options(direct=options)
        warm_start.prepare()
        given = context.CLIARGS
        if not self.get_option("check") or any(map(given.get, ("syntax", "listhosts", "listtasks", "listtags"))):
            return terms
        self._folder = Path(variables["playbook_dir"]).resolve()
        paths = [found[1] if (found := _get_collection_playbook_path(name)) else name for name in given["args"]]
        limit, start = given.get("subset") or "", given.get("start_at_task") or ""
        # Until the pattern is known, these are all the hosts within the limit.
        playing = set(variables["ansible_play_hosts_all"])
        if groups := self.get_option("groups"):
            selects = any(playing.intersection(variables["groups"].get(name, ())) for name in groups)
        else:
            selects = bool(playing) or not limit or "localhost" in limit
        plays = self._plays(paths) if start or (limit and not selects) else []
        command = command_line.Command(
            direct=any(map(self._is_ours, paths)),
            tags=given.get("tags") or (),
            # What ansible.cfg skips is meant for other playbooks.
            skip_tags=[tag for tag in given.get("skip_tags") or () if tag not in constants.TAGS_SKIP],
            step=bool(given.get("step")),
            start_at_task=start,
            starts_well=next(self._starts(plays, start), False),
            limit=given.get("subset"),
            selects_hosts=selects,
            has_other_plays=not all(self._is_ours(play.get_path()) for play in plays),
        )
        if problems := command_line.problems(command):
            raise AnsibleLookupError(f"The run is refused. {' '.join(problems)}")
        return terms

    def _is_ours(self, path: str) -> bool:
        return Path(path).resolve().parent == self._folder

    def _plays(self, paths: Sequence[str]) -> list[Play]:
        """Ansible shows a plugin only the current play, so the playbooks are loaded again."""
        default, manager = AnsibleCollectionConfig.default_collection, VariableManager(self._loader)
        try:
            return [play for path in paths for play in Playbook.load(path, manager, self._loader).get_plays()]
        finally:
            AnsibleCollectionConfig.default_collection = default

    def _starts(self, plays: Sequence[Play], pattern: str) -> Iterator[bool]:
        """For each task that matches, whether it is the user's own."""
        for play in plays:
            for task in (task for block in play.compile() for task in block.get_tasks()):
                if any(name == pattern or fnmatch(name, pattern) for name in (task.name, task.get_name()) if name):
                    yield not self._is_ours(play.get_path())
