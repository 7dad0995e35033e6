"""Private to slipway.kube. The registry of executors: each is for the type of its first argument."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch

from ...module_utils._api import events
from ...module_utils._api.client.connection import ApiError, Connection
from ...module_utils._api.lock import Lock
from ...module_utils._base.errors import SlipwayError
from ...module_utils._base.json_data import Json
from ...module_utils._jobs.table import JOBS
from ...module_utils._model.job import Job
from ...module_utils._model.results import StepResult
from ...module_utils._model.steps.base import Step


@dataclass(frozen=True)
class Running:
    """A run that holds its cluster's lock."""

    lock: Lock
    context: Json

    @property
    def api(self) -> Connection:
        return self.lock.api

    @property
    def job(self) -> Job:
        return JOBS[self.context["job"]]

    def note(self, names: Sequence[str], reason: str, words: str, kind: str = "Normal") -> None:
        """Leaves an Event on these Nodes, or without any on the cluster."""
        events.note(self.api, names, reason, f"{words} By {self.context['holder']['name']}.", kind)

    @contextlib.contextmanager
    def noting_failure(self, step: Step, names: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except SlipwayError as error:
            # With the API away, there is nowhere to write it.
            if not isinstance(error, ApiError):
                self.note(names, "StepFailed", f"{step.title} failed.", "Warning")
            raise


@singledispatch
def execute(step: Step, run: Running) -> StepResult:
    raise NotImplementedError(f"{step.kind} has no executor")
