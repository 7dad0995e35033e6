"""Private to slipway.kube. How a run reaches one cluster's API. An `access` is plain data, kept only in memory."""

from __future__ import annotations

import base64
import json
import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils._api.client import kubeconfig, tunnel
from ..module_utils._api.client.connection import Connection
from ..module_utils._api.client.kubeconfig import Access
from ..module_utils._api.lock import Lock
from ..module_utils._base.addresses import host_port
from ..module_utils._base.errors import SlipwayError
from ..module_utils._kube.membership import main_ca, unhealthy_components
from ..module_utils._model.host import Host
from ..module_utils._system.tls import client_context, embedded_credentials
from ._lock import lock_holder

# A single API server is away for about this long when its node's kubelet changes.
_PATIENCE = 120


def find_access(hosts: Sequence[Host], kubeconfig_path: str | None) -> dict[str, Any] | None:
    """Healthy hosts come first. One with a private cluster address may still answer where SSH reaches it."""
    authority = main_ca(hosts)
    ours = [host for host in hosts if host.facts.api_address and host.facts.ca == authority]
    ours.sort(key=lambda host: (bool(unhealthy_components(host)), host.name))
    admin = next((host.facts.admin for host in ours if host.facts.admin), None)
    if not admin and not kubeconfig_path:
        return None
    tunnels = {tunnel.SCHEME + host.name: _relay(host) for host in ours if host.facts.ssh}
    servers = [
        server for host in ours for server in servers_of(host) if server in tunnels or tunnel.SCHEME not in server
    ]
    return {"kubeconfig": kubeconfig_path, "servers": servers, "admin": admin, "tunnels": tunnels}


def _relay(host: Host) -> list[str]:
    facts = host.facts
    return [
        *(facts.ssh or ()),
        shlex.join([facts.python, "-Ic", tunnel.RELAY, facts.api_address or "", str(facts.api_port)]),
    ]


def servers_of(host: Host) -> list[str]:
    """SSH follows at once, so that a closed port costs one wait, and not one for each host."""
    addresses = dict.fromkeys(filter(None, (host.facts.api_address, host.facts.ssh_address)))
    return [*(f"https://{host_port(each, host.facts.api_port)}" for each in addresses), tunnel.SCHEME + host.name]


def connect(access: Mapping[str, Any], patience: float, timeout: float = 30) -> Connection:
    if access["kubeconfig"]:
        server, way = kubeconfig.load(access["kubeconfig"], access.get("context"))
        # The run must not fail with the one host or load balancer that a kubeconfig names.
        servers = access["servers"] if server.rstrip("/") in access["servers"] else [server, *access["servers"]]
    else:
        tls = client_context(embedded_credentials(access["admin"], "/etc/kubernetes/admin.conf"))
        servers, way = access["servers"], Access(tls, server_name="kubernetes")
    return Connection(servers, way._replace(tunnels=access["tunnels"]), patience, timeout)


def lock(context: Mapping[str, Any], patience: float = _PATIENCE) -> Lock:
    api = connect(context["access"], patience)
    return Lock(api, context["holder"], lock_holder.is_gone)


def management(context: Mapping[str, Any], own: Connection) -> Connection:
    """Where Cluster API's objects are."""
    if not context["management"]:
        return own
    server, way = kubeconfig.load(context["management"])
    return Connection([server], way, own.patience)


def export(access: Mapping[str, Any], cluster: str, server: str, path: str) -> None:
    """Mode 0600 from the first byte, and never over another file."""
    credentials = embedded_credentials(access["admin"] or "", "/etc/kubernetes/admin.conf")
    authority, certificate, key = (base64.b64encode(pem.encode()).decode() for pem in credentials)
    name = f"admin@{cluster}"
    content = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": cluster, "cluster": {"server": server, "certificate-authority-data": authority}}],
        "users": [{"name": name, "user": {"client-certificate-data": certificate, "client-key-data": key}}],
        "contexts": [{"name": name, "context": {"cluster": cluster, "user": name}}],
        "current-context": name,
    }
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=os.path.dirname(path), encoding="utf-8") as file:
            file.write(json.dumps(content, indent=2) + "\n")
            file.flush()
            os.link(file.name, path)
    except OSError as error:
        raise SlipwayError(f"slipway_kubeconfig {path} cannot be written: {error.strerror}.") from error
