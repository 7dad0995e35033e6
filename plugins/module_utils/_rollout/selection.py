"""Private to slipway.kube. A variable that narrows a run narrows it as --limit does, in every job, or is refused."""

from __future__ import annotations

from collections.abc import Callable

from .._base.errors import SlipwayError, suggestion
from .._model.host import Host
from .._model.job import Job
from .._model.refusals import refusal
from .._model.situation import Situation


def narrow(situation: Situation, job: Job) -> list[str]:
    """Returns what it has left out, in words."""
    settings, lines = situation.settings, []
    if settings.control_plane_only and job.control_plane_only == "refused":
        raise SlipwayError(f"{job.name} cannot keep to slipway_control_plane_only. Unset it, and use slipway_nodes.")
    if (names := settings.nodes) and not job.disposes_of_nodes:
        known = {name for host in situation.selected for name in (host.name, host.node_name)}
        if beyond := [
            host.name for host in (*situation.hosts, *situation.bystanders) if not host.selected and host.name in names
        ]:
            raise SlipwayError(refusal("LeftOut", f"slipway_nodes: --limit leaves out {beyond[0]}."))
        if strangers := [name for name in names if name not in known]:
            raise SlipwayError(
                f"slipway_nodes narrows {job.name} to hosts of the inventory, and this run has none named "
                f"{strangers[0]}.{suggestion(strangers[0], known)}"
            )
        _keep(situation, lambda host: not {host.name, host.node_name}.isdisjoint(names))
        lines.append(f"slipway_nodes narrows this run to {', '.join(host.name for host in situation.selected)}.")
    if settings.control_plane_only and job.control_plane_only == "narrows":
        _keep(situation, lambda host: host.control_plane)
        lines.append("slipway_control_plane_only leaves the workers out.")
    return lines


def _keep(situation: Situation, is_wanted: Callable[[Host], bool]) -> None:
    for host in situation.hosts:
        host.selected, host.replaceable = host.selected and is_wanted(host), False
    for pool in situation.pools:
        pool.selected = False
    situation.bystanders += [host for host in situation.hosts if not (host.selected or host.control_plane)]
    situation.hosts = [host for host in situation.hosts if host.selected or host.control_plane]
    situation.limited, situation.whole = True, False
