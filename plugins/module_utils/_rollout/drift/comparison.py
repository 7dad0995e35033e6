"""Private to slipway.kube. Asks the nodes how they differ from the inventory, and says what undoing that takes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._base import setting_changes
from ..._base.wording import listing
from ..._kube import encryption, membership
from ..._model import levels
from ..._model.cluster import Cluster
from ..._model.drift_check import OscChanges
from ..._model.host import Host
from ..._model.situation import Situation
from ..._model.work import Work
from ..._nodespec import artifacts, disruption, layout, node_config
from ..._nodespec.agent_config import secret_name
from ..._nodespec.work import host_work
from ..._osc.schema import AGENT_CONFIG
from . import agent_pools
from .kubeadm_settings import KubeadmSettings


class Drift(NamedTuple):
    level: str
    words: str
    configuration: bool
    settings: bool


class Comparison:
    """`reached` are the selected nodes that SSH reaches, and `pulled` those that only their agents do."""

    def __init__(self, situation: Situation, live: Cluster) -> None:
        self._situation = situation
        self.settings = KubeadmSettings(situation, live)
        members = [host for host in situation.selected if membership.is_member(host, situation)]
        self.reached = [host for host in members if host.record]
        reported = {host.name: seen for host in members if (seen := agent_pools.as_reported(situation, host))}
        self.pulled = [
            host
            for host in members
            if host.name in reported and agent_pools.report_of(situation, host).get("secret") == secret_name(host)
        ]
        shared = layout.of_members(situation)
        self.work = {host.name: self._work(host, shared, live) for host in self.reached}
        configs = {name: work["config"] for name, work in self.work.items()}
        for host in (reported[host.name] for host in self.pulled):
            configs[host.name] = node_config.node_config(host, shared, host.record["versions"])
        self.pools = agent_pools.Pools(situation, configs)

    def _work(self, host: Host, shared: node_config.Layout, live: Cluster) -> Work:
        work = host_work(host, shared, host.record["versions"], live.configuration)
        if settings := self.settings.for_host(host):
            needed = artifacts.downloads(host.settings, {"kubeadm": settings["version"]}, host.facts.arch)
            work["downloads"] += [download for download in needed if download not in work["downloads"]]
        return {**work, "mode": "check_drift", "settings": settings}

    def drift(self, host: Host) -> Drift | None:
        """Once the hosts have done the work."""
        if host.facts:
            return checked_drift(host)
        osc, report = self.pools.foresee(host), agent_pools.report_of(self._situation, host)
        # The agent judges the pool's current document, which the inventory may have left behind.
        owed = report["needs"] if report.get("for") == self.pools.hash_for(host) else "none"
        differs = osc["files"] or osc["restarted"] or owed != "none" or report.get("hash") != self.pools.hash_for(host)
        return _drift(host, osc, [], bool(differs), owed)


def checked_drift(host: Host) -> Drift | None:
    """Of a host that SSH reaches, once it has compared itself with its work."""
    osc, settings = host.drift_check.osc, host.drift_check.settings.get("files", [])
    differs = any((osc.get("changed"), osc.get("files"), *_by_verb(osc).values(), host.drift_check.packages))
    owes_reboot = disruption.owes_reboot(osc.get("since_boot", {}), host.settings.disruption_rules)
    return _drift(host, osc, settings, differs, "reboot" if owes_reboot else "none")


def encryption_problems(situation: Situation) -> Iterator[str]:
    """Each host has judged its own change against what is stored. This judges the API servers against each other."""
    servers = [host for host in situation.control_planes if membership.is_member(host, situation)]
    states = {
        host.name: [
            {resource: [encryption.Key(*key) for key in keys] for resource, keys in state.items()}
            for state in host.drift_check.encryption
            if state is not None
        ]
        for host in servers
    }
    changing = [name for name, own in states.items() if own and encryption.needs_the_others(own[0], own[-1])]
    if changing and (unseen := [name for name, own in states.items() if not own]):
        yield (
            f"The encryption keys of {listing(changing)} cannot change while those of {listing(unseen)} are unknown. "
            "Run this on all control-plane hosts."
        )
    for name in changing:
        old, new = states[name][0], states[name][-1]
        for other in (own for each, own in states.items() if each != name and own):
            # What is amiss already is no reason to refuse its repair.
            known = {*encryption.misread(old, other[0]), *encryption.misread(other[0], old)}
            clashes = [
                each for keys in other for each in (*encryption.misread(new, keys), *encryption.misread(keys, new))
            ]
            if clash := next((each for each in clashes if each not in known), None):
                yield encryption.out_of_step(*clash)
                return


def _drift(host: Host, osc: OscChanges, settings: Sequence[str], differs: bool, owed: str) -> Drift | None:
    if not (differs or settings or owed != "none"):
        return None
    files, units = [*osc.get("files", []), *settings], [*osc.get("restarted", []), *osc.get("stopped", [])]
    level = levels.worst([disruption.level_of(files, units, host.settings.disruption_rules), owed])
    words = _words(osc, files, host.drift_check.packages, owed)
    if values := host.drift_check.settings.get("values"):
        words += f"; set {listing(setting_changes.in_words(values), 30)}"
    return Drift(level, words, differs, bool(settings))


def _words(osc: OscChanges, files: Sequence[str], packages: bool, owed: str) -> str:
    written = [path for path in files if path not in (AGENT_CONFIG, *osc.get("removed", ()))]
    parts = [f"change {listing(written, 6)}"] if written else []
    parts += [f"{verb} {listing(names, 6)}" for verb, names in _by_verb(osc).items() if names]
    parts += ["install packages or CNI plugins"] if packages else []
    fallback = "reboot for an earlier change" if owed == "reboot" else "bring its record up to date"
    return "; ".join(parts) or fallback


def _by_verb(osc: OscChanges) -> dict[str, list[str]]:
    return {
        "remove": osc.get("removed", []),
        "restart": osc.get("restarted", []),
        "stop": osc.get("stopped", []),
        "enable": osc.get("enabled", []),
        "disable": osc.get("disabled", []),
    }
