"""Private to slipway.kube. What an upgrade records for `rollback`, before it changes anything."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from ..._base.versions import is_older, parse_version
from ..._kube import membership
from ..._model.outline import Stage
from ..._model.situation import Situation
from ..._model.steps.trial import RememberUpgrade
from ..._model.trial import LastUpgrade


def before(situation: Situation, outline: Sequence[Stage], target: str) -> LastUpgrade | None:
    """A run that goes on with an upgrade keeps what the first has found. None if no version changes."""
    running, goal = membership.running_versions(situation), parse_version(target)
    moved = {name for stage in outline if stage["action"] == "kubelet" for name in stage["nodes"]}
    kubelets = {name: own for name, own in running["kubelets"].items() if name in moved and is_older(own, goal)}
    if not kubelets and all(stage["action"] != "control_plane" for stage in outline):
        return None
    live, now = situation.live, int(situation.now.timestamp())
    if live and (earlier := live.last_upgrade) and earlier.target == target:
        kept = {name: own for name, own in earlier.kubelets.items() if name in live.nodes}
        return LastUpgrade(target, earlier.control_plane, {**kubelets, **kept}, now, dict(earlier.backups))
    stored = [live.configuration["kubernetesVersion"]] if live and "kubernetesVersion" in live.configuration else []
    oldest = min(map(parse_version, [*running["apiservers"].values(), *stored]))
    return LastUpgrade(target, str(oldest), kubelets, now)


def step(title: str, last: LastUpgrade) -> RememberUpgrade:
    return RememberUpgrade(title, **asdict(last))
