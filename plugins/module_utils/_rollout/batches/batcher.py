"""Private to slipway.kube. Splits a round of drains into batches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..._base.amounts import Amount, parse_amount
from ..._base.errors import SlipwayError, suggestion
from ..._base.wording import listing
from ..._kube.workloads.pdbs import Pdb
from ..._model.findings import Findings
from ..route.fleet import Fleet, Member
from .packing import Bins, lower_bound, pack

# How many nodes may be packed again, in all, to find a canary whose going alone costs no extra batch.
_CANARY_EFFORT = 600


def read_limits(value: object) -> Amount | dict[str, Amount]:
    if isinstance(value, Mapping):
        return {str(pool): _limit(each, f"max_unavailable.{pool}") for pool, each in value.items()}
    return _limit(value, "max_unavailable")


def max_unavailable_of(limits: Amount | dict[str, Amount], pool: str, workers: int) -> int:
    amount = limits.get(pool, Amount(1, percent=False)) if isinstance(limits, dict) else limits
    return max(1, amount.of(workers))


def _limit(value: object, what: str) -> Amount:
    amount = parse_amount(value, what)
    if amount == Amount(0, percent=False) or (amount.percent and amount.value > 100):
        raise SlipwayError(f"{what}: {value!r} is out of range. Give a count from 1, or a percentage up to 100%.")
    return amount


class Batcher:
    """Treats each pool's max unavailable and each PDB as a resource, of which every node in a batch uses some."""

    def __init__(
        self, fleet: Fleet, limits: Amount | dict[str, Amount], pdbs: Sequence[Pdb], findings: Findings
    ) -> None:
        self._members, self._findings = fleet.members, findings
        self._capacity: dict[str, int] = {}
        self._demands: dict[str, dict[str, int]] = defaultdict(dict)
        self._used_up: dict[str, str] = {}
        pools = defaultdict(list)
        for worker in fleet.workers:
            pools[worker.pool].append(worker)
        for pool, workers in pools.items():
            self._add_pool(pool, workers, max_unavailable_of(limits, pool, len(workers)))
        for pool in limits.keys() - pools.keys() if isinstance(limits, dict) else ():
            hint = suggestion(pool, pools) or ' Unlabelled nodes are the pool "".'
            findings.warn("UnknownPool", pool, f"slipway_max_unavailable names {pool!r}, which has no worker.{hint}")
        for pdb in pdbs:
            room = self._capacity[f"PDB {pdb.name}"] = max(1, pdb.allowed)
            for name, count in pdb.guarded.items():
                # A node that alone holds more than the PDB allows gets all of it.
                self._demands[name][f"PDB {pdb.name}"] = min(count, room)

    def split(self, names: Sequence[str]) -> Bins:
        members = sorted((self._members[name] for name in names), key=_urgency)
        workers = [member for member in members if not member.control_plane]
        for pool in {worker.pool for worker in workers} & self._used_up.keys():
            self._findings.warn("AllowanceUsedUp", pool, self._used_up[pool])
        servers = [[member.name] for member in members if member.control_plane]
        batches: Bins = []
        if interrupted := [worker for worker in workers if worker.interrupted]:
            rest = workers[len(interrupted) :]
            batches = [
                [interrupted[0].name],
                *self._ordered(self._pack(interrupted[1:])),
                *self._ordered(self._pack(rest)),
            ]
        elif workers:
            zones = self._pack(workers)
            batches = [[self._take_canary(zones, workers)], *self._ordered(zones)]
        # A new kubelet restarts the only API server. kube-proxy takes a while to reconnect, and until then it would
        # send requests to the pods that the next drain evicts.
        alone = [member for member in self._members.values() if member.control_plane]
        return [*batches, *servers] if len(alone) == 1 and not alone[0].interrupted else [*servers, *batches]

    def _add_pool(self, pool: str, workers: Sequence[Member], limit: int) -> None:
        # A node that was left half done by a run that this one cannot finish stays out of service too.
        out = [each for each in workers if each.down or each.cordoned or (each.interrupted and not each.selected)]
        spare = limit - len(out)
        if spare < 1:
            self._used_up[pool] = (
                f"{f'Pool {pool}' if pool else 'The pool of unlabelled nodes'} may have {limit} unavailable, and "
                f"already has {listing(each.name for each in out)} down or cordoned. Its nodes go one at a time."
            )
        cordoned = sum(each.cordoned and each.movable for each in out)
        self._capacity[f"pool {pool}"] = spare + cordoned if spare > 0 else 1
        self._capacity[f"serving {pool}"] = max(1, spare)
        for worker in workers:
            self._demands[worker.name][f"pool {pool}"] = 1
            if not worker.cordoned:
                self._demands[worker.name][f"serving {pool}"] = 1

    def _pack(self, workers: Sequence[Member]) -> dict[str, Bins]:
        zones = defaultdict(list)
        for worker in workers:
            zones[worker.zone].append(worker.name)
        return {zone: pack(names, self._demands, self._capacity) for zone, names in zones.items()}

    def _take_canary(self, zones: dict[str, Bins], workers: Sequence[Member]) -> str:
        """Takes it out of `zones`."""
        candidates = [worker for worker in workers if worker.refresh == workers[0].refresh]
        size = {name: len(group) for bins in zones.values() for group in bins for name in group}
        candidates.sort(key=lambda worker: (size[worker.name] > 1, worker.cordoned))
        effort = 0
        for worker in candidates if size[candidates[0].name] > 1 else ():
            bins = zones[worker.zone]
            rest = [name for group in bins for name in group if name != worker.name]
            if lower_bound(rest, self._demands, self._capacity) < len(bins):
                without = pack(rest, self._demands, self._capacity)
                if len(without) < len(bins):
                    zones[worker.zone] = without
                    return worker.name
            effort += len(rest)
            if effort > _CANARY_EFFORT:
                break
        canary = candidates[0]
        zones[canary.zone] = [[name for name in group if name != canary.name] for group in zones[canary.zone]]
        return canary.name

    def _ordered(self, zones: Mapping[str, Bins]) -> Bins:
        def rank(group: list[str]) -> tuple[bool, str, str]:
            return not any(self._members[name].refresh for name in group), self._members[group[0]].zone, group[0]

        return sorted((sorted(group) for bins in zones.values() for group in bins if group), key=rank)


def _urgency(member: Member) -> tuple[bool, bool, str]:
    return not member.interrupted, not member.refresh, member.name
