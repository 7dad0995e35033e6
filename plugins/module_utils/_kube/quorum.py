"""Private to slipway.kube. Whether etcd and the API can do without a host, for a while or for good."""

from __future__ import annotations

from collections.abc import Sequence

from .._base.wording import listing
from .._model.facts import EtcdMember
from .._model.host import Host
from .._model.node_objects import internal_addresses
from .._model.situation import Situation


def members(situation: Situation) -> list[EtcdMember]:
    """etcd's, each with whether it is `healthy`. Empty if none could say."""
    serving = [each for each in situation.control_planes if _is_well(each, "etcd") and each.facts.etcd_members]
    listed = serving[0].facts.etcd_members if serving else []
    well = [member_on(host, listed, situation) for host in serving]
    return [{"healthy": member in well, **member} for member in listed]


def member_on(host: Host, listed: Sequence[EtcdMember], situation: Situation) -> EtcdMember | None:
    """By name, or else by a whole address. A dead host's address may have gone to another node since."""
    addresses = {host.facts.api_address, *internal_addresses(situation.node(host) or {})}
    taken = {other.node_name for other in situation.hosts} | set(situation.live.nodes if situation.live else ())
    named = (each for each in listed if each["name"] == host.node_name)
    placed = (each for each in listed if each["name"] not in taken and not addresses.isdisjoint(each["addresses"]))
    return next(named, None) or next(placed, None)


def has_external_etcd(situation: Situation) -> bool:
    return any(host.facts.external_etcd for host in situation.control_planes)


def runs_external_member(host: Host, situation: Situation) -> bool:
    """As Kubespray's hosts may, workers too."""
    listed: list[EtcdMember] = next(filter(None, (each.facts.etcd_members for each in situation.control_planes)), [])
    return has_external_etcd(situation) and member_on(host, listed, situation) is not None


def obstacle(situation: Situation, host: Host) -> str:
    """Empty if it can. A member that is restarted stays in etcd's list, so it still counts towards the majority."""
    if not (listed := members(situation)):
        return "no etcd member could say who the members are."
    voters = [member for member in listed if not member["learner"]]
    own = member_on(host, voters, situation)
    if short := _shortage([member for member in voters if member is not own], len(voters)):
        return f"without it {short}"
    if not any(_is_well(other, "kube-apiserver") for other in situation.control_planes if other is not host):
        return "no other API server is healthy."
    return ""


def shrinking_obstacle(listed: Sequence[EtcdMember], leaving: EtcdMember) -> str:
    """Empty if those that stay are a quorum among themselves."""
    staying = [member for member in listed if member is not leaving and not member["learner"]]
    short = _shortage(staying, len(staying))
    return f"afterwards {short}" if short else ""


def _shortage(present: Sequence[EtcdMember], size: int) -> str:
    down = [member for member in present if not member.get("healthy")]
    working, needed = len(present) - len(down), size // 2 + 1
    cause = f" Down: {listing(map(member_name, down))}." if down else ""
    return f"{working} of etcd's {size} members would work, and quorum needs {needed}.{cause}" * (working < needed)


def member_name(member: EtcdMember) -> str:
    """One that has never started has no name."""
    return member["name"] or member["addresses"][0]


def _is_well(host: Host, component: str) -> bool:
    return component in host.components and not host.components[component]["error"]
