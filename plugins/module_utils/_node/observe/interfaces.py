"""Private to slipway.kube. A host's addresses, and the ports that it listens on."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from ..._base.errors import SlipwayError
from ..._model.facts import HostFacts
from ..._model.places import POD_NETWORK_INTERFACES
from ..._system.commands import run, which
from ..._system.files import read_text


def _ip(*words: str) -> list[dict[str, Any]]:
    return json.loads(run(["ip", "-json", *words]).stdout or "[]")


def names() -> list[str]:
    return [link["ifname"] for link in _ip("link")]


def is_pod_networks(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in POD_NETWORK_INTERFACES)


def add_to(facts: HostFacts) -> HostFacts:
    if not which("ip"):
        raise SlipwayError("the program ip is missing. Install iproute2 (iproute on the RHEL family).")
    entries = [
        {**entry, "interface": link["ifname"]}
        for link in _ip("address")
        for entry in link.get("addr_info", [])
        if entry.get("scope") == "global" and not entry.get("temporary") and not is_pod_networks(link["ifname"])
    ]
    defaults, advertised = [], False
    for option, family in (("-4", "inet"), ("-6", "inet6")):
        routes = _ip(option, "route", "show", "default") if any(entry["family"] == family for entry in entries) else []
        if not routes:
            continue
        route = min(routes, key=lambda route: route.get("metric", 0))
        interface = route.get("dev") or (route.get("nexthops") or [{}])[0].get("dev")
        own = [entry["local"] for entry in entries if entry["interface"] == interface and entry["family"] == family]
        defaults += [route["prefsrc"]] if "prefsrc" in route else own[:1]
        advertised |= (
            route.get("protocol") == "ra" and read_text(f"/proc/sys/net/ipv6/conf/{interface}/accept_ra") == "1\n"
        )
    return replace(
        facts,
        addresses=[f"{entry['local']}/{entry['prefixlen']}" for entry in entries],
        default_addresses=defaults,
        route_needs_advertisements=advertised,
        listening=sorted(set(_listening_ports())),
    )


def _listening_ports() -> Iterator[int]:
    for table in ("tcp", "tcp6"):
        for fields in map(str.split, (read_text(f"/proc/net/{table}") or "").splitlines()[1:]):
            if fields[3] == "0A":
                yield int(fields[1].rpartition(":")[2], 16)
