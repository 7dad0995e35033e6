"""Private to slipway.kube. What a node's firewall must let in, and from whom.

This folder is installed on nodes as /etc/slipway/firewall, so it imports nothing from outside itself.
"""

from __future__ import annotations

import subprocess
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from ipaddress import ip_network
from typing import NamedTuple

PROXY_HEALTH, ETCD = "10256", "2379-2380"
ANYONE = ""


class Rule(NamedTuple):
    """An empty field stands for any. `ports` is one port, or a range such as 2379-2380."""

    source: str = ANYONE
    ports: str = ""
    protocol: str = "tcp"
    destination: str = ""
    forwarded: bool = False


@dataclass(frozen=True)
class Options:
    """`api_clients` are those besides nodes and pods. Without `node_ports`, those are left as they are."""

    control_plane: bool
    api_port: str
    kubelet_port: str
    builtin_network: bool
    pod_subnets: list[str]
    service_subnets: list[str]
    api_clients: list[str]
    node_ports: str
    node_port_clients: list[str]


@dataclass
class Peers:
    """The addresses last known of Nodes and of etcd's members. Those that are joining count until a time."""

    nodes: list[str] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    joining_nodes: dict[str, float] = field(default_factory=dict)
    joining_members: dict[str, float] = field(default_factory=dict)

    def admit(self, nodes: Collection[str], members: Collection[str], until: float) -> None:
        """What is known of them may be about a Node or member that has just been removed."""
        self.joining_nodes.update(dict.fromkeys(nodes, until))
        self.joining_members.update(dict.fromkeys(members, until))
        self.nodes = [each for each in self.nodes if each not in nodes]
        self.members = [each for each in self.members if each not in members or each not in nodes]

    def settle(self, now: float) -> None:
        """One that has arrived is let in for as long as it stays, and no longer."""
        for joining, known in ((self.joining_nodes, self.nodes), (self.joining_members, self.members)):
            for address in [each for each, until in joining.items() if each in known or until < now]:
                del joining[address]

    @property
    def every_node(self) -> set[str]:
        # A control-plane host whose Node was deleted must still reach the API, to register again.
        return {*self.nodes, *self.joining_nodes, *self.every_member}

    @property
    def every_member(self) -> set[str]:
        return {*self.members, *self.joining_members}


def wanted(options: Options, peers: Peers) -> set[Rule]:
    ports = [options.kubelet_port, *[options.api_port] * options.control_plane]
    rules = {Rule(pods, port) for pods in options.pod_subnets for port in ports}
    # Another pod network may use any protocol between nodes.
    rules |= {Rule(node, port) for node in peers.every_node for port in (ports if options.builtin_network else [""])}
    for pods, services in zip(options.pod_subnets, options.service_subnets):
        # In IPVS mode, a Service's address is the node's own.
        rules |= {Rule(pods, destination=services), Rule(pods, forwarded=True), Rule(destination=pods, forwarded=True)}
    if options.control_plane:
        rules |= {Rule(member, ETCD) for member in peers.every_member}
        rules |= {Rule(client, options.api_port) for client in _sources(options.api_clients)}
    for client in _sources(options.node_port_clients):
        rules |= {Rule(client, options.node_ports, protocol) for protocol in ("tcp", "udp")}
        rules.add(Rule(client, PROXY_HEALTH))
    return rules


def _sources(ranges: Iterable[str]) -> Iterator[str]:
    """As ufw lists them. It takes a /0 for anyone of either family, so that goes in as two halves."""
    for text in ranges:
        if text == ANYONE:
            yield text
        elif not (network := ip_network(text)).prefixlen:
            yield from map(str, network.subnets())
        else:
            yield str(network.network_address if network.num_addresses == 1 else network)


def run(*argv: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
    environment = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"}
    result = subprocess.run(argv, input=stdin, capture_output=True, encoding="utf-8", env=environment, check=False)
    if check and result.returncode:
        raise OSError(f"`{' '.join(argv[:4])}` failed: {(result.stderr or result.stdout).strip()}")
    return result
