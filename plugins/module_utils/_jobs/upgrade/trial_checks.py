"""Private to slipway.kube. What refuses a trial, or an upgrade of a control plane that emulates a minor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._base.versions import parse_version
from ..._base.wording import by_message, listing
from ..._kube import emulation
from ..._model.host import Host
from ..._model.outline import Stage
from ..._model.refusals import coded
from ..._model.situation import Situation
from ..._model.trial import EMULATION_FLAG
from ..._nodespec import kubeadm_config, layout
from .trial import new_minors, servers_of, to_try


def problems(situation: Situation, outline: Sequence[Stage]) -> Iterator[str]:
    servers, settings = servers_of(situation), situation.settings
    moves = [parse_version(stage["version"]) for stage in outline if stage["action"] == "control_plane"]
    if moves:
        yield from coded("EmulatedVersion", emulation.not_ours(servers) or _pinned(situation, servers, outline))
    if (trial := emulation.trial_on(servers)) and moves and moves[0] < (tried := parse_version(trial["version"])):
        yield (
            f"{tried} is on trial, so the control plane cannot go to {moves[0]}. Name {tried} or a later version, or "
            "run slipway.kube.rollback first."
        )
    versions = to_try(situation, outline)
    if settings.trial and outline and not versions:
        yield (
            "slipway_trial is set, but no new minor is left to try. Run upgrade without it. A patch needs no trial, "
            "since slipway.kube.rollback can take it back."
        )
    elif settings.trial and versions and str(moves[0]) != versions[0]:
        yield f"The upgrade to {moves[0]} is unfinished. Finish it first, without slipway_trial."
    if versions:
        yield from _cannot_emulate(servers, versions[0])


def _cannot_emulate(servers: Sequence[Host], version: str) -> Iterator[str]:
    if parse_version(version).minor < emulation.FIRST_MINOR:
        yield (
            f"{version} cannot be tried: only from 1.{emulation.FIRST_MINOR} on can Kubernetes emulate the minor "
            f"before it. Upgrade to 1.{emulation.FIRST_MINOR - 1} without slipway_trial and slipway_trial_soak."
        )
    yield from by_message(
        (host.name, f"Kubernetes emulates no alpha feature, and {listing(alpha)} is on. Turn it off, or use no trial.")
        for host in servers
        if (alpha := host.facts.alpha_features)
    )
    yield from by_message(
        (host.name, f"a trial needs {listing(paths)} as kubeadm lays it out, with a version's tag and no digest.")
        for host in servers
        if (paths := host.facts.untriable)
    )


def _pinned(situation: Situation, servers: Sequence[Host], outline: Sequence[Stage]) -> Iterator[str]:
    """The flag does nothing while it names the binaries' own minor. After an upgrade it would hold them back."""
    stored = kubeadm_config.as_v1beta4(layout.cluster_configuration(situation))
    sections = (stored.get(name) or {} for name in ("apiServer", "controllerManager", "scheduler"))
    flags = (flag for section in sections for flag in section.get("extraArgs") or ())
    places = [host.name for host in servers if host.facts.emulated and not host.facts.trial]
    if any(flag["name"] == EMULATION_FLAG and emulation.minor_in(flag["value"]) for flag in flags):
        places.append("kubeadm's configuration")
    if places and new_minors(situation, outline):
        yield (
            f"--{EMULATION_FLAG} is set ({listing(places)}), so the kubelets would get ahead of the control plane. "
            "Take it out. slipway_trial sets it for as long as it is needed."
        )
