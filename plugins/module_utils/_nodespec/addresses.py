"""Private to slipway.kube. Picks a host's addresses, and finds ranges that cannot work."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_address, ip_interface, ip_network

from .._base.errors import SlipwayError
from .._model.host import Host


def pick_addresses(host: Host, service_subnets: Sequence[str]) -> list[str]:
    """One for each of the cluster's address families, in the cluster's order."""
    present = [ip_interface(text).ip for text in host.facts.addresses]
    asked = {network.version: network for network in map(ip_network, host.settings.address or [])}
    defaults = {address.version: address for address in map(ip_address, host.facts.default_addresses)}
    picked = []
    for family in (ip_network(subnet).version for subnet in service_subnets):
        if family in asked:
            matching = [address for address in present if address in asked[family]]
            if not matching:
                raise SlipwayError(
                    f"no address matches slipway_address {asked[family]}. It has {', '.join(map(str, present))}."
                )
            picked.append(defaults[family] if defaults.get(family) in matching else matching[0])
        elif family in defaults:
            picked.append(defaults[family])
        else:
            raise SlipwayError(
                f"no IPv{family} default route to take an address from. Add one, or set slipway_address."
            )
    return [str(address) for address in picked]


def range_problems(pods: Sequence[str], services: Sequence[str]) -> Iterator[str]:
    pod_networks, service_networks = list(map(ip_network, pods)), list(map(ip_network, services))
    if [network.version for network in pod_networks] != [network.version for network in service_networks]:
        yield "slipway_pod_subnets and slipway_service_subnets must hold the same address families, in the same order."
    for pod, service in itertools.product(pod_networks, service_networks):
        if pod.overlaps(service):
            yield f"slipway_pod_subnets {pod} overlaps slipway_service_subnets {service}."


def overlaps(host: Host, addresses: Sequence[str], ranges: Mapping[str, Sequence[str]]) -> Iterator[str]:
    interfaces = [ip_interface(text) for text in host.facts.addresses]
    if host.facts.ca:
        # A half-joined host may carry pods already.
        networks = {interface.network for interface in interfaces if str(interface.ip) in addresses}
    else:
        networks = {interface.network for interface in interfaces}
    for variable, subnets in ranges.items():
        for subnet, network in itertools.product(map(ip_network, subnets), sorted(networks, key=str)):
            if subnet.overlaps(network):
                yield f"{variable} {subnet} overlaps the host's network {network}. Choose another range."


def off_link(host: Host, own: Sequence[str], others: Mapping[str, Sequence[str]]) -> list[str]:
    """The nodes that a route on this host cannot name as a next hop."""
    networks = [ip_interface(text).network for text in host.facts.addresses if text.partition("/")[0] in own]
    return [
        name
        for name, theirs in others.items()
        if not all(any(ip_address(address) in network for network in networks) for address in theirs)
    ]
