"""Private to slipway.kube. Carries out the steps that record an upgrade for `rollback`, and that watch a trial."""

from __future__ import annotations

from ...module_utils._api.rollout import last_upgrade, trial_watch
from ...module_utils._model.results import StepResult
from ...module_utils._model.steps.trial import NoteBaseline, RememberUpgrade, WatchTrial
from ...module_utils._model.trial import LastUpgrade
from .executor import Running, execute


@execute.register
def _remember_upgrade(step: RememberUpgrade, run: Running) -> StepResult:
    last = LastUpgrade(step.target, step.control_plane, step.kubelets, step.began, step.backups)
    last_upgrade.remember(run.api, last)
    return {"changed": True}


@execute.register
def _note_baseline(step: NoteBaseline, run: Running) -> StepResult:
    trial_watch.note_baseline(run.api)
    return {}


@execute.register
def _watch_trial(step: WatchTrial, run: Running) -> StepResult:
    with run.noting_failure(step, []):
        trial_watch.watch(run.lock, step)
    passed = f"The trial of {step.version} was watched for {step.seconds} s, and passed."
    return {"outcome": {"summary": [passed], "repaired": [], "warnings": [], "shortfalls": []}}
