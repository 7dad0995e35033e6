"""Private to slipway.kube. Keeps a cluster's controlPlaneEndpoint on an API server that works.

Without a load balancer, Kubespray makes its first host the endpoint. The nodes use their own proxies, so only a host
that joins needs it. Such a cluster has slipway_api_proxy, and no slipway_api_endpoint.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from .._base.addresses import host_port
from .._kube import membership
from .._model.host import Host
from .._model.node_objects import internal_addresses, is_ready
from .._model.situation import Situation
from .._model.steps.adoption import LeaveEndpoint, MoveEndpoint
from .._model.steps.base import Step
from .._nodespec import layout


class Endpoint(NamedTuple):
    """Where hosts join, once the steps are done."""

    address: str
    steps: list[Step]


def _stored(situation: Situation) -> str:
    return layout.cluster_configuration(situation).get("controlPlaneEndpoint", "")


def _own(host: Host) -> str:
    return host_port(host.facts.api_address or "", host.settings.api_port)


def keep_working(situation: Situation, leaving: Collection[Host] = ()) -> Endpoint:
    old = _stored(situation)
    staying = [host for host in situation.control_planes if host.components and host not in leaving]
    healthy = [_own(host) for host in staying if not membership.unhealthy_components(host)]
    if not (situation.settings.endpoint_moves and situation.live and healthy) or old in healthy:
        return Endpoint(old, [])
    steps: list[Step] = [
        LeaveEndpoint(f"Point the kubeconfigs on {host.name} at its own API server", host.name, old, _own(host))
        for host in staying
    ]
    return Endpoint(
        healthy[0], [*steps, MoveEndpoint(f"Move the endpoint from {old} to {healthy[0]}", old, healthy[0])]
    )


def is_down(situation: Situation) -> bool:
    """By the Nodes alone, for a job that does not read every host."""
    nodes = situation.live.nodes.values() if situation.live else ()
    ready = (address for node in nodes if is_ready(node) for address in internal_addresses(node))
    port = situation.settings.api_port
    return situation.settings.endpoint_moves and all(host_port(each, port) != _stored(situation) for each in ready)
