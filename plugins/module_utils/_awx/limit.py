"""Private to slipway.kube. The --limit that selects one cluster, whole, and no host of another."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from .._model.host import MachinePool
from .._model.settings import PoolSpec, Settings
from .._rollout.pool_machines import name_pattern


def limit(cluster: str, hosts: Sequence[str], pools: Sequence[PoolSpec], groups: Mapping[str, Collection[str]]) -> str:
    """`groups` is the inventory's, with `all`."""
    everyone = set(groups["all"])
    # The cluster's own group stays right when hosts come and go. Ansible would prefer a host of the same name.
    named = (name for name in (cluster, re.sub(r"\W", "_", cluster)) if name not in everyone)
    group = next((name for name in named if name != "all" and set(groups.get(name, ())) == set(hosts)), None)
    patterns = [group] if group else [_only(host) for host in sorted(hosts)]
    # Of a pool's machines, only the control plane's become hosts, and only once the job runs.
    for pool in (MachinePool(spec, Settings(), {}) for spec in pools):
        if pool.serves:
            patterns += [name for name in pool.spec["adopt"] if name not in everyone]
            patterns.append(f"~{name_pattern(cluster, pool)}$")
    return ",".join(patterns)


def _only(host: str) -> str:
    """In a limit, commas, colons, spaces, wildcards, brackets and a leading ! & @ ~ or - all have meanings."""
    if re.fullmatch(r"\w[\w.-]*", host, re.A):
        return host
    return "~" + re.sub(r"\W", lambda found: f"\\U{ord(found[0]):08x}", host, flags=re.A) + "$"
