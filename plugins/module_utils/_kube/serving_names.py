"""Private to slipway.kube. Whether a kubelet asks only for what is its own node's, in a serving certificate."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from .._base.json_data import Json, field_at
from .._base.wording import listing
from .._model.node_objects import is_control_plane

_USAGES = {"digital signature", "key encipherment", "server auth"}


class Asked(NamedTuple):
    """`names` are the host names and addresses. `others` tells of names of any other type, or of a wish to be a CA."""

    user: str
    common_names: list[str]
    organizations: list[str]
    usages: list[str]
    names: list[str]
    others: bool


def _spelling(name: str) -> str:
    with contextlib.suppress(ValueError):
        return str(ip_address(name))
    return name.lower().rstrip(".")


class Judge:
    """A kubelet writes its Node's addresses itself, so it must also be the only one to claim them."""

    def __init__(self, nodes: Mapping[str, Json], cluster: Json) -> None:
        self._nodes, self._holders = nodes, defaultdict(set)
        for name, node in nodes.items():
            for claimed in (name, *(each["address"] for each in field_at(node, "status.addresses") or ())):
                self._holders[_spelling(claimed)].add(name)
        endpoint = (cluster.get("controlPlaneEndpoint") or "").rsplit(":", 1)[0].strip("[]")
        self._of_the_api = {_spelling(each) for each in (endpoint, *(field_at(cluster, "apiServer.certSANs") or ()))}
        ranges = ",".join(field_at(cluster, f"networking.{name}Subnet") or "" for name in ("service", "pod")).split(",")
        self._ranges = [ip_network(each, strict=False) for each in (*filter(None, ranges), "127.0.0.0/8", "::1/128")]

    def fault(self, asked: Asked) -> str:
        """Empty if it may be approved."""
        return next(self._faults(asked), "")

    def _faults(self, asked: Asked) -> Iterator[str]:
        node = asked.user.removeprefix("system:node:")
        if node == asked.user or node not in self._nodes:
            yield "it does not come from a Node's kubelet"
        if (asked.common_names, asked.organizations) != ([asked.user], ["system:nodes"]):
            yield "its subject is not that kubelet"
        if asked.others or not asked.names or not {*asked.usages} <= _USAGES:
            yield "it asks for more than a serving certificate"
        if foreign := [name for name in map(_spelling, asked.names) if not self._is_own(name, node)]:
            yield f"{listing(map(ascii, foreign))} is not that node's alone"

    def _is_own(self, name: str, node: str) -> bool:
        if self._holders.get(name) != {node} or (name in self._of_the_api and not is_control_plane(self._nodes[node])):
            return False
        with contextlib.suppress(ValueError):
            return not any(ip_address(name) in each for each in self._ranges)
        # A cloud names a machine by its address too, as in ec2-192-0-2-7.
        addresses = (each["address"] for each in field_at(self._nodes[node], "status.addresses") or ())
        dashed = tuple(f"-{each.replace('.', '-')}" for each in addresses if each.replace(".", "").isdecimal())
        first, *others = name.split(".")
        is_its_name = first == node.partition(".")[0] or first.endswith(dashed)
        return is_its_name and first not in ("localhost", "kubernetes") and {"svc", "pod"}.isdisjoint(others)
