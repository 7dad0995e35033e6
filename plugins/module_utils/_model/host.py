"""Private to slipway.kube. A host of the inventory, and a pool of machines."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum

from .._base.amounts import parse_amount
from .._base.json_data import Json
from .drift_check import DriftCheck
from .facts import Binary, Component, HostFacts, Installation, NodeRecord
from .node_objects import POOL_LABEL, ZONE_LABEL
from .places import CRI_SOCKET
from .settings import PoolSpec, Settings


class Access(str, Enum):
    """Why a host has no facts."""

    # It does not answer. Only this may cost a host its power.
    SILENT = "silent"
    # SSH was refused, or is set up wrongly, which says nothing against the host.
    TURNED_AWAY = "turned_away"
    UNREADABLE = "unreadable"


@dataclass
class Host:
    """An inventory host. If it could not be read, `access` and `error` say why, as a code and in words."""

    name: str
    settings: Settings
    control_plane: bool = False
    worker: bool = False
    selected: bool = True
    facts: HostFacts = field(default_factory=HostFacts)
    access: Access | None = None
    error: str = ""
    drift_check: DriftCheck = field(default_factory=DriftCheck)
    # It belongs to a machine pool that this run may change.
    replaceable: bool = False
    # A pool's worker is no host of the inventory, and has none.
    ssh: bool = True
    # Where the inventory says that it is.
    address: str = ""
    # The Node that answers there in its place, if one does. That host's facts are not this one's.
    displaced_by: str = ""

    def as_observed(self, result: Json) -> Host:
        """With what the module host_info has returned, if it has run."""
        access = Access(result["access"]) if result.get("access") else None
        return replace(self, facts=HostFacts(**result.get("facts", {})), access=access, error=result.get("error", ""))

    @property
    def observed(self) -> bool:
        """`remediate` leaves out the hosts that it has no reason to look at."""
        return bool(self.facts or self.error or not self.ssh)

    @property
    def may_have_joined(self) -> bool:
        return self.facts.joined or not self.facts

    @property
    def record(self) -> NodeRecord:
        return self.facts.record or {}

    @property
    def installation(self) -> Installation:
        return self.facts.installation or {}

    @property
    def binaries(self) -> dict[str, Binary]:
        """Of a node that we did not build, those that an upgrade moves. Another package's is that package's affair."""
        found = self.installation.get("binaries", {})
        return {name: each for name, each in found.items() if each["version"] and each["package"] in (None, name)}

    @property
    def versions(self) -> dict[str, str]:
        return self.record.get("versions") or {name: each["version"] or "" for name, each in self.binaries.items()}

    @property
    def node_name(self) -> str:
        return self.facts.node_name or self.settings.node_name

    @property
    def labels(self) -> dict[str, str]:
        wanted = {POOL_LABEL: self.settings.pool, ZONE_LABEL: self.settings.zone}
        return {**self.settings.labels, **{key: value for key, value in wanted.items() if value}}

    def keeps_taint(self, key: str) -> bool:
        return any(taint["key"] == key for taint in self.settings.taints)

    @property
    def is_adopted(self) -> bool:
        return "adopted" in self.record

    @property
    def runtime_socket(self) -> str:
        return self.record["adopted"]["socket"] if self.is_adopted else self.installation.get("socket", CRI_SOCKET)

    @property
    def components(self) -> dict[str, Component]:
        return self.facts.components


@dataclass
class MachinePool:
    """`spec` is its entry in slipway_machine_pools, and `listed` what its provider has, by name."""

    spec: PoolSpec
    settings: Settings
    listed: dict[str, Json]
    selected: bool = True

    @property
    def name(self) -> str:
        return self.spec["name"]

    @property
    def serves(self) -> bool:
        """Its machines are control-plane nodes."""
        return self.spec["role"] == "control_plane"

    def pace(self, size: int, repairing: bool) -> tuple[int, int]:
        """Its surge and its max unavailable. As in a Deployment, one rounds up, one down, and they are not both 0."""
        surge = parse_amount(self.spec["max_surge"], "max_surge").of(size, round_up=True)
        # A repair that deleted first, and was killed, would leave no sign that the pool is short.
        surge = min(max(surge, 1), self.settings.max_repairs) if repairing else surge
        return surge, max(parse_amount(self.spec["max_unavailable"], "max_unavailable").of(size), int(not surge))

    def most_deletions(self, repairing: bool) -> int:
        """Of machines that have worked, at once."""
        return self.settings.max_repairs if repairing else sum(self.pace(self.spec["size"], False))

    def host(self, name: str, zone: str | None = None) -> Host:
        """One of its machines, as the inventory would describe it."""
        settings = replace(self.settings, node_name=name, pool=self.name, zone=zone, agent=not self.serves)
        return Host(name, settings, self.serves, not self.serves, self.selected, replaceable=self.selected)
