"""Private to slipway.kube. What a job decides."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._base.json_data import Json
from .refusals import Code, Refusal, refusal
from .steps.base import Step, as_data
from .steps.machines import Round
from .work import Work


@dataclass
class Plan:
    """`problems` refuse the job. `shortfalls` let it run, and fail it at the end. All hosts do their `work` at once."""

    problems: list[Refusal] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    # How long it will take, in words.
    estimate: list[str] = field(default_factory=list)
    work: dict[str, Work] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    # What many steps need.
    shared: Json = field(default_factory=dict)
    # In place of a plan: the hosts to observe before asking again.
    observe: list[str] = field(default_factory=list)
    # They first wait for the work that an earlier run left going.
    await_work: bool = False
    # The work is a drift check, after which the real plan is made.
    again: bool = False
    # The hosts whose own lock it takes, since the API may be down or full.
    host_locks: list[str] = field(default_factory=list)
    # The hosts whose API servers it stops for good.
    leaving: list[str] = field(default_factory=list)
    # Why the job does not apply to this cluster, if it does not.
    skipped: str = ""
    # Why no batch could begin just now.
    pause: str = ""
    # It ends a trial, so neither a pause nor a hook that an earlier run owes may hold it.
    urgent: bool = False
    hash: str | None = None
    # The hosts that differ from the inventory, each with its Node's name, if the job has compared them.
    drift: dict[str, str] | None = None
    # The cluster takes its lock with it.
    ends_cluster: bool = False
    # Of a machine pool's round: what the next is planned from, if there is one, and what if this one fails.
    next_round: Round | None = None
    failed_round: Round | None = None
    # The machines that this run has itself created or awaited, and not seen join.
    unjoined: list[str] = field(default_factory=list)

    def refuse(self, code: Code, message: str) -> None:
        self.problems.append(refusal(code, message))

    def as_data(self) -> Json:
        """As Ansible holds it."""
        return {
            **{name: as_data(each) for name, each in vars(self).items()},
            "steps": list(map(as_data, self.steps)),
            **{name: list(map(str, vars(self)[name])) for name in ("problems", "shortfalls", "warnings", "summary")},
            "codes": [each.code for each in self.problems],
        }
