"""Private to slipway.kube. Whether the control plane can do without one of its hosts for a while."""

from __future__ import annotations

from .model import Host, Json, Situation, internal_addresses, listing


def obstacle(situation: Situation, host: Host) -> str:
    """Empty if it can. A member that is restarted stays in etcd's list, so it still counts towards the majority."""
    serving = [each for each in situation.control_planes if _is_well(each, "etcd") and each.facts.get("etcd_members")]
    if not serving:
        return "no etcd member could say who the members are."
    voters = [member for member in serving[0].facts["etcd_members"] if not member["learner"]]
    others = [member for member in voters if not _runs_on(member, host, situation)]
    down = list(others)
    for other in (each for each in serving if each is not host):
        if own := next((member for member in down if _runs_on(member, other, situation)), None):
            down.remove(own)
    working, needed = len(others) - len(down), len(voters) // 2 + 1
    if working < needed:
        cause = f" Down: {listing(map(member_name, down))}." if down else ""
        return f"without it {working} of etcd's {len(voters)} members would work, and quorum needs {needed}.{cause}"
    if not any(_is_well(other, "kube-apiserver") for other in situation.control_planes if other is not host):
        return "no other API server is healthy."
    return ""


def member_name(member: Json) -> str:
    """One that has never started has no name."""
    return member["name"] or member["addresses"][0]


def _is_well(host: Host, component: str) -> bool:
    return component in host.components and not host.components[component]["error"]


def _runs_on(member: Json, host: Host, situation: Situation) -> bool:
    addresses = {host.facts.get("api_address"), *internal_addresses(situation.node(host) or {})}
    return member["name"] == host.node_name or not addresses.isdisjoint(member["addresses"])
