"""Private to slipway.kube. A name proves nothing: a cluster is known by its CA, and a host by what it presents."""

from __future__ import annotations

from collections.abc import Iterator

from .._base.wording import by_message, listing
from .._model import preflight_errors
from .._model.facts import HostFacts, Identity
from .._model.host import Host
from .._model.preflight_errors import Finding
from .._model.situation import Situation
from . import membership


def set_aside_strays(situation: Situation) -> None:
    """A host whose address has passed to another Node counts as not reached, so no job takes the one for the other."""
    presented = {host.facts.node_name for host in situation.hosts}
    for host in situation.hosts:
        own, found = host.settings.node_name, host.facts.node_name
        if found and own not in presented and situation.live and own in situation.live.nodes:
            host.facts, host.displaced_by = HostFacts(), found
            host.error = (
                f"not at its address: the Node {found} answers at {host.address}, in place of the Node {own}. Correct "
                "its ansible_host."
            )


def known_ca(situation: Situation) -> str | None:
    """The CA of the cluster that the inventory means, if a host has shown it. A kubeconfig alone may be any's."""
    shown = {host.facts.ca for host in situation.hosts}
    confirmed = situation.live.ca if situation.live and situation.live.ca in shown else None
    return membership.main_ca(situation.hosts) or confirmed


def unproved_cluster(situation: Situation) -> Iterator[str]:
    silent = [host for host in situation.hosts if host.error]
    if situation.live and silent and not known_ca(situation):
        yield (
            f"No host of {situation.name} has shown its CA, so slipway_kubeconfig {situation.settings.kubeconfig} "
            f"may be another cluster's. Make one of them reachable. {silent[0].name}: {silent[0].error}"
        )


def shown_by(host: Host) -> Identity:
    """What the host must present again, just before it is erased."""
    return {"ca": host.facts.ca, "node_name": host.facts.node_name, "orphan": False}


def proof(situation: Situation, host: Host) -> Identity:
    return {**shown_by(host), "orphan": bool(host.facts.ca) and not known_ca(situation)}


def unproved_hosts(situation: Situation, hosts: list[Host]) -> list[str]:
    """Of those that are to be erased."""
    found = [(host.name, text) for host in hosts for text in _wrong_name(situation, host)]
    for host in (each for each in hosts if proof(situation, each)["orphan"]):
        found += preflight_errors.unignored(host, _wrong_control_plane(situation, host))
    return by_message(found)


def _wrong_name(situation: Situation, host: Host) -> Iterator[str]:
    own, found = host.settings.node_name, host.facts.node_name
    # An inventory may name a host by its address, or with another domain than its Node has.
    addressed = own in {each.partition("/")[0] for each in host.facts.addresses}
    same = not found or addressed or f"{found}.".startswith(f"{own}.") or own.startswith(f"{found}.")
    if not same and found not in (situation.settings.nodes or ()):
        yield (
            f"answers as the Node {found}, so its address may have passed to another host. Correct its ansible_host. "
            f"If that Node is the one to erase, set the host's slipway_node_name to {found}."
        )


def _wrong_control_plane(situation: Situation, host: Host) -> Iterator[Finding]:
    """Of a worker whose control plane is gone, as after a reset that did not reach it."""
    endpoint = (situation.settings.api_endpoint or "").rpartition(":")[0].strip("[]")
    ours = {endpoint, *(address for each in situation.control_planes for address in _addresses(each))}
    if ours.isdisjoint(host.facts.api_servers):
        yield (
            "OtherControlPlane",
            f"is a node of the cluster at {listing(host.facts.api_servers) or 'an unknown address'}, which is no "
            "control-plane host of this inventory. If that cluster is gone for good, ignore this check.",
        )


def _addresses(host: Host) -> set[str]:
    return {host.address, *(each.partition("/")[0] for each in host.facts.addresses)} - {""}
