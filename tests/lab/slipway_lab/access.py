"""Running the user's commands in the lab's network."""

from __future__ import annotations

import hashlib
import http.client
import os
import queue
import ssl
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from . import disk, network, paths, power, ssh, system, topology
from .system import LabError, become, link
from .topology import Host

API_PORT = 6443
DEFAULT_COLLECTIONS = "~/.ansible/collections:/usr/share/ansible/collections"


def _without_proxies(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not name.lower().endswith("_proxy")}


def environment(inherited: Mapping[str, str], collections: Path) -> dict[str, str]:
    return {
        **_without_proxies(inherited),
        "PATH": f"{paths.CHECKOUT / '.venv/bin'}:{paths.BIN}:{inherited['PATH']}",
        "ANSIBLE_COLLECTIONS_PATH": f"{collections}:{inherited.get('ANSIBLE_COLLECTIONS_PATH', DEFAULT_COLLECTIONS)}",
        "ANSIBLE_INVENTORY": str(paths.INVENTORY),
        "ANSIBLE_FORKS": "20",
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(ssh.SOCKETS),
        "SLIPWAY_LAB_SSH_CONFIG": str(ssh.CONFIG),
        "SLIPWAY_LAB_COMMAND": str(paths.CHECKOUT / "tests/lab/lab"),
    }


def run(command: Sequence[str]) -> NoReturn:
    # A folder for each checkout, since several may use one lab.
    collections = paths.STATE / "collections" / hashlib.sha256(bytes(paths.CHECKOUT)).hexdigest()[:12]
    link(collections / "ansible_collections/slipway/kube", paths.CHECKOUT)
    network.enter()
    become(command, environment(os.environ, collections))


def _admin_conf(host: Host) -> Path:
    return disk.etc_of(host) / "kubernetes/admin.conf"


def _has_admin_conf(host: Host) -> bool:
    """A virtual host's is copied from its disk."""
    if host.is_virtual and topology.CONTROL_PLANE in host.groups:
        try:
            text = system.run(*power.command_on(host, ["cat", "/etc/kubernetes/admin.conf"]))
        except LabError:
            return False
        if not _admin_conf(host).exists() or _admin_conf(host).read_text() != text:
            system.write(_admin_conf(host), text, 0o600)
    return _admin_conf(host).exists()


def _readiness(host: Host) -> int | None:
    """The status of an API server's /readyz, or None if it does not answer."""
    # No credentials are sent here. kubectl verifies the server afterwards.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    connection = http.client.HTTPSConnection(host.address, API_PORT, timeout=5, context=context)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


def pick_server(hosts: Sequence[Host]) -> Host | None:
    """The first API server to say that it is ready, or else any that answers."""
    answers: queue.Queue[tuple[Host, int | None]] = queue.Queue()
    for host in hosts:
        threading.Thread(target=lambda host: answers.put((host, _readiness(host))), args=(host,), daemon=True).start()
    fallback = None
    for _host in hosts:
        host, status = answers.get()
        if status == 200:
            return host
        if status:
            fallback = host
    return fallback


def kubectl(cluster: str, arguments: Sequence[str]) -> NoReturn:
    hosts = topology.load()
    clusters = sorted({host.cluster for host in hosts})
    if cluster not in clusters:
        raise LabError(f"there is no cluster {cluster}; this lab has {', '.join(clusters)}")
    # Not only the control-plane group: a spare may have joined it.
    candidates = [host for host in hosts if host.cluster == cluster and power.is_on(host) and _has_admin_conf(host)]
    if not candidates:
        raise LabError(f"no running host of cluster {cluster} has /etc/kubernetes/admin.conf")
    network.enter()
    server = pick_server(candidates)
    if server is None:
        raise LabError(f"no API server answers on {', '.join(host.name for host in candidates)}")
    options = [
        f"--kubeconfig={_admin_conf(server)}",
        f"--server=https://{server.address}:{API_PORT}",
        "--tls-server-name=kubernetes",
        f"--cache-dir={paths.STATE / 'kubectl'}",
    ]
    become([paths.BIN / "kubectl", *options, *arguments], _without_proxies(os.environ))
