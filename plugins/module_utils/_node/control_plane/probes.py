"""Private to slipway.kube. Makes a static pod's HTTP probes now, where the kubelet's verdict would take a minute.

The kubelet is slow because it waits ever longer to reconnect to its own API server, which has just restarted.
"""

from __future__ import annotations

import contextlib
import http.client
import ssl
from collections.abc import Iterator

from ..._base.json_data import Json, section

_KINDS = ("startupProbe", "livenessProbe", "readinessProbe")


def suffice_for(pod: Json | None) -> bool:
    """Not if it has a sidecar, or a probe unlike kubeadm's."""
    containers = [*pod["spec"]["containers"], *(pod["spec"].get("initContainers") or ())] if pod else []
    return len(containers) == 1 and all(
        "host" in section(containers[0], kind, "httpGet") for kind in _KINDS if kind in containers[0]
    )


def faults(pod: Json) -> Iterator[str]:
    [container] = pod["spec"]["containers"]
    named_ports = {port.get("name"): port["containerPort"] for port in container.get("ports") or ()}
    for kind in (each for each in _KINDS if each in container):
        probe = container[kind]["httpGet"]
        if fault := _fault(probe, named_ports.get(probe["port"], probe["port"])):
            yield f"{container['name']} fails its {kind}: {fault}."


def _fault(probe: Json, port: int) -> str:
    """Like the kubelet, it has no credentials and verifies no certificate."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_NONE
    connection = (
        http.client.HTTPSConnection(probe["host"], port, timeout=5, context=tls)
        if probe.get("scheme") == "HTTPS"
        else http.client.HTTPConnection(probe["host"], port, timeout=5)
    )
    headers = {header["name"]: header["value"] for header in probe.get("httpHeaders") or ()}
    try:
        with contextlib.closing(connection):
            connection.request("GET", probe.get("path") or "/", headers=headers)
            status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return str(error)
    return "" if status < 400 else f"it gave {status}"
