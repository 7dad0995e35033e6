"""Private to slipway.kube. Reads slipway_machine_pools, what providers list, and the variables of a pool's machines."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._base.wording import listing
from .._model.host import Host
from .._model.settings import PoolSpec, Settings
from .._osc.render.user_data import FORMATS
from . import readers

MAX_SIZE = 1000
# Where the hosts differ in one of these, the first by name will do: none of them shapes a machine.
MARKS = ("labels", "taints")
_INCIDENTAL = (
    *("node_name", "pool", "zone", "agent", "fence", "before_node", "after_node", "repair_ladder", "report_dir"),
    *("drain_timeout", "node_timeout", "reboot_timeout", "gate_timeout", "address"),
)


def _name(value: Any, name: str) -> str:
    if not re.fullmatch(r"[a-z]([-a-z0-9]{0,18}[a-z0-9])?", text := readers.as_text(value, name)):
        raise SlipwayError(f"{name}: {text!r} must be at most 20 lower-case letters and digits, with - between them.")
    return text


def _size(value: Any, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", str(value).strip()) or int(value) > MAX_SIZE:
        raise SlipwayError(f"{name} must be a whole number from 0 to {MAX_SIZE}, not {value!r}.")
    return int(value)


def _zones(value: Any, name: str) -> list[str]:
    return list(dict.fromkeys(readers.as_label(word, name) for word in readers.as_words(value, name)))


def _adopted(value: Any, name: str) -> list[str]:
    return sorted({readers.as_node_name(word, name) for word in readers.as_words(value, name)})


_FIELDS: dict[str, tuple[readers.Reader, Any]] = {
    "name": (_name, ...),
    "size": (_size, ...),
    "provider": (readers.as_text, ...),
    "role": (readers.one_of("worker", "control_plane"), "worker"),
    "zones": (_zones, []),
    "options": (readers.as_mapping, {}),
    "vars": (readers.as_mapping, {}),
    "adopt": (_adopted, []),
    "max_surge": (readers.as_amount, 1),
    "max_unavailable": (readers.as_amount, 0),
    "join_timeout": (readers.as_seconds, 900),
    "user_data": (readers.one_of(*FORMATS), "cloud-init"),
}


def as_pools(value: Any, name: str) -> list[Json]:
    pools = [
        readers.as_fields(each, f"{name}[{index}]", _FIELDS) for index, each in enumerate(readers.as_list(value, name))
    ]
    for what, given in (("pool", [[pool["name"]] for pool in pools]), ("node", [pool["adopt"] for pool in pools])):
        names = [each for own in given for each in own]
        if twice := sorted({each for each in names if names.count(each) > 1}):
            raise SlipwayError(f"{name} has the {what} {listing(twice)} twice.")
    if len(serving := [pool["name"] for pool in pools if pool["role"] == "control_plane"]) > 1:
        raise SlipwayError(f"{name}: only one pool can hold the control plane, not {listing(serving)}.")
    for pool in pools:
        pace = pool["max_surge"], pool["max_unavailable"]
        if pool["role"] == "control_plane" and pace != (1, 0):
            raise SlipwayError(f"{name}: control-plane machines go one at a time. Take the limits out of {serving[0]}.")
        if set(pace) <= {0, "0%"}:
            raise SlipwayError(f"{name}: {pool['name']} could never roll. Raise its max_surge or max_unavailable.")
    return pools


def _peers(spec: PoolSpec, entry: Host | None, hosts: Sequence[Host]) -> list[Host]:
    peers = [host for host in hosts if host.control_plane == (spec["role"] == "control_plane")]
    return [entry] if entry else sorted(peers or hosts, key=lambda host: host.name)


def _undecided(spec: PoolSpec, key: str, first: Host, unlike: Sequence[str]) -> SlipwayError:
    return SlipwayError(
        f"Pool {spec['name']} cannot tell which slipway_{key} to use: it differs between {first.name} "
        f"and {listing(unlike)}. Set it in the pool's vars, and any __SUFFIX part of it that differs too."
    )


def overrides_for(spec: PoolSpec, entry: Host | None, hosts: Sequence[Host]) -> Json:
    """A part in a pool's `vars` adds to what a host has, so each host has read them in its own way."""
    peers = _peers(spec, entry, hosts)
    first, *others = (
        next((each for each in host.settings.machine_pools if each["name"] == spec["name"]), spec)["overrides"]
        for host in peers
    )
    for key, value in first.items():
        if unlike := [host.name for host, own in zip(peers[1:], others) if own.get(key) != value]:
            raise _undecided(spec, key, peers[0], unlike)
    return first


def settings_for(spec: PoolSpec, entry: Host | None, hosts: Sequence[Host]) -> Settings:
    """Those of the cluster's entry, or else of its hosts with the pool's role, under the pool's own."""
    first, *others = _peers(spec, entry, hosts)
    for key in sorted(vars(first.settings).keys() - {*_INCIDENTAL, *MARKS, "machine_pools", *spec["overrides"]}):
        if unlike := [host.name for host in others if host.settings.pick(key) != first.settings.pick(key)]:
            raise _undecided(spec, key, first, unlike)
    # A host's own address is no use to a machine. A range that all of them have is.
    agreed = all(host.settings.address == first.settings.address for host in others)
    ranges = [each for each in first.settings.address if agreed and not each.endswith(("/32", "/128"))]
    settings = replace(first.settings, **{"address": ranges, **spec["overrides"]})
    settings = _with_marks(settings, spec["overrides"], [first, *others])
    if settings.push:
        raise SlipwayError(f"Pool {spec['name']} cannot use slipway_push: its machines need a mirror to fetch from.")
    if spec["role"] == "control_plane" and not settings.api_endpoint:
        raise SlipwayError(
            f"Pool {spec['name']} holds the control plane, whose addresses will change. Set slipway_api_endpoint to "
            "a load balancer that follows them."
        )
    return settings


def _with_marks(settings: Settings, own: Json, peers: Sequence[Host]) -> Settings:
    """The pool's own labels and taints, and those that all of the hosts have."""
    first = peers[0].settings
    labels = {
        key: value
        for key, value in first.labels.items()
        if all(host.settings.labels.get(key) == value for host in peers)
    }
    shared = (taint for taint in first.taints if all(taint in host.settings.taints for host in peers))
    taints = {(each["key"], each["effect"]): each for each in (*shared, *own.get("taints", ()))}
    return replace(settings, labels={**labels, **own.get("labels", {})}, taints=list(taints.values()))


def read_listed(spec: PoolSpec, answer: Mapping[str, Any]) -> dict[str, Json]:
    """`answer` has the `machines` that the provider's `list` gave, or its `error`."""
    where, machines = f"The provider of pool {spec['name']}", answer.get("machines")
    if answer.get("error"):
        raise SlipwayError(f"{where} could not list its machines: {answer['error']}")
    named = isinstance(machines, list) and all(isinstance(m, dict) and isinstance(m.get("name"), str) for m in machines)
    if not named or not isinstance(machines, list):
        raise SlipwayError(f"{where} must set provider_machines to a list of mappings, each with a name.")
    listed = {machine["name"]: machine for machine in machines}
    if twice := [machine["name"] for machine in machines if listed[machine["name"]] is not machine]:
        raise SlipwayError(f"{where} has several machines named {listing(twice)}. Delete those that are no nodes.")
    for machine in machines:
        machine["zone"] = readers.as_label(machine["zone"], f"{where}: zone") if machine.get("zone") else None
    return listed
