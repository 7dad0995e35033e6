"""Private to slipway.kube. Replaces the pods that a restore has brought back with a CA from before a rotation.

A kubelet may start them before the controller manager has put the present CA into `kube-root-ca.crt`. A pod reads its
CA only when it starts, so kube-proxy and CoreDNS would then never reach the API.
"""

from __future__ import annotations

from collections import defaultdict

from .._base.json_data import Json, field_at
from .._kube.workloads import eviction
from .._model.node_objects import is_ready
from .._model.settings import Consent
from . import nodes, waits
from .client.connection import Connection
from .lock import Lock
from .rollout import drain


def replace(lock: Lock, consent: Consent, timeout: float) -> list[str]:
    """Returns the pods that stay, for want of consent or because a PDB holds them."""
    api, kept = lock.api, []
    going: dict[str, set[str]] = defaultdict(set)
    for name in _living(api):
        for pod in filter(_has_the_ca, nodes.pods_on(api, [name])):
            if any(eviction.losses(pod, consent)):
                kept.append(eviction.pod_name(pod))
            else:
                going[name].add(pod["metadata"]["uid"])
    obstacles: dict[str, str] = {}
    for _tick in lock.ticks(timeout, pause=1):
        obstacles = {}
        for name in going.keys() & _living(api):
            left = [pod for pod in nodes.pods_on(api, [name]) if pod["metadata"]["uid"] in going[name]]
            obstacles |= {eviction.pod_name(pod): _remove(api, pod) for pod in left}
            if not left:
                del going[name]
        if not obstacles:
            break
        waits.note(f"pod {name} ({obstacle})" for name, obstacle in obstacles.items())
    return sorted([*kept, *obstacles])


def _living(api: Connection) -> set[str]:
    """A kubelet that comes back later starts its pods with the present CA."""
    return {node["metadata"]["name"] for node in nodes.listed(api) if is_ready(node)}


def _has_the_ca(pod: Json) -> bool:
    sources = (
        each for volume in pod["spec"].get("volumes") or () for each in field_at(volume, "projected.sources") or ()
    )
    is_mounted = any(field_at(source, "configMap.name") == "kube-root-ca.crt" for source in sources)
    return is_mounted and eviction.is_alive(pod)


def _remove(api: Connection, pod: Json) -> str:
    """A PDB would hold the very pods that the old CA keeps from becoming Ready."""
    if not eviction.is_alive(pod):
        return "terminating"
    remove = drain.evict if is_ready(pod) and not eviction.daemon_name(pod) else drain.delete
    return remove(api, pod, False)
