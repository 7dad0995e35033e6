"""Private to slipway.kube. The few facts about a cluster that every report has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone

from .._base.durations import format_time
from .._base.json_data import Json
from .._kube import membership
from .._model.node_objects import is_ready, kubelet_version
from .._model.situation import Situation

UNKNOWN: Json = {"api_servers": {}, "kubelets": {}, "health": None, "certificates_expire": None}


def of_nodes(nodes: Mapping[str, Json], servers: Iterable[str]) -> Json:
    ailing = sorted(name for name, node in nodes.items() if not is_ready(node))
    return {
        "api_servers": dict(Counter(version.removeprefix("v") for version in servers)),
        "kubelets": dict(Counter(filter(None, map(kubelet_version, nodes.values())))),
        "health": {"nodes": len(nodes), "ready": len(nodes) - len(ailing), "not_ready": ailing},
    }


def of_situation(situation: Situation) -> Json:
    ends = [end for host in situation.hosts for end in host.facts.certificates["expiries"].values()]
    state = {
        **UNKNOWN,
        "certificates_expire": format_time(datetime.fromtimestamp(min(ends), timezone.utc)) if ends else None,
    }
    if situation.live:
        state.update(of_nodes(situation.live.nodes, membership.running_versions(situation)["apiservers"].values()))
    return state
