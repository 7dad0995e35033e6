"""Private to slipway.kube. Whether a pool can still spare a batch, when workers have failed since the plan was made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ..._base.json_data import Json
from ..._base.wording import listing, with_verb
from ..._model.node_objects import POOL_LABEL, is_control_plane, is_cordoned, is_our_cordon, is_ready
from .batcher import max_unavailable_of, read_limits


def out_of_service(nodes: Iterable[Json]) -> list[str]:
    """Not those under our cordon: the run may give one back, and then it can fail like any other."""
    return _names_out(node for node in nodes if not is_our_cordon(node))


def _names_out(nodes: Iterable[Json]) -> list[str]:
    return [node["metadata"]["name"] for node in nodes if is_cordoned(node) or not is_ready(node)]


def shortages(
    nodes: Iterable[Json], batch: Collection[str], known: Collection[str], max_unavailable: object
) -> Iterator[str]:
    """The plan has allowed for the `known` nodes, which were out of service already."""
    limits, pools = read_limits(max_unavailable), defaultdict(list)
    for node in (each for each in nodes if not is_control_plane(each)):
        pools[(node["metadata"].get("labels") or {}).get(POOL_LABEL, "")].append(node)
    for pool, workers in pools.items():
        out = set(_names_out(workers))
        taken = {node["metadata"]["name"] for node in workers}.intersection(batch) - out
        lost = sorted(set(out_of_service(workers)).difference(known, batch))
        if taken and lost and len(out | taken) > max_unavailable_of(limits, pool, len(workers)):
            yield (
                f"{with_verb(lost, 'has')} gone out of service since the plan was made, so draining "
                f"{listing(sorted(taken))} would exceed slipway_max_unavailable"
            )
