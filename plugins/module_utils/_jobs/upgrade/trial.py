"""Private to slipway.kube. The steps that begin, watch and end the trial of a minor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._base.versions import Version, parse_version
from ..._base.wording import listing
from ..._kube import emulation, membership
from ..._model.host import Host
from ..._model.outline import Stage
from ..._model.situation import Situation
from ..._model.steps.api import EndBatch
from ..._model.steps.base import Step
from ..._model.steps.trial import AnnounceCommit, Attempt, BeginTrial, EndTrial, NoteBaseline, WatchTrial
from ..._rollout import sequence, steps
from .. import backup
from ..backup_files import TRIAL

_AWAITED = "and wait until its static pods work"
_WAY_BACK = "slipway.kube.rollback takes the trial back."


def servers_of(situation: Situation) -> list[Host]:
    return [host for host in membership.members_of(situation) if host.control_plane]


def _running(situation: Situation) -> list[Version]:
    begun = (host.facts.attempted for host in servers_of(situation) if host.facts.unfinished == "upgrade")
    return [parse_version(each) for each in (*membership.running_versions(situation)["apiservers"].values(), *begun)]


def new_minors(situation: Situation, outline: Sequence[Stage]) -> list[str]:
    """The versions on the way whose minor no API server has behaved as."""
    versions = dict.fromkeys(stage["version"] for stage in outline if stage["action"] == "control_plane")
    reached = max((each.minor for each in _running(situation)), default=0)
    return [version for version in versions if parse_version(version).minor > reached]


def to_try(situation: Situation, outline: Sequence[Stage]) -> list[str]:
    settings, ahead = situation.settings, new_minors(situation, outline)
    return ahead[:1] if settings.trial else ahead if settings.trial_soak else []


def _is_tried(host: Host, version: str) -> bool:
    trial, answers = host.facts.trial, (each["version"] for name, each in host.components.items() if name != "etcd")
    return bool(trial and trial["stage"] in ("running", "committing") and {trial["version"], *answers} == {version})


def _is_changing(host: Host) -> bool:
    """A killed run has left it so."""
    return bool(host.facts.trial and host.facts.trial["stage"] in ("partial", "ending"))


def describe(situation: Situation, version: str) -> list[str]:
    due = [host.name for host in servers_of(situation) if not _is_tried(host, version)]
    lines = [f"trial of {version}, which behaves as 1.{parse_version(version).minor - 1}: {listing(due)}"] * bool(due)
    seconds = situation.settings.trial_soak
    return lines + [f"watch the trial for {seconds} s, and roll it back if anything goes wrong"] * bool(seconds)


def begin(situation: Situation, version: str) -> Iterator[Step]:
    """Nothing, if it has begun on every host and is not to be watched."""
    servers, settings, title = servers_of(situation), situation.settings, f"the trial of {version}"
    due = [host for host in servers if not _is_tried(host, version)]
    if not (due or settings.trial_soak):
        return
    yield sequence.checkpoint(settings, title, [host.node_name for host in servers])
    running = emulation.trial_on(servers)
    if not running or parse_version(running["version"]).minor != parse_version(version).minor:
        yield backup.before_change(situation, servers[0], TRIAL)[0]
        yield NoteBaseline("Note which nodes and workloads are unhealthy before the trial")
    trying: list[Step] = []
    for place, host in enumerate(sorted(due, key=lambda host: not _is_changing(host))):
        trying += steps.check_quorum_without(host, servers, f"{title} on {host.name}")
        words = f"Try {version} on {host.name}, {_AWAITED}"
        trying.append(BeginTrial(words, host.name, version, host.settings.node_timeout, canary=place == 0))
    # A new controller manager or scheduler first leads once the last old one has stopped.
    for host in servers if len(due) > 1 else ():
        trying.append(steps.await_control_plane(host, f"Check that {host.name} still works", advice=_WAY_BACK))
    if seconds := settings.trial_soak:
        names = [host.node_name for host in servers]
        trying.append(steps.check_lock(f"watching {title} for {seconds} s"))
        trying.append(WatchTrial(f"Watch {title}", version, names, seconds, settings.gates, settings.node_timeout))
        undone = f"The trial of {version} was rolled back, and every write was kept."
        way_back, to_finish = [*_ailing_first(servers), *end(servers, servers)], "Run slipway.kube.rollback to finish."
        trying = [Attempt(f"Try and watch {version}", trying, way_back, undone, to_finish)]
    yield from (*trying, EndBatch(f"Record that {title} is running"))


def _ailing_first(servers: Sequence[Host]) -> Iterator[Step]:
    for host in servers:
        yield EndTrial(f"End the trial on {host.name}, if it is unhealthy", host.name, host.settings.node_timeout, True)


def end(hosts: Sequence[Host], servers: Sequence[Host]) -> Iterator[Step]:
    """Those that ail go first. No step needs the cluster's API, only each host's own."""
    serving = [host for host in servers if not membership.unhealthy_components(host)]
    for host in sorted(hosts, key=lambda host: (has_api(host), host in serving, not _is_changing(host))):
        for other in (each for each in serving if each is not host and host in serving):
            yield steps.await_control_plane(other, f"Check that {other.name} serves, before stopping {host.name}")
        yield EndTrial(f"End the trial on {host.name}, {_AWAITED}", host.name, host.settings.node_timeout)
        if host not in serving and not host.components["etcd"]["error"]:
            serving.append(host)


def may_go_on(host: Host) -> str:
    return f"{host.name} may still be on trial. Run rollback again once it answers: {host.error}"


def has_api(host: Host) -> bool:
    return not host.components["kube-apiserver"]["error"]


def announce_commit(servers: Sequence[Host]) -> list[Step]:
    return [AnnounceCommit(f"Tell {host.name} that the trial is committed", host.name) for host in servers]
