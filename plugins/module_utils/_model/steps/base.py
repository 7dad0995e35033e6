"""Private to slipway.kube. What every step is. A kind of step is a class, with its arguments as fields, and its effect.

Its `runner` is the task file in the role `run` that carries it out, and sees its fields as `__run_step`.
"""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, is_dataclass
from enum import IntEnum
from typing import ClassVar

from ..._base.json_data import Json

# Every kind of step that has been imported, by name.
KINDS: dict[str, type[Step]] = {}
_SHOWN = ("title", "kind", "runner", "host", "batch", "path", "advice")


class Effect(IntEnum):
    """What a step can do to a cluster, and so what the safety gate asks of it."""

    READS = 0
    # It writes objects in the API or files of our own, and no node's service changes.
    RECORDS = 1
    CHANGES = 2
    # It takes a control-plane member away for a moment. On a worker, it only changes.
    RESTARTS = 3
    DISTURBS = 4
    ERASES = 5


@dataclass(frozen=True)
class Step:
    title: str

    kind: ClassVar[str]
    runner: ClassVar[str]
    _effect: ClassVar[Effect]

    def __init_subclass__(cls, effect: Effect | None = None, runner: str = "") -> None:
        """A class without an effect is only a family of steps."""
        super().__init_subclass__()
        if runner:
            cls.runner = runner
        if effect is not None:
            cls.kind, cls._effect = re.sub(r"(?<=.)(?=[A-Z])", "_", cls.__name__).lower(), effect
            KINDS[cls.kind] = cls

    @property
    def effect(self) -> Effect:
        return self._effect

    @property
    def targets(self) -> list[str]:
        """The hosts or Nodes that it acts on."""
        return []

    @property
    def parts(self) -> list[Step]:
        """The steps that it takes in turn, which the safety gate follows too."""
        return []

    def as_data(self) -> Json:
        """As Ansible holds it."""
        return {"kind": self.kind, "runner": self.runner, **{name: as_data(each) for name, each in vars(self).items()}}


@dataclass(frozen=True)
class HostStep(Step):
    host: str

    @property
    def targets(self) -> list[str]:
        return [self.host]


def as_data(value: object) -> object:
    if isinstance(value, Step):
        return value.as_data()
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


def from_data(data: Json) -> Step:
    """For a step that holds no other. One that a task file spells out needs no title."""
    given = {name: value for name, value in data.items() if name not in ("kind", "runner")}
    return KINDS[data["kind"]](**{"title": "", **given})


def outline(data: Json, index: int) -> Json:
    """Ansible logs the items of a loop, and a step's arguments may hold secrets."""
    nodes = list(data.get("names") or data.get("hosts") or ())
    return {"index": index, "nodes": nodes, **{key: data[key] for key in _SHOWN if data.get(key)}}
