"""Private to slipway.kube. The steps that bring a batch of running nodes to their configuration."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ..._base.errors import IN_DOUBT, ROLLED_BACK
from ..._base.json_data import Json
from ..._model.host import Host
from ..._model.situation import Situation
from .. import maintenance, steps
from ..maintenance import os_phase
from .agent_pools import Pools
from .comparison import Drift

# How long a restarted service must stay up.
_CANARY_SECONDS, _SETTLE_SECONDS = 10, 3


def due(situation: Situation, host: Host, drift: Drift | None, job: str) -> Drift | None:
    """A node that the job left cordoned goes through the whole sequence again."""
    if maintenance.cordoned_by(situation, host) != job or (drift and drift.level == "reboot"):
        return drift
    return (drift or Drift("", "finish what an earlier run began", False, False))._replace(level="drain")


def apply_drift(
    situation: Situation,
    drifts: Mapping[str, Drift],
    pools: Pools,
    batch: Sequence[Host],
    drained: Sequence[Host],
    first: bool,
) -> Iterator[Json]:
    settle, patience = _CANARY_SECONDS if first else _SETTLE_SECONDS, max(h.settings.reboot_timeout for h in batch)
    # If a node rolls itself back, its batch returns to service.
    proof = steps.await_nodes(drained, "", heartbeat=True)["arguments"] if drained else None
    change = {"runner": "change", "verify_undone": proof, "undone": ROLLED_BACK, "in_doubt": IN_DOUBT}
    for host in batch:
        drift, timeout = drifts[host.name], host.settings.node_timeout
        if host.facts and (drift.configuration or drift.settings):
            checks = {"settle": settle, "check_node": True, "timeout": timeout}
            parts = {"configuration": drift.configuration, "settings": drift.settings, "checks": checks}
            yield {**change, "title": f"Configure {host.name}", "host": host.name, "level": drift.level, **parts}
    if pulled := [host for host in batch if not host.facts]:
        releases = {
            host.node_name: {
                "hash": pools.hash_for(host),
                "allow": drifts[host.name].level,
                "settle": settle,
                "timeout": host.settings.node_timeout,
            }
            for host in pulled
        }
        title = f"Release {', '.join(host.name for host in pulled)} to the agent"
        yield {**change, "title": title, "release": {"releases": releases, "reboot_timeout": patience}}
    if rebooted := [host for host in batch if host.facts and drifts[host.name].level == "reboot"]:
        yield os_phase("reboot_configured", "Reboot {}", rebooted, patience)
    # Also after an earlier run's reboot.
    if awaited := [host for host in drained if host.facts]:
        yield os_phase("await_boot", "Wait until {} is Ready on its present boot", awaited, patience)
