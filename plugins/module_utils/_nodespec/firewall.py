"""Private to slipway.kube. The part of a node's configuration that opens firewalld or ufw to its cluster."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from .._base.json_data import Json, field_at
from .._model import preflight_errors
from .._model.facts import FirewallMode
from .._model.host import Host
from . import kubeadm_config

PROGRAM, OPTIONS, UNIT = "/etc/slipway/firewall", "/etc/slipway/firewall.json", "slipway-firewall.service"
NODE_PORTS = "30000-32767"
OPENED = ("firewalld", "ufw")
_UNIT = f"""\
[Unit]
Description=Keeps firewalld or ufw open to the cluster's nodes and pods
After=firewalld.service ufw.service
Before=kubelet.service
StartLimitIntervalSec=0
ConditionPathExists=|/usr/bin/firewall-cmd
ConditionPathExists=|/usr/sbin/ufw

[Service]
WorkingDirectory=/etc/slipway
# Without -S, Python would find firewalld's own package of that name.
ExecStartPre="{{python}}" -BES -m firewall.keeper open {OPTIONS}
ExecStart="{{python}}" -BES -m firewall.keeper keep {OPTIONS}
TimeoutStartSec=280
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target firewalld.service ufw.service
"""
PATHS = (PROGRAM, OPTIONS, f"/etc/systemd/system/{UNIT}")


def mode(host: Host, by_default: bool) -> FirewallMode | None:
    """None if its rules are the user's own business.

    A node keeps its answer, so neither a new release nor a firewall that comes later opens the API to anyone.
    """
    if kept := host.record.get("firewall"):
        return kept
    asked = host.settings.firewall_api_clients or host.settings.firewall_node_port_clients
    if not (host.record or preflight_errors.is_ignored(host, "Firewall")):
        if host.facts.firewall in OPENED:
            return "found"
        if by_default:
            return "none"
    return "handed over" if asked else None


def node_ports(cluster: Json) -> str:
    arguments = field_at(kubeadm_config.as_v1beta4(cluster), "apiServer.extraArgs") or ()
    given = [each["value"] for each in arguments if each["name"] == "service-node-port-range"]
    first, plus, count = str([NODE_PORTS, *given][-1]).strip().partition("+")
    return f"{first}-{int(first) + int(count)}" if plus and f"{first}{count}".isdigit() else first


def document(
    host: Host,
    how: FirewallMode,
    program: Mapping[str, str],
    pod_subnets: Sequence[str],
    ports: str,
    builtin_network: bool,
) -> Json:
    """It names no node, so it stays the same as they come and go."""
    options = {
        "control_plane": host.control_plane,
        "api_port": str(host.settings.api_port),
        "kubelet_port": str(kubeadm_config.users(host, "KubeletConfiguration").get("port") or 10250),
        "builtin_network": builtin_network,
        "pod_subnets": list(pod_subnets),
        "service_subnets": host.settings.service_subnets,
        "api_clients": (host.settings.firewall_api_clients or [""] * (how == "found")) if host.control_plane else [],
        "node_ports": ports if how != "handed over" or host.settings.firewall_node_port_clients else "",
        "node_port_clients": host.settings.firewall_node_port_clients,
    }
    texts = {f"{PROGRAM}/{name}": text for name, text in program.items()}
    texts[OPTIONS] = json.dumps(options, indent=2) + "\n"
    files = [
        {"path": path, "permissions": 0o644, "content": {"inline": {"data": text}}} for path, text in texts.items()
    ]
    unit = {
        "name": UNIT,
        "content": _UNIT.format(python=host.facts.python.replace("%", "%%")),
        "filePaths": list(texts),
    }
    return {"spec": {"files": files, "units": [unit]}}
