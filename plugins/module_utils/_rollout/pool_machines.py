"""Private to slipway.kube. A pool's machines as they are. A machine's name says all that must outlast a killed run."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from .._base.json_data import Json
from .._base.wording import listing
from .._kube import membership
from .._model import owners
from .._model.host import MachinePool
from .._model.node_objects import ZONE_LABEL, is_control_plane, is_cordoned, is_ready, kubelet_version, record_on
from .._model.situation import Situation
from .._nodespec import first_boot

# In place of the CA's, for the machines that a cluster is created on.
FOUNDER = "0000"


@dataclass(frozen=True)
class Machine:
    """Without `listed`, only its Node is left."""

    name: str
    zone: str | None
    listed: Json | None
    node: Json | None
    adopted: bool = False
    # It holds a token to join with, or SSH will bring it in.
    expected: bool = True

    @property
    def record(self) -> Json:
        return record_on(self.node, owners.RECORD)

    @property
    def is_new(self) -> bool:
        """It has yet to be seen working."""
        return bool(self.listed and not self.adopted and not self.record)

    @property
    def is_lost(self) -> bool:
        """It has no Node, and none is on its way. It may be running all the same, so it is unhealthy, not rubbish."""
        return self.is_new and not self.node and not self.expected

    @property
    def is_available(self) -> bool:
        return bool(self.listed and self.node and is_ready(self.node) and not is_cordoned(self.node))

    @property
    def digest(self) -> str | None:
        return self.record.get("digest") if self.adopted else self.name[-12:-6]

    @property
    def is_founder(self) -> bool:
        return not self.adopted and self.name[-16:-12] == FOUNDER


def _stem(cluster: str, pool: MachinePool) -> str:
    return f"{re.sub('[^a-z0-9]+', '-', cluster.lower())[:24].rstrip('-')}-{pool.name}-"


def name_pattern(cluster: str, pool: MachinePool, mark: str = "[0-9a-f]{4}") -> str:
    return f"{_stem(cluster, pool)}{mark}[0-9a-f]{{6}}-[0-9a-f]{{5}}"


def is_named_for(name: str, cluster: str, pool: MachinePool) -> bool:
    return bool(re.fullmatch(name_pattern(cluster, pool), name))


def _mark(situation: Situation) -> str:
    """Two clusters may have one name and one provider. Neither may take the other's machines for its own."""
    ca = (situation.live and situation.live.ca) or membership.main_ca(situation.hosts)
    return f"{int(hashlib.sha256(ca.encode()).hexdigest(), 16) % 0xFFFF + 1:04x}" if ca else FOUNDER


class Census:
    def __init__(self, situation: Situation, pool: MachinePool) -> None:
        self.situation, self.pool, self._mark = situation, pool, _mark(situation)
        self._nodes = situation.live.nodes if situation.live else {}
        adopted = [name for name in pool.spec["adopt"] if name in self._nodes]
        made = [name for name in {*pool.listed, *self._nodes} if self.is_ours(name) and name not in adopted]
        self.machines = [self._machine(name, name in adopted) for name in sorted({*made, *adopted})]

    def is_ours(self, name: str) -> bool:
        marks = f"({self._mark}|{FOUNDER})" if self.pool.serves else self._mark
        return bool(re.fullmatch(name_pattern(self.situation.name, self.pool, marks), name))

    def may_have(self, name: str) -> bool:
        """Or may have had, until a run that is being repeated deleted it."""
        return self.is_ours(name) or name in self.pool.spec["adopt"]

    def _machine(self, name: str, adopted: bool) -> Machine:
        listed, node = self.pool.listed.get(name), self._nodes.get(name)
        labelled = ((node or {}).get("metadata", {}).get("labels") or {}).get(ZONE_LABEL)
        expected = self.pool.serves or not self.situation.live or name in self.situation.live.with_tokens
        return Machine(name, (listed or {}).get("zone") or labelled, listed, node, adopted, expected)

    @property
    def is_settled(self) -> bool:
        return not any(each.is_new or not each.listed or each.record.get("leaving") for each in self.machines)

    def problems(self) -> Iterator[str]:
        title = f"Pool {self.pool.name}"
        unlisted = (each for each in self.machines if not each.listed and not each.record.get("leaving"))
        if hidden := [each.name for each in unlisted if is_ready(each.node) or (not each.record and each.adopted)]:
            yield (
                f"{title}: its provider does not list {listing(hidden)}, though the cluster has that Node. Check the "
                "pool's options. If the machine is gone, wait until its Node is not Ready."
            )
        for each in (machine for machine in self.machines if machine.adopted and machine.node):
            if owner := owners.controller_of(each.node):
                yield f"{title} cannot adopt {each.name}, which belongs to {owner}."
            elif is_control_plane(each.node or {}) != self.pool.serves:
                yield f"{title} cannot adopt {each.name}: a node keeps its role, and the pool's is another."

    def warnings(self) -> Iterator[str]:
        title, own = f"Pool {self.pool.name}", {each.name for each in self.machines}
        if strangers := sorted(self.pool.listed.keys() - own - set(self.pool.spec["adopt"])):
            yield f"{title} leaves {listing(strangers)} alone: it was neither made for this cluster nor adopted."
        if gone := sorted(set(self.pool.spec["adopt"]) - own - self.pool.listed.keys()):
            yield (
                f"{title} has no {listing(gone)}. Check the name, or if it was replaced, take it out of adopt and of "
                "the inventory."
            )
        recorded = (
            name for name, node in self._nodes.items() if owners.owner_of(node) == (owners.POOL, self.pool.name)
        )
        if released := sorted(set(recorded) - own):
            yield f"{title} no longer counts {listing(released)}, since adopt does not name it."

    def newcomers(
        self, count: int, digest: str, zones: Sequence[str], staying: Sequence[Machine], taken: Iterable[str]
    ) -> list[Machine]:
        """Each goes to the zone with the fewest machines that stay."""
        filled, taken = Counter(each.zone for each in staying), sorted(taken)
        found = []
        for number in range(count):
            zone = min(zones, key=filled.__getitem__, default=None)
            filled[zone] += 1
            seed = json.dumps([str(self.situation.now), taken, number])
            ending = f"{self._mark}{digest}-{hashlib.sha256(seed.encode()).hexdigest()[:5]}"
            name = _stem(self.situation.name, self.pool) + ending
            ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
            found.append(Machine(name, zone, {"name": name, "zone": zone}, ready))
        names = [*taken, *(each.name for each in found)]
        return found if len(set(names)) == len(names) else self.newcomers(count, digest, zones, staying, [*taken, seed])

    def why_outdated(self, machine: Machine, digest: str, version: str) -> str:
        if (running := kubelet_version(machine.node or {})) not in ("", version):
            return f"it runs {running}, not {version}"
        if machine.digest not in (None, digest):
            return "the pool's configuration has changed"
        if self.pool.spec["zones"] and machine.zone and machine.zone not in self.pool.spec["zones"]:
            return f"the pool has left the zone {machine.zone}"
        return ""

    def _worked(self) -> list[Machine]:
        return [each for each in self.machines if not each.is_new or each.is_lost]

    @cached_property
    def _current(self) -> list[Machine]:
        """Those that have worked with what the inventory asks for."""
        whole, asked = self.digest(), self.digest(inventory_only=True)
        return [
            each for each in self._worked() if each.digest in (None, whole) or each.record.get("inventory") == asked
        ]

    def tried_zones(self) -> list[str]:
        """Those of the pool's in which a machine has worked. A provider may not tell a machine's zone."""
        used = {each.zone for each in self._worked()}
        return [zone for zone in self.pool.spec["zones"] if zone in used or not any(used)]

    def tried_user_data(self) -> str:
        """The pool's format, unless its current machines are known to have joined only with another."""
        used = self._formats("user_data")
        return min(used) if used and self.pool.spec["user_data"] not in used else self.pool.spec["user_data"]

    def _formats(self, key: str) -> set[str]:
        return {each.record[key] for each in self._current if each.record.get(key)}

    def format_of(self, machine: Machine) -> Json:
        """For its record. If the format that it joined with is unknown, that of the pool's other machines stands in."""
        known = {key: machine.record[key] for key in ("user_data", "user_data_seen") if machine.record.get(key)}
        return known or {"user_data_seen": min(self._seen_formats(), default=self.tried_user_data())}

    def _seen_formats(self) -> set[str]:
        return set() if self._formats("user_data") else self._formats("user_data_seen")

    def pending_edit(self) -> str:
        """Why a repair may make no machine: it must not be what first tries an edit."""
        if self._worked() and not (self._current and (self.tried_zones() or not self.pool.spec["zones"])):
            return (
                f"pool {self.pool.name} has changed, and no machine runs the change yet, so a successor would be the "
                "first. Roll it out with slipway.kube.replace, or undo it."
            )
        if (seen := self._seen_formats()) and self.pool.spec["user_data"] not in seen:
            return (
                f"pool {self.pool.name}'s user_data was {min(seen)} in the inventory, and no machine is known to have "
                "joined with the new one. To try it, name a machine in slipway_nodes, and run slipway.kube.replace."
            )
        return ""

    def digest(self, inventory_only: bool = False) -> str:
        return first_boot.digest(self.situation, self.pool, inventory_only)


def unlisted_workers(situation: Situation) -> dict[str, Json]:
    """The Nodes that no host of the inventory stands for, and that no pool or controller would replace."""
    nodes = situation.live.nodes if situation.live and situation.whole and situation.control_planes else {}
    machines = (each.name for pool in situation.pools for each in Census(situation, pool).machines)
    known = {*(host.node_name for host in situation.hosts), *machines}
    return {
        name: node
        for name, node in sorted(nodes.items())
        if name not in known and not is_control_plane(node) and not owners.controller_of(node)
    }
