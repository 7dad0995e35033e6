"""Private to slipway.kube. The built-in pod network: one route to each other node's pods.

This file is installed alone, as /etc/slipway/routes.py. It follows the Nodes, so a host that was down learns of
the nodes that joined meanwhile. Routes stay in place while it, or the API, is away.
"""

from __future__ import annotations

import contextlib
import http.client
import itertools
import json
import logging
import os
import random
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from ipaddress import ip_address, ip_network
from typing import Any

PROTOCOL = "113"
COMMENT = "slipway-pods"
CNI_CONFIG = "/etc/cni/net.d/10-slipway.conflist"
IDENTITY = "/var/lib/kubelet/pki/kubelet-client-current.pem"
RESYNC_SECONDS, WATCH_SECONDS, CHECK_SECONDS = 120, 10, 3
# Each node's pod ranges, and for each the node's address in the same family.
Nodes = dict[str, dict[str, str]]


def next_hops(node: Mapping[str, Any]) -> dict[str, str]:
    entries = node.get("status", {}).get("addresses") or []
    addresses = {
        ip_address(entry["address"]).version: entry["address"]
        for entry in reversed(entries)
        if entry["type"] == "InternalIP"
    }
    ranges = map(ip_network, node["spec"].get("podCIDRs") or [])
    return {str(subnet): addresses[subnet.version] for subnet in ranges if subnet.version in addresses}


def _run(*argv: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(argv, capture_output=True, text=True, check=False)
    if check and result.returncode:
        logging.warning("%s: %s", " ".join(argv), result.stderr.strip())
    return result


def _ip(*words: str) -> list[dict[str, Any]]:
    return json.loads(_run("ip", "-json", *words).stdout or "[]")


def sync_routes(nodes: Nodes, options: Mapping[str, Any]) -> None:
    for pods in map(ip_network, options["pod_subnets"]):
        family = f"-{pods.version}"
        wanted = {
            subnet: hop
            for name, hops in nodes.items()
            for subnet, hop in hops.items()
            # A Node's word is not enough to divert any other traffic.
            if name != options["node"]
            and ip_network(subnet).network_address in pods
            and ip_network(subnet).prefixlen >= pods.prefixlen
        }
        present = {route["dst"]: route.get("gateway") for route in _ip(family, "route", "show", "proto", PROTOCOL)}
        for subnet in present.keys() - wanted.keys():
            _run("ip", family, "route", "delete", subnet, "proto", PROTOCOL)
        for subnet, hop in wanted.items():
            if present.get(subnet) != hop:
                _run("ip", family, "route", "replace", subnet, "via", hop, "proto", PROTOCOL)


def sync_rules(options: Mapping[str, Any]) -> None:
    """Pods keep their addresses among themselves, and borrow the node's for everything else."""
    for pods in options["pod_subnets"]:
        tool = "ip6tables" if ":" in pods else "iptables"
        for table, chain, *rule in (
            ("nat", "POSTROUTING", "-s", pods, "!", "-d", pods, "-j", "MASQUERADE"),
            ("filter", "FORWARD", "-s", pods, "-j", "ACCEPT"),
            ("filter", "FORWARD", "-d", pods, "-j", "ACCEPT"),
        ):
            rule += ["-m", "comment", "--comment", COMMENT]
            if _run(tool, "-w", "-t", table, "-C", chain, *rule, check=False).returncode:
                _run(tool, "-w", "-t", table, "-A", chain, *rule)


def sync_cni(own: Mapping[str, str]) -> None:
    """The node turns Ready when this file appears."""
    links = [link for link in _ip("address") if any(entry.get("local") in own.values() for entry in link["addr_info"])]
    ipam = {
        "type": "host-local",
        # No pod outlives a reboot, so no lease should.
        "dataDir": "/run/slipway/leases",
        "ranges": [[{"subnet": subnet}] for subnet in own],
        "routes": [{"dst": "::/0" if ":" in subnet else "0.0.0.0/0"} for subnet in own],
    }
    plugins = [
        {"type": "ptp", "mtu": min((link["mtu"] for link in links), default=1500), "ipam": ipam},
        {"type": "portmap", "capabilities": {"portMappings": True}},
    ]
    text = json.dumps({"cniVersion": "0.4.0", "name": "slipway", "plugins": plugins}, indent=2)
    if os.path.exists(CNI_CONFIG):
        with open(CNI_CONFIG, encoding="utf-8") as file:
            if file.read() == text:
                return
    os.makedirs(os.path.dirname(CNI_CONFIG), exist_ok=True)
    with open(f"{CNI_CONFIG}.new", "w", encoding="utf-8") as file:
        file.write(text)
    os.replace(f"{CNI_CONFIG}.new", CNI_CONFIG)


def _connect(endpoint: str, timeout: int) -> http.client.HTTPSConnection:
    # Read each time, since the kubelet rotates its certificate.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations("/etc/kubernetes/pki/ca.crt")
    tls.load_cert_chain(IDENTITY)
    return http.client.HTTPSConnection(endpoint, context=tls, timeout=timeout)


def _get(connection: http.client.HTTPSConnection, query: str) -> http.client.HTTPResponse:
    connection.request("GET", f"/api/v1/nodes?{query}")
    response = connection.getresponse()
    if response.status != 200:
        raise OSError(f"the API answered {response.status} {response.reason}")
    return response


def _changes(endpoint: str, version: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """In short watches, since one on an API server whose host has died is only silent, while new nodes get pods."""
    connection = _connect(endpoint, WATCH_SECONDS + 5)
    for _watch in range(RESYNC_SECONDS // WATCH_SECONDS):
        query = f"watch=1&timeoutSeconds={WATCH_SECONDS}&resourceVersion={version}"
        try:
            for event in map(json.loads, _get(connection, query)):
                if event["type"] == "ERROR":
                    return
                version = event["object"]["metadata"]["resourceVersion"]
                yield event["type"], event["object"]
        except (OSError, ValueError, http.client.HTTPException):
            # Every node is in the same plight, and their lists would swamp an API that is only slow.
            connection.close()
            time.sleep(random.uniform(0.5, 3))
            connection = _connect(endpoint, WATCH_SECONDS + 5)


class Routes:
    """The kernel drops a route when its link goes down or loses its address, and tells nobody."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options, self._lock = options, threading.Lock()
        self._nodes: Nodes | None = None

    def set(self, nodes: Nodes) -> None:
        with self._lock:
            self._nodes = dict(nodes)
            sync_routes(self._nodes, self._options)

    def keep(self) -> None:
        for turn in itertools.count():
            time.sleep(CHECK_SECONDS)
            with self._lock, contextlib.suppress(OSError, ValueError):
                if self._nodes is not None:
                    sync_routes(self._nodes, self._options)
                    # A firewall's reload may flush them.
                    if not turn % 5:
                        sync_rules(self._options)


def follow(options: Mapping[str, Any], routes: Routes) -> None:
    def sync() -> None:
        routes.set(nodes)
        if own := nodes.get(options["node"]):
            sync_cni(own)

    listed = json.load(_get(_connect(options["endpoint"], 60), "limit=0"))
    nodes = {node["metadata"]["name"]: next_hops(node) for node in listed["items"]}
    sync_rules(options)
    sync()
    for change, node in _changes(options["endpoint"], listed["metadata"]["resourceVersion"]):
        name = node["metadata"]["name"]
        hops = {} if change == "DELETED" else next_hops(node)
        if nodes.get(name) != hops:
            nodes[name] = hops
            sync()


def main(path: str) -> None:
    with open(path, encoding="utf-8") as file:
        options = json.load(file)
    reported, routes = "", Routes(options)
    threading.Thread(target=routes.keep, daemon=True).start()
    while True:
        try:
            if os.path.exists(IDENTITY):
                follow(options, routes)
                reported = ""
        except (OSError, ValueError, http.client.HTTPException) as error:
            if str(error) != reported:
                logging.warning("Cannot follow the Nodes: %s", error)
            reported = str(error)
        time.sleep(0.5)


if __name__ == "__main__":
    main(sys.argv[1])
