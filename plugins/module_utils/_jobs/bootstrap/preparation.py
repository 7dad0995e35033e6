"""Private to slipway.kube. What is done about the swap and the firewall of hosts that are to become nodes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ..._base.json_data import Json
from ..._base.wording import by_message
from ..._model.host import Host
from ..._model.situation import Situation
from ..._model.steps.base import Step
from ..._model.steps.node_actions import Admit
from ..._nodespec import firewall
from ..._nodespec.node_config import Layout


def opens_firewall(host: Host, shared: Layout) -> bool:
    return host.facts.firewall in firewall.OPENED and bool(firewall.mode(host, shared.opens_firewalls))


def summary(new: Sequence[Host], shared: Layout, kubelet: Json) -> list[str]:
    return by_message((host.name, text) for host in new for text in _changes(host, shared, kubelet))


def _changes(host: Host, shared: Layout, kubelet: Json) -> Iterator[str]:
    if host.facts.swap and kubelet.get("failSwapOn") is not False:
        yield f"swap ({', '.join(host.facts.swap)}) goes off, unless its kubelet is set to use it."
    if opens_firewall(host, shared):
        yield f"{host.facts.firewall} is opened to the cluster's nodes and pods."
    if host.control_plane and firewall.mode(host, False) == "found" and not host.settings.firewall_api_clients:
        yield "the API's port is opened to anyone. slipway_firewall_api_clients narrows that."


def admissions(
    situation: Situation, coming: Sequence[Host], known: Mapping[str, Sequence[str]], shared: Layout
) -> Iterator[Step]:
    """From then on, each node follows the Nodes and etcd's members by itself."""
    nodes = sorted(address for host in coming for address in known[host.name])
    members = sorted(shared.api_addresses) if any(host.control_plane for host in coming) else []
    for host in situation.control_planes:
        has_service = "firewall" in host.record or (host in coming and not host.facts.joined)
        if coming and has_service and opens_firewall(host, shared):
            yield Admit(f"Open {host.name}'s firewall to the hosts that join", host.name, nodes, members)
