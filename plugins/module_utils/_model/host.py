"""Private to slipway.kube. A host of the inventory, and a pool of machines."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._base.amounts import parse_amount
from .._base.json_data import Json
from .node_objects import POOL_LABEL, ZONE_LABEL


@dataclass
class Host:
    """An inventory host. `facts` is empty when it was not observed, and `error` then says why."""

    name: str
    settings: Json
    control_plane: bool = False
    worker: bool = False
    selected: bool = True
    facts: Json = field(default_factory=dict)
    error: str = ""
    # How the host differs from its work, once it has compared them. Or why it could not.
    survey: Json = field(default_factory=dict)
    # It belongs to a machine pool that this run may change.
    replaceable: bool = False
    # A pool's worker is no host of the inventory, and has none.
    ssh: bool = True
    # Where the inventory says that it is.
    address: str = ""
    # The Node that answers there in its place, if one does. That host's facts are not this one's.
    displaced_by: str = ""

    @property
    def observed(self) -> bool:
        """`remediate` leaves out the hosts that it has no reason to look at."""
        return bool(self.facts or self.error or not self.ssh)

    @property
    def record(self) -> Json:
        """What this collection last wrote about the host, in /etc/slipway/node.json."""
        return self.facts.get("record") or {}

    @property
    def installation(self) -> Json:
        """How the node is put together, if this collection did not build it."""
        return self.facts.get("installation") or {}

    @property
    def programs(self) -> dict[str, Json]:
        """Of such a node, those that an upgrade moves. One that some other package owns is that package's affair."""
        found = self.installation.get("programs", {})
        return {name: each for name, each in found.items() if each["version"] and each["package"] in (None, name)}

    @property
    def versions(self) -> dict[str, str]:
        return self.record.get("versions") or {name: each["version"] for name, each in self.programs.items()}

    @property
    def node_name(self) -> str:
        return self.facts.get("node_name") or self.settings["node_name"]

    @property
    def labels(self) -> dict[str, str]:
        wanted = {POOL_LABEL: self.settings["pool"], ZONE_LABEL: self.settings["zone"]}
        return {key: value for key, value in wanted.items() if value}

    @property
    def components(self) -> dict[str, Json]:
        """Each control-plane component's own answer: `version`, and `error` unless it is healthy."""
        return self.facts.get("components") or {}


@dataclass
class MachinePool:
    """`spec` is its entry in slipway_machine_pools, and `listed` what its provider has, by name."""

    spec: Json
    settings: Json
    listed: dict[str, Json]
    selected: bool = True

    @property
    def name(self) -> str:
        return self.spec["name"]

    @property
    def serves(self) -> bool:
        """Its machines are control-plane nodes."""
        return bool(self.spec["role"] == "control_plane")

    def pace(self, size: int, repairing: bool) -> tuple[int, int]:
        """Its surge and its max unavailable. As in a Deployment, one rounds up, one down, and they are not both 0."""
        surge = parse_amount(self.spec["max_surge"], "max_surge").of(size, round_up=True)
        # A repair that deleted first, and was killed, would leave no sign that the pool is short.
        surge = min(max(surge, 1), self.settings["max_repairs"]) if repairing else surge
        return surge, max(parse_amount(self.spec["max_unavailable"], "max_unavailable").of(size), int(not surge))

    def most_deletions(self, repairing: bool) -> int:
        """Of machines that have worked, at once."""
        return self.settings["max_repairs"] if repairing else sum(self.pace(self.spec["size"], False))

    def host(self, name: str, zone: str | None = None) -> Host:
        """One of its machines, as the inventory would describe it."""
        settings = {**self.settings, "node_name": name, "pool": self.name, "zone": zone, "agent": not self.serves}
        return Host(name, settings, self.serves, not self.serves, self.selected, replaceable=self.selected)
