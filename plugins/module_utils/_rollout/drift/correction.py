"""Private to slipway.kube. The steps that bring a batch of running nodes to their configuration."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..._model.host import Host
from ..._model.situation import Situation
from ..._model.steps.agents import Release, ReleaseToAgents
from ..._model.steps.base import Step
from ..._model.steps.hosts import Configure, ConfigureByAgents, OsAwaitBoot, OsRebootConfigured
from ..._model.work import Checks
from .. import maintenance, serving_certificates, steps
from ..maintenance import os_step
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
) -> Iterator[Step]:
    settle, patience = _CANARY_SECONDS if first else _SETTLE_SECONDS, max(h.settings.reboot_timeout for h in batch)
    undone = steps.await_nodes(drained, "", heartbeat=True) if drained else None
    alike: dict[tuple[str, bool, bool, int], list[str]] = defaultdict(list)
    for host in batch:
        drift = drifts[host.name]
        if host.facts and (drift.configuration or drift.settings):
            alike[drift.level, drift.configuration, drift.settings, host.settings.node_timeout].append(host.name)
    for (level, configuration, settings, timeout), names in alike.items():
        checks = Checks(settle=settle, check_node=True, timeout=timeout)
        yield Configure(f"Configure {', '.join(names)}", names, level, configuration, settings, checks, undone)
    asking = [host.node_name for host in batch if host.drift_check.settings.get("will_ask")]
    if (asking and situation.settings.hardening) or serving_certificates.begins_to_verify(situation):
        yield serving_certificates.approval(situation, asking)
    if pulled := [host for host in batch if not host.facts]:
        releases: dict[str, Release] = {
            host.node_name: {
                "hash": pools.hash_for(host),
                "allow": drifts[host.name].level,
                "settle": settle,
                "timeout": host.settings.node_timeout,
            }
            for host in pulled
        }
        title = f"Release {', '.join(host.name for host in pulled)} to the agent"
        yield ConfigureByAgents(title, ReleaseToAgents(title, releases, patience), undone)
    if rebooted := [host for host in batch if host.facts and drifts[host.name].level == "reboot"]:
        yield os_step(OsRebootConfigured, "Reboot {}", rebooted, patience)
    # Also after an earlier run's reboot.
    if awaited := [host for host in drained if host.facts]:
        yield os_step(OsAwaitBoot, "Wait until {} is Ready on its present boot", awaited, patience)
