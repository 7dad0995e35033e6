"""Private to slipway.kube. Where each node stands before an upgrade, and whether this run can change it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.versions import Version, is_older, parse_version, readable
from ..._model.node_objects import (
    POOL_LABEL,
    ZONE_LABEL,
    cordoned_by,
    is_control_plane,
    is_cordoned,
    is_ready,
    kubelet_version,
)
from ..._model.owners import Owner, owner_of
from ..._model.settings import Consent, Settings

Components = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Scope:
    """What a playbook knows beyond the API's objects. docs/planning.md explains each field."""

    only: Collection[str] | None = None
    down: Collection[str] = ()
    migrated: Mapping[str, str] = field(default_factory=dict)
    unfinished: Mapping[str, str] = field(default_factory=dict)
    refresh: Collection[str] = ()
    control_plane_only: bool = False
    consent: Consent = field(default_factory=lambda: Settings().consent)
    passed: Sequence[str] = ()
    owners: Mapping[str, Owner] | None = None
    job: str = "upgrade"


@dataclass(frozen=True)
class Member:
    """`down` is why the node cannot be worked on, or empty. `interrupted` means that a run left it half done."""

    name: str
    node: Json
    control_plane: bool
    pool: str
    zone: str
    kubelet: Version | None
    migrated: Version | None
    selected: bool
    down: str
    cordoned: bool
    refresh: bool
    interrupted: bool
    owner: Owner | None

    @property
    def movable(self) -> bool:
        return self.selected and not self.down


@dataclass(frozen=True)
class Fleet:
    """`servers` are the API servers that answered. `unfinished` is the version of each step to repeat."""

    members: dict[str, Member]
    servers: dict[str, Version]
    unfinished: dict[str, Version]

    @property
    def running(self) -> list[Version]:
        return [*self.servers.values(), *self.unfinished.values()]

    @property
    def oldest(self) -> Version:
        return min(self.running)

    @property
    def workers(self) -> list[Member]:
        return [member for member in self.members.values() if not member.control_plane]


def fleet_of(
    apiservers: Mapping[str, str], nodes: Iterable[Json], scope: Scope, components: Components | None = None
) -> Fleet:
    by_name = {node["metadata"]["name"]: node for node in sorted(nodes, key=lambda node: node["metadata"]["name"])}
    servers = _servers(apiservers, by_name)
    unfinished = {name: parse_version(text, f"the upgrade on {name}") for name, text in scope.unfinished.items()}
    if not servers and not unfinished:
        raise SlipwayError("apiservers is empty. A plan starts from the API servers' versions, so name each one.")
    # kubeadm moves the API server first, so whatever trails it on the same node marks an interrupted step.
    trailing = [scope.migrated, *((components or {}).get(kind, {}) for kind in ("controller_managers", "schedulers"))]
    for name, version in servers.items():
        if any(is_older(versions.get(name), version) for versions in trailing):
            unfinished.setdefault(name, version)
        if name in unfinished:
            # A stale record must not take an API server back.
            unfinished[name] = max(unfinished[name], version)

    only, unreachable, refresh = set(by_name if scope.only is None else scope.only), set(scope.down), set(scope.refresh)
    members = {}
    for name, node in by_name.items():
        labels = node["metadata"].get("labels") or {}
        control_plane = name in servers or name in unfinished or is_control_plane(node)
        kubelet = readable(kubelet_version(node))
        ready = is_ready(node)
        owner = owner_of(node) if scope.owners is None else scope.owners.get(name)
        # A worker that is replaced need not work.
        doomed = owner is not None and not control_plane
        expected_down = name in refresh or name in unfinished or doomed
        # A cordon that another job of ours left outlasts this run, as anyone else's does.
        resumed = cordoned_by(node) == scope.job and (scope.only is None or name in refresh)
        members[name] = Member(
            name=name,
            node=node,
            control_plane=control_plane,
            pool=labels.get(POOL_LABEL, ""),
            zone=labels.get(ZONE_LABEL, ""),
            kubelet=kubelet,
            migrated=None if doomed else readable(scope.migrated.get(name)) or kubelet,
            selected=name in only and (control_plane or not scope.control_plane_only),
            down="Unreachable" if name in unreachable and not doomed else "" if ready or expected_down else "NotReady",
            cordoned=is_cordoned(node) and not resumed,
            refresh=name in refresh and not doomed,
            owner=owner,
            interrupted=resumed or (name in refresh and not ready),
        )
    return Fleet(members, servers, unfinished)


def _servers(apiservers: Mapping[str, str], nodes: Mapping[str, Json]) -> dict[str, Version]:
    servers = {name: parse_version(text, f"apiservers.{name}") for name, text in apiservers.items()}
    labelled = [name for name, node in nodes.items() if is_control_plane(node)]
    if len(servers) == 1 and labelled and not servers.keys() & nodes.keys():
        # One answer, through a load balancer, has to stand for them all.
        return dict.fromkeys(labelled, *servers.values())
    return dict(sorted(servers.items()))
