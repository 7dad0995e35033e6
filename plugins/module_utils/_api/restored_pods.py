"""Private to slipway.kube. Replaces the pods that a restore has brought back with a CA from before a rotation.

A kubelet may start them before the controller manager has put the present CA into `kube-root-ca.crt`. A pod reads its
CA only when it starts, so kube-proxy and CoreDNS would then never reach the API.
"""

from __future__ import annotations

from collections import defaultdict

from .._base.errors import SlipwayError
from .._base.json_data import Json, field_at
from .._kube.workloads import eviction
from .._model.node_objects import is_ready
from .._model.settings import Consent, PodChoice
from . import nodes, waits
from .client.connection import Connection
from .lock import Lock
from .rollout import drain


def replace(lock: Lock, consent: Consent, timeout: float) -> list[str]:
    """Returns the pods that stay: a drain would not evict them without consent, or something holds them."""
    kept = []
    going: dict[str, set[str]] = defaultdict(set)
    for name in (node["metadata"]["name"] for node in nodes.listed(lock.api)):
        for pod in filter(_has_the_ca, nodes.pods_on(lock.api, [name])):
            if any(eviction.losses(pod, consent)) or eviction.is_awaited(pod, consent):
                kept.append(eviction.pod_name(pod))
            else:
                going[name].add(pod["metadata"]["uid"])
    held = _remove_all(lock, going, timeout, bypass=False)
    if held and consent["bypass_budgets"]:
        held = _remove_all(lock, going, timeout, consent["bypass_budgets"])
    return sorted([*kept, *held])


def _remove_all(lock: Lock, going: dict[str, set[str]], timeout: float, bypass: PodChoice) -> list[str]:
    """`going` has the pods' UIDs by node, and loses the nodes that are done."""
    obstacles: dict[str, str] = {}
    for _tick in lock.ticks(timeout, pause=1):
        obstacles = {}
        living = {node["metadata"]["name"] for node in nodes.listed(lock.api) if is_ready(node)}
        for name, uids in list(going.items()):
            left = (pod for pod in nodes.pods_on(lock.api, [name]) if pod["metadata"]["uid"] in uids)
            # A dead kubelet ends no pod.
            awaited = [pod for pod in left if name in living or eviction.is_alive(pod)]
            obstacles |= {eviction.pod_name(pod): _remove(lock.api, pod, bypass) for pod in awaited}
            if not awaited:
                del going[name]
        if not obstacles:
            break
        waits.note(f"pod {name} ({obstacle})" for name, obstacle in obstacles.items())
    return [name for name, obstacle in obstacles.items() if obstacle != drain.TERMINATING]


def _has_the_ca(pod: Json) -> bool:
    volumes = pod["spec"].get("volumes") or []
    sources = [*volumes, *(each for volume in volumes for each in field_at(volume, "projected.sources") or ())]
    return any(field_at(each, "configMap.name") == "kube-root-ca.crt" for each in sources) and eviction.is_alive(pod)


def _remove(api: Connection, pod: Json, bypass: PodChoice) -> str:
    if not eviction.is_alive(pod):
        return drain.TERMINATING
    # As in a DaemonSet's own update. The old CA may be why it is not Ready, which would keep its PDB shut for good.
    is_broken_daemon = eviction.daemon_name(pod) and not is_ready(pod)
    remove = drain.delete if is_broken_daemon or eviction.is_chosen(pod, bypass) else drain.evict
    try:
        return remove(api, pod, False)
    except SlipwayError as error:
        # A webhook's own pods may not be back yet.
        return str(error)
