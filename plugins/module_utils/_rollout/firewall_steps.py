"""Private to slipway.kube. What nodes' firewalls need from a job. Otherwise each follows its cluster by itself."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._base.errors import SlipwayError
from .._model.host import Host
from .._model.situation import Situation
from .._model.steps.api import ApplyNetwork
from .._model.steps.base import Step
from .._model.steps.node_actions import Admit
from .._nodespec import addresses, firewall, layout, pod_network
from .._nodespec.node_config import Layout


def is_opened(host: Host, shared: Layout) -> bool:
    return host.facts.firewall in firewall.OPENED and bool(firewall.mode(host, shared.opens_firewalls))


def right_to_list_nodes(situation: Situation, shared: Layout, restored: bool = False) -> Iterator[Step]:
    """When a host first gets the service. The built-in pod network brings that right along."""
    hosts = (host for host in situation.selected if host.facts and (restored or "firewall" not in host.record))
    if not shared.route_agent and any(not h.installation and firewall.mode(h, shared.opens_firewalls) for h in hosts):
        title, timeout = "Let nodes list the Nodes, for their firewalls", situation.settings.node_timeout
        yield ApplyNetwork(title, documents=pod_network.NODE_READER_RIGHTS, digest=None, timeout=timeout)


def admit(
    situation: Situation,
    shared: Layout,
    coming: Sequence[Host],
    known: Mapping[str, Sequence[str]],
    built: Sequence[Host] = (),
) -> Iterator[Step]:
    """For hosts without a Node, so after any stale one has gone. `built` are those that this run has installed."""
    nodes = [address for host in coming for address in known.get(host.name) or _next_addresses(situation, host)]
    members = sorted(shared.api_addresses) if any(host.control_plane for host in coming) else []
    for host in situation.control_planes if nodes else ():
        if ("firewall" in host.record or host in built) and is_opened(host, shared):
            yield Admit(f"Open {host.name}'s firewall to the hosts that join", host.name, sorted(nodes), members)


def admit_api_servers(shared: Layout, joining: Sequence[Host]) -> Iterator[Step]:
    """A worker learns of them only some time after it has joined, and until then its kubelet would not be reached."""
    for host in (each for each in joining if not each.control_plane and is_opened(each, shared)):
        yield Admit(f"Open {host.name}'s firewall to the API servers", host.name, sorted(shared.api_addresses), [])


def _next_addresses(situation: Situation, host: Host) -> list[str]:
    """Those that its kubelet will register. If they cannot be picked, it is one of all that the host has."""
    try:
        return addresses.pick_addresses(host, layout.subnets(situation, "serviceSubnet"))
    except SlipwayError:
        return [text.partition("/")[0] for text in host.facts.addresses]
