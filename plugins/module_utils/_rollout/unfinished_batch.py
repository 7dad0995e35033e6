"""Private to slipway.kube. Keeps a job from taking out further nodes while one that it took out is away.

Were that node skipped, each run would try the change on one more node, and might lose that too.
"""

from __future__ import annotations

from collections.abc import Iterable

from .._model.host import Host
from .._model.node_objects import cordoned_by, is_cordoned
from .._model.refusals import Refusal, coded
from .._model.situation import Situation
from .._model.steps.api import Drain
from .._model.steps.base import Step


def refusals(situation: Situation, job_name: str, steps: Iterable[Step]) -> list[Refusal]:
    def is_taken_out(host: Host) -> bool:
        node = situation.node(host) or {}
        return is_cordoned(node) and cordoned_by(node) == job_name

    batch = list(filter(is_taken_out, situation.selected))
    drained = {name for step in steps if isinstance(step, Drain) for name in step.names}
    if drained <= {host.node_name for host in batch}:
        return []
    # One that is in the plan is reached through its agent.
    away = (host for host in batch if not (host.facts or host.replaceable or host.node_name in drained))
    return coded(
        "BatchUnfinished",
        (
            f"{host.name} has not come back from an earlier {job_name}, and the next node might not either. Run this "
            f"again once it answers. If only that host is at fault, pass --limit '!{host.name}', or remove it with "
            f"slipway.kube.remove_node. It is {host.error}"
            for host in away
        ),
    )
