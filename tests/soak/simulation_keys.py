"""The model's keys, and the rules that a rotation must keep. It imports nothing of the product.

A key is its generation. One model stands for all three kinds, since a run takes them through the same stages.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

TRUSTING, SIGNING, REISSUED, DROPPED = 1, 2, 3, 4


@dataclass
class NodeKeys:
    trusts: list[int]
    kubelet: int
    # What its pods were given when they were made, and when that was.
    pod_trusts: list[int]
    pod_token: int
    pods_made: int
    # Of a control-plane node.
    signs: int
    serves: int
    rotation: dict[str, int] = field(default_factory=dict)

    def reach(self, stage: int, old: int) -> None:
        new = self.rotation["id"]
        self.trusts = {TRUSTING: [old, new], DROPPED: [new]}.get(stage, [new, old])
        self.signs, self.serves = new if stage >= SIGNING else old, new if stage >= REISSUED else self.serves


@dataclass
class Keys:
    nodes: dict[str, NodeKeys] = field(default_factory=dict)
    stored_with: set[int] = field(default_factory=lambda: {0})
    clock: int = 1
    # By a rotation's id, from when on pods are new.
    since: dict[int, int] = field(default_factory=dict)

    def follow(self, joined: dict[str, bool]) -> None:
        """`joined` says of each node whether it is a server. One that joins gets what the control plane has."""
        self.nodes = {name: own for name, own in self.nodes.items() if name in joined}
        first = next((own for name, own in self.nodes.items() if joined[name]), NodeKeys([0], 0, [0], 0, 0, 0, 0))
        for name in joined.keys() - self.nodes.keys():
            trusts = list(first.trusts)
            self.nodes[name] = NodeKeys(trusts, first.signs, trusts, first.signs, self.clock, first.signs, first.serves)
        self.stored_with |= {own.signs for name, own in self.nodes.items() if joined[name]}

    def breaches(self, servers: list[str], exempt: set[str]) -> Iterator[str]:
        """The `exempt` nodes were down, and so may have missed a new CA. None of their credentials may lapse."""
        for server, (name, own) in ((self.nodes[each], pair) for each in servers for pair in self.nodes.items()):
            if not {own.kubelet, own.pod_token, *self.stored_with} <= {*server.trusts}:
                yield f"a server refuses {name}'s kubelet, its pods or what is stored"
            if name in servers and not {own.signs, own.serves} <= {*server.trusts}:
                yield f"a server refuses {name}'s keys"
            if name not in exempt and not (server.serves in own.trusts and server.serves in own.pod_trusts):
                yield f"{name} or its pods cannot verify a server"
