"""Private to slipway.kube. What is done about the swap and the firewall of hosts that are to become nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._base.json_data import Json
from ..._base.wording import by_message
from ..._model.host import Host
from ..._nodespec import firewall
from ..._nodespec.node_config import Layout
from ..._rollout import firewall_steps


def summary(new: Sequence[Host], shared: Layout, kubelet: Json) -> list[str]:
    return by_message((host.name, text) for host in new for text in _changes(host, shared, kubelet))


def _changes(host: Host, shared: Layout, kubelet: Json) -> Iterator[str]:
    if host.facts.swap and kubelet.get("failSwapOn") is not False:
        yield f"swap ({', '.join(host.facts.swap)}) goes off, unless its kubelet is set to use it."
    if firewall_steps.is_opened(host, shared):
        yield f"{host.facts.firewall} is opened to the cluster's nodes and pods."
    if host.control_plane and firewall.mode(host, False) == "found" and not host.settings.firewall_api_clients:
        yield "the API's port is opened to anyone. slipway_firewall_api_clients narrows that."
