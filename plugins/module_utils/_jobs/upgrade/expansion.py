"""Private to slipway.kube. Turns the outline of an upgrade into each host's work, and the steps in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._base.wording import by_message, listing
from ..._kube import emulation, membership
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.node_objects import cordoned_by, kubelet_version
from ..._model.outline import Stage
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.situation import Situation
from ..._model.steps.api import AwaitAddons, MoveProxy, RememberRoute, RequestProxyCpu, SkipRemediation
from ..._model.steps.base import Step
from ..._model.steps.hosts import OsUpdateRuntime, Switch
from ..._model.steps.kubeadm import KubeadmUpgradeApply, KubeadmUpgradeNode, Migrate
from ..._model.trial import LastUpgrade
from ..._model.work import Checks, Work
from ..._nodespec import foreign, kubeadm_config, layout
from ..._nodespec.artifacts import RUNTIME, SNAPSHOTS
from ..._nodespec.work import configuration
from ..._rollout import firewall_steps, rollout, sequence, steps
from ..._rollout.maintenance import os_step
from .. import backup
from ..backup_files import RESUMING
from . import kept, record, trial
from .drift import carried_along, refused
from .machines import Replacements

_DNS_CHECKS = ("CoreDNSUnsupportedPlugins", "CoreDNSMigration")
_ON_HOSTS = ("control_plane", "kubelet")
_MIGRATIONS_AT_ONCE = 20


class Expansion:
    """Going `back`, it leaves etcd, CoreDNS and the runtime alone, and waits for no host that ails."""

    def __init__(self, situation: Situation, members: Sequence[Host], plan: Plan, back: bool = False) -> None:
        self._back, self._ailing = back, set(membership.ailing(members) if back else ())
        self._situation, self._settings, self._plan = situation, situation.settings, plan
        self._live = situation.live or Cluster({})
        self._hosts = {host.node_name: host for host in members}
        self._control_planes = [host for host in members if host.control_plane]
        self._layout = layout.of_members(situation)
        self._cluster = layout.cluster_configuration(situation)
        # What each host will be running when its next step begins.
        self._versions = {host.name: host.versions for host in members if host.facts}
        self._kubelets = {host.name: kubelet_version(situation.node(host) or {}) for host in members}
        self._snapshots: set[str] = set()
        self._runtime_updated: set[str] = set()
        # The versions under which this run has seen a control plane become Ready.
        self._proven_kubelets: set[str] = set()
        self._advice = ""
        self._drift: dict[str, list[str]] = {}
        self._kept: dict[str, dict[str, str]] = {}
        self._last: LastUpgrade | None = None
        self._to_try: list[str] = []
        self._new_minors: list[str] = []
        self._last_server: dict[str, str] = {}

    def expand(self, outline: Sequence[Stage], route: Sequence[str], replacements: Replacements) -> None:
        plan = self._plan
        self._to_try = trial.to_try(self._situation, outline)
        self._new_minors = trial.new_minors(self._situation, outline)
        self._last = record.before(self._situation, outline, route[-1]) if route else None
        plan.steps.append(RememberRoute("Record the versions on the way", route=list(route)))
        plan.steps += [record.step("Record the versions to go back to", self._last)] if self._last else []
        self.roll(outline, replacements.early, bool(self._live.route))
        plan.steps += [*replacements.last, RememberRoute("Record that the upgrade is over", route=[])]

    def try_only(self, outline: Sequence[Stage], target: str) -> None:
        """The first new minor's trial, and nothing else."""
        [version] = trial.to_try(self._situation, outline)
        last = record.before(self._situation, outline, target)
        if last and (trying := list(trial.begin(self._situation, version))):
            for host in self._control_planes:
                self._download(host, {"kubeadm": version})
            # Whatever was recorded before, a second `rollback` must not go on to the upgrade before this one.
            self._plan.steps.append(record.step("Record the versions to go back to", last))
            self._plan.steps += [*sequence.gates(self._settings), *trying]

    def roll(self, outline: Sequence[Stage], early: dict[str, list[Step]], settle_first: bool) -> None:
        plan = self._plan
        self._last_server = {each["version"]: each["nodes"][0] for each in outline if each["action"] == "control_plane"}
        touched = (self._hosts[name] for step in outline if step["action"] in _ON_HOSTS for name in step["nodes"])
        plan.problems += coded(
            "InvalidConfiguration",
            by_message(
                (name, problem)
                for name, host in {host.name: host for host in touched}.items()
                for problem in refused(host, self._layout, new_runtime=not self._back)
            ),
        )
        plan.steps += firewall_steps.right_to_list_nodes(self._situation, self._layout)
        plan.steps += rollout.roll(self._settings, self._expanded(outline, early), settle_first)
        plan.warnings += by_message(
            (host.name, warning)
            for host in self._hosts.values()
            if "kubeletconfiguration" in self._kept.get(host.name, ())
            for warning in kept.warnings(host, self._live)
        )
        plan.warnings += by_message((name, warning) for name in sorted(self._drift) for warning in self._drift[name])

    def _expanded(self, outline: Sequence[Stage], early: dict[str, list[Step]]) -> Iterator[sequence.Batch | Step]:
        batches = [[self._hosts[name] for name in step["nodes"]] for step in outline if step["action"] == "kubelet"]
        titles = list(rollout.titles(batches))
        request = RequestProxyCpu(batches=[[host.node_name for host in batch] for batch in batches])
        requests = [] if "kube-proxy" in self._live.addons else [request]
        if requests and self._live.route and outline and all(step["action"] != "addons" for step in outline):
            # The run that stopped may not have got that far.
            yield from (request, AwaitAddons("Wait for the add-ons", version=None, timeout=self._settings.node_timeout))
        for step in outline:
            if step["action"] == "replace":
                yield from early.pop(step["version"], [])
                continue
            version, hosts = step["version"], [self._hosts[name] for name in step["nodes"]]
            if step["action"] == "control_plane":
                yield from self._control_plane(hosts[0], version)
                # At once, since kubeadm has begun to roll kube-proxy out without it.
                yield from requests if hosts[0].node_name == self._last_server[version] else []
            elif step["action"] == "migrate":
                yield from self._migrations(hosts, version)
            elif step["action"] == "addons":
                if self._live.addons.get("kube-proxy") == "own":
                    yield MoveProxy(f"Move kube-proxy to {version}", version=version)
                title = f"Check that the stored configuration and the add-ons have {version}"
                yield AwaitAddons(title, version=version, timeout=self._settings.node_timeout)
            else:
                yield self._batch(hosts, version, titles.pop(0))

    def _migrations(self, workers: Sequence[Host], version: str) -> Iterator[Step]:
        """They restart nothing, so after a canary they go side by side."""
        others = (workers[at : at + _MIGRATIONS_AT_ONCE] for at in range(1, len(workers), _MIGRATIONS_AT_ONCE))
        for group in (workers[:1], *others):
            runs = [self._kubeadm(host, version) for host in group]
            title = f"Run kubeadm {version} upgrade node on {listing((host.name for host in group), 5)}"
            yield steps.check_lock(f"the workers' migrations of {version}")
            yield from [Migrate(title, runs)] if len(runs) > 1 else runs

    def _download(self, host: Host, versions: dict[str, str], pull: bool = True) -> None:
        empty: Work = {"mode": "stage", "downloads": [], "images": {}, "pull": [], "control_plane": host.control_plane}
        work = self._plan.work.setdefault(host.name, empty)
        downloads = list(foreign.downloads(host, versions))
        work["downloads"] += [download for download in downloads if download not in work["downloads"]]
        work["images"][versions["kubeadm"]] = kubeadm_config.for_images(self._cluster, versions["kubeadm"])
        work["pull"] = sorted({*work["pull"], *([versions["kubeadm"]] if pull else [])})

    def _kubeadm(self, host: Host, version: str, applying: bool = False, advice: str = "") -> Step:
        self._download(host, {"kubeadm": version})
        kind, command = (KubeadmUpgradeApply, "apply") if applying else (KubeadmUpgradeNode, "node")
        title = f"Run kubeadm {version} upgrade {command} on {host.name}"
        skipped = foreign.skipped_phases(self._live, version) if host.control_plane else []
        dns_stays = "addon/coredns" in skipped or self._back
        ignored = [*host.settings.ignore_preflight_errors, *(_DNS_CHECKS if dns_stays else ())]
        if host.control_plane:
            skipped = sorted({*skipped, *self._addons_withheld(host, version)})
        patches, kept_edits = foreign.patches(host), self._kept_on(host)
        return kind(title, host.name, version, ignored, patches, kept_edits, skipped, advice, keeps_etcd=self._back)

    def _addons_withheld(self, host: Host, version: str) -> list[str]:
        """kubeadm moves them once every API server has the new image, which in a trial comes too early."""
        tried = version in self._to_try or emulation.trial_on(self._control_planes)
        if tried and host.node_name != self._last_server[version]:
            return ["addon/coredns", "addon/kube-proxy"]
        return ["addon/coredns"] if self._back and foreign.has_phases(version) else []

    def _kept_on(self, host: Host) -> dict[str, str]:
        if host.name not in self._kept:
            self._kept[host.name] = kept.patches_for(host, self._live)
        return self._kept[host.name]

    def _control_plane(self, host: Host, version: str) -> Iterator[Step]:
        first = version not in self._snapshots
        if first and version in self._to_try:
            yield from trial.begin(self._situation, version)
        yield sequence.checkpoint(self._settings, f"the control plane on {host.name}, to {version}", [host.node_name])
        # A half-upgraded node may have no etcd to ask.
        source = next((other for other in (host, *self._control_planes) if not other.components["etcd"]["error"]), None)
        if first and source:
            # Under the version's name, it could displace the one that the record names.
            resumed = self._last and version in self._last.backups and version not in self._new_minors
            snapshot, self._advice = backup.before_change(self._situation, source, RESUMING if resumed else version)
            yield snapshot
            if self._last and version in self._new_minors:
                self._last = replace(self._last, backups={**self._last.backups, version: self._advice})
                yield record.step("Record where that backup is", self._last)
        elif first:
            self._advice = f"etcd's earlier snapshots are in {SNAPSHOTS} on the control-plane hosts."
        self._snapshots.add(version)
        needed = [each for each in self._control_planes if not {host.name, each.name} <= self._ailing]
        yield from steps.check_quorum_without(
            host, needed, f"{host.name}'s control plane to {version}, which takes minutes"
        )
        self._ailing.discard(host.name)
        if first:
            yield from trial.announce_commit([each for each in needed if version in self._to_try or each.facts.trial])
        yield from self._shield(host, wanted=True)
        # `apply` goes first, and can be repeated. The last node to finish also upgrades the add-ons.
        applied = not first or (self._cluster["kubernetesVersion"] == f"v{version}" and len(self._control_planes) > 1)
        yield self._kubeadm(host, version, not applied, self._advice)
        title = f"Ask each component on {host.name} whether it runs {version}"
        yield steps.await_control_plane(host, title, version, advice=self._advice)
        yield from self._shield(host, wanted=False)

    def _shield(self, host: Host, wanted: bool) -> Iterator[Step]:
        if self._live.serves_machines:
            title = f"{'Set' if wanted else 'Remove'} skip-remediation on {host.name}'s Machine"
            yield SkipRemediation(title, names=[host.node_name], wanted=wanted)

    def _batch(self, hosts: Sequence[Host], version: str, title: str) -> sequence.Batch:
        heartbeat = self._needs_heartbeat(hosts, version)
        sides = {host.name: self._sides(host, version) for host in hosts}
        switch = Switch(
            f"Switch {', '.join(host.name for host in hosts)} to {version}",
            hosts={
                host.name: {**sides[host.name], "patches": foreign.patches(host), "in_place": bool(host.installation)}
                for host in hosts
            },
            kept={host.name: self._kept_on(host) for host in hosts},
            configurations={
                host.name: {side: configuration(host, self._layout, each) for side, each in sides[host.name].items()}
                for host in hosts
                if not host.installation
            },
            verify=steps.await_nodes(hosts, "", version, heartbeat),
            verify_undone=steps.await_nodes(hosts, "", heartbeat=True),
        )
        for host in (host for host in hosts if host.name not in self._drift):
            self._drift[host.name] = list(carried_along(host, self._layout))
            old, new = sides[host.name]["old"], sides[host.name]["new"]
            new_runtime = not host.installation and any(old.get(name) != new.get(name) for name in RUNTIME)
            if self._drift[host.name] or new_runtime:
                # So that the apply itself finds most harm, and takes the change back.
                checks = Checks(settle=3, check_node=True, timeout=host.settings.node_timeout)
                switch.configurations[host.name]["new"]["checks"] = checks
        self._kubelets.update({host.name: version for host in hosts})
        acts, proven = [*self._update_runtime(hosts), switch], version in self._proven_kubelets
        self._proven_kubelets |= {version for host in hosts if host.control_plane}
        return sequence.disturb(hosts, hosts, acts, title, self._control_planes, proven)

    def _update_runtime(self, hosts: Sequence[Host]) -> Iterator[Step]:
        """Before the switch, which fits containerd's configuration to its release. A package has no way back."""
        due = [
            host
            for host in hosts
            if host.record.get("runtime_source") == "distribution"
            and not self._back
            and host.name not in self._runtime_updated
            and (host.facts.runtime_updates or cordoned_by(self._situation.node(host) or {}) == "upgrade")
        ]
        self._runtime_updated |= {host.name for host in due}
        if due:
            updates = {
                h.name: {"packages": list(h.facts.runtime_updates), "timeout": h.settings.node_timeout} for h in due
            }
            advice = "The batch stays cordoned. Fix the runtime, or install its old packages, and run upgrade again."
            yield os_step(OsUpdateRuntime, "Update the runtime's packages on {}", due, 0, updates, advice)

    def _needs_heartbeat(self, hosts: Sequence[Host], version: str) -> bool:
        """The version proves nothing if it stays the same. And the canary must outlive its first moments."""
        first = not any(self._kubelets[host.name] == version for host in self._hosts.values() if not host.control_plane)
        return any(self._kubelets[host.name] == version or (first and not host.control_plane) for host in hosts)

    def _sides(self, host: Host, version: str) -> dict[str, dict[str, str]]:
        new = foreign.versions_at(host, version)
        if self._back:
            new |= {name: own for name, own in self._versions[host.name].items() if name in RUNTIME and name in new}
        # After an interrupted switch the links are new, but the Node still names the kubelet that last worked.
        last_worked = self._kubelets[host.name]
        old = {
            name: last_worked if name in ("kubeadm", "kubelet", "kubectl") else own
            for name, own in self._versions[host.name].items()
        }
        self._versions[host.name] = new
        self._download(host, new)
        self._download(host, old, pull=False)
        return {"new": new, "old": old}
