"""Private to slipway.kube. Which options of ansible-playbook a job cannot honour."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

_USE_LIMIT = "To pick hosts, use --limit."


class Command(NamedTuple):
    """`direct`: it names a playbook of ours, not one that imports it. `starts_well`: at a task of the user's own."""

    direct: bool
    tags: Collection[str] = ()
    skip_tags: Collection[str] = ()
    step: bool = False
    start_at_task: str = ""
    starts_well: bool = False
    limit: str | None = None
    selects_hosts: bool = True
    has_other_plays: bool = False


def problems(command: Command) -> list[str]:
    """A playbook that imports ours may skip the whole job, as it may any play of its own."""
    found = []
    if command.direct and command.tags and {"all", "untagged"}.isdisjoint(command.tags):
        found.append(f"--tags would skip the whole job, whose tasks have no tags. Leave it out. {_USE_LIMIT}")
    if command.direct and set(command.skip_tags) - {"never"}:
        found.append(f"--skip-tags cannot skip a part of the job, whose tasks have no tags. Leave it out. {_USE_LIMIT}")
    if command.direct and command.step:
        found.append("--step could skip a check or a drain. Leave it out. To see the steps first, use --check.")
    if command.start_at_task and not command.starts_well:
        found.append(
            "--start-at-task can name only a task of your own playbook, since a job cannot begin in its middle. Leave "
            "it out: the job goes on from where it stopped."
        )
    if command.limit is not None and not command.limit.strip():
        found.append("--limit is empty. Name some hosts, or leave it out to mean all.")
    elif not command.selects_hosts and command.limit and not command.has_other_plays:
        found.append(
            f"--limit {command.limit} selects no host of any cluster. Check the inventory's path, and name a cluster's "
            "hosts or their group."
        )
    elif not command.selects_hosts and command.direct and not found:
        found.append("The groups kube_control_plane and kube_node are empty or missing. Check the inventory's path.")
    return found
