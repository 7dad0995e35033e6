"""Private to slipway.kube. The few facts about a cluster that every report has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timezone

from .._base.durations import format_time
from .._base.json_data import Json
from .._base.versions import parse_version
from .._kube import emulation, membership
from .._model.node_objects import is_ready, kubelet_version
from .._model.situation import Situation

UNKNOWN: Json = {"api_servers": {}, "kubelets": {}, "health": None, "certificates_expire": None, "trial": None}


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
    if trial := emulation.trial_on(situation.control_planes):
        committed = emulation.is_committed(situation.control_planes, trial["version"])
        state["trial"] = None if committed else _trial(trial["version"], parse_version(trial["base"]).series)
    if situation.live:
        answers = (host.components["kube-apiserver"]["version"] for host in situation.hosts if host.components)
        binaries = [*filter(None, answers)] or membership.running_versions(situation)["apiservers"].values()
        state.update(of_nodes(situation.live.nodes, binaries))
    return state


def trial_among(servers: Sequence[Json]) -> Json | None:
    """From the API servers' containers. One that runs the new minor without emulation has committed it."""
    found = [(tag_of(each), emulation.minor_of_container(each)) for each in servers]
    tried = [(tag, minor) for tag, minor in found if minor]
    return _trial(*tried[0]) if tried and (tried[0][0], None) not in found else None


def tag_of(container: Json) -> str:
    return str(container["image"].partition("@")[0].rpartition(":")[2].removeprefix("v"))


def _trial(version: str, emulates: str) -> Json:
    return {"version": version, "emulates": emulates}
