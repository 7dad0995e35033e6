"""Private to slipway.kube. The order in which versions change, so that every state on the way is within policy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from ..._base.versions import Version
from ..._kube.skew import unsupported
from ..._kube.skew_condition import BEHIND
from ..._model.findings import Findings
from ..._model.node_objects import kubelet_version
from ..._model.owners import KARPENTER, Owner
from .fleet import Components, Fleet
from .releases import Releases


class Move(NamedTuple):
    """A step, except that a `kubelet` move is a whole round of drains, not yet split into batches."""

    action: str
    version: Version
    nodes: list[str]
    owner: Owner | None = None


def check_start(fleet: Fleet, target: Version, components: Components, findings: Findings) -> bool:
    """Reports the skew that no upgrade fixes, and says whether there is a way to the target at all."""
    servers = {**fleet.unfinished, **fleet.servers}
    newer = [(name, at) for name, at in (*fleet.servers.items(), *fleet.unfinished.items()) if at > target]
    for name, version in newer:
        findings.block(
            "Downgrade",
            name,
            f"The control plane on {name} has gone to {version}, so {target} would be a downgrade, which Kubernetes "
            f"does not support. Set slipway_version to {max(fleet.running)} or later, or restore a backup.",
        )
    kubelets = {name: kubelet_version(member.node) for name, member in fleet.members.items()}
    faults = [fault for fault in _violations(servers, kubelets) if fault["reason"] != f"Kubelet{BEHIND}"]
    for fault in [*faults, *_component_faults(fleet, components, kubelets)]:
        findings.block(fault["reason"], fault["name"], fault["message"])
    return not newer and not faults


def find_route(fleet: Fleet, releases: Releases, target: Version, findings: Findings) -> list[Move]:
    walk = _Walk(fleet, releases, target, findings)
    for minor in range(fleet.oldest.minor, target.minor + 1):
        walk.raise_control_plane(releases.patch(minor))
    walk.finish()
    return walk.moves


class _Walk:
    """Moves each kubelet as late as policy allows, and then as far as it can go, which takes the fewest drains."""

    def __init__(self, fleet: Fleet, releases: Releases, target: Version, findings: Findings) -> None:
        self.releases, self.target, self.findings = releases, target, findings
        self.members = fleet.members
        self.servers = {**fleet.unfinished, **fleet.servers}
        self.unfinished = dict(fleet.unfinished)
        self.kubelets = {name: member.kubelet for name, member in self.members.items() if member.kubelet}
        self.movable = {name for name, member in self.members.items() if member.movable}
        self.migrated = {each.name: each.migrated for each in fleet.workers if each.migrated and each.movable}
        self.refresh = {name for name in self.movable if self.members[name].refresh}
        self.reported: set[str] = set()
        self.moves: list[Move] = []

    def raise_control_plane(self, version: Version) -> None:
        repeated = sorted(name for name, begun in self.unfinished.items() if begun.minor == version.minor)
        exact = version == self.target or bool(repeated)
        behind = [name for name, at in self.servers.items() if at.minor < version.minor or (exact and at < version)]
        if not repeated and not behind:
            return
        # While a control-plane node is half upgraded, nothing else can be spared.
        if not repeated:
            self._prepare_for(version)
        else:
            self._too_old(version, moving=True)
        for name in dict.fromkeys([*repeated, *behind]):
            self.moves.append(Move("control_plane", version, [name]))
            self.servers[name] = version
        self._migrate(version)
        self.moves.append(Move("addons", version, []))

    def finish(self) -> None:
        self._too_old(self.target, moving=False)
        self._migrate(self.target)
        self._drain(self.target, {name for name in self.movable if self._is_behind(name)} | self.refresh, last=True)

    def _is_behind(self, name: str) -> bool:
        """Karpenter's node class chooses the patch."""
        owner, running = self.members[name].owner, self.kubelets[name]
        return running.minor < self.target.minor if owner and owner.kind == KARPENTER else running < self.target

    def _prepare_for(self, version: Version) -> None:
        minor = min(self.servers.values()).minor
        reached = max(at for at in self.servers.values() if at.minor == minor)
        current = reached if minor == self.target.minor else self.releases.patch(minor)
        due = self._too_old(version, moving=True) | {name for name in self.refresh if self.members[name].interrupted}
        if due or max(self.servers.values()).minor < version.minor:
            self._migrate(current)
        self._drain(current, due)

    def _too_old(self, version: Version, *, moving: bool) -> set[str]:
        """The kubelets to bring up before the API servers are at `version`. Reports those that cannot be."""
        kubelets = {name: str(at) for name, at in self.kubelets.items()}
        already = {fault["name"] for fault in _violations(self.servers, kubelets)}
        faults = _violations({"": version}, kubelets)
        for fault in faults:
            name, member = fault["name"], self.members[fault["name"]]
            if name in self.reported or (member.movable and name not in already):
                continue
            self.reported.add(name)
            if member.movable:
                self.findings.warn(fault["reason"], name, f"{fault['message']} This plan does so.")
                continue
            report = self.findings.block if moving else self.findings.warn
            way_out = (
                f"The node is {member.down}, so repair or remove it first."
                if member.down
                else "This run leaves the node out, so widen the run or choose an older slipway_version."
            )
            report(fault["reason"], name, f"{fault['message']} {way_out}")
        return {fault["name"] for fault in faults} & self.movable

    def _migrate(self, version: Version) -> None:
        oldest = min(self.migrated.values(), default=version)
        for release in [*map(self.releases.patch, range(oldest.minor + 1, version.minor)), version]:
            names = [
                name for name, at in self.migrated.items() if at.minor < release.minor or at < release == self.target
            ]
            if names:
                self.moves.append(Move("migrate", release, names))
                self.migrated.update(dict.fromkeys(names, release))

    def _drain(self, version: Version, names: Collection[str], last: bool = False) -> None:
        # A kubelet on a newer patch is only ever here to be refreshed, and keeps its version.
        landing = {name: max(version, self.kubelets[name]) for name in sorted(names)}
        in_place, replaced = {}, defaultdict(list)
        for name, release in landing.items():
            member = self.members[name]
            # The steps that follow need a control-plane machine, so it is replaced only at the very end.
            if member.owner and (not member.control_plane or (last and not member.interrupted)):
                replaced[member.control_plane, member.owner].append(name)
            else:
                in_place[name] = release
        for release in sorted(set(in_place.values())):
            self.moves.append(Move("kubelet", release, [name for name, at in in_place.items() if at == release]))
        self.moves += [Move("replace", version, replaced[key], key[1]) for key in sorted(replaced)]
        self.kubelets.update(landing)
        self.refresh.difference_update(names)


def _violations(servers: Mapping[str, Version], kubelets: Mapping[str, str], **others: Any) -> list[dict[str, str]]:
    return unsupported({name: str(version) for name, version in servers.items()}, kubelets, **others)


def _component_faults(fleet: Fleet, components: Components, kubelets: Mapping[str, str]) -> Iterable[dict[str, str]]:
    # Under kubeadm, a controller manager or scheduler talks only to the API server on its own node.
    for kind in ("controller_managers", "schedulers"):
        for name, text in components.get(kind, {}).items():
            if name in fleet.servers and name not in fleet.unfinished:
                yield from _violations({name: fleet.servers[name]}, {}, **{kind: {name: text}})
    # Finishing a minor that was begun rolls kube-proxy, and a lagging node is reported once, for its kubelet.
    if not fleet.unfinished and len({version.minor for version in fleet.running}) == 1:
        excused = {fault["name"] for fault in _violations(fleet.servers, kubelets)}
        excused |= {name for name, member in fleet.members.items() if member.down}
        proxies = {name: text for name, text in components.get("kube_proxies", {}).items() if name not in excused}
        yield from _violations(fleet.servers, {}, kube_proxies=proxies)
