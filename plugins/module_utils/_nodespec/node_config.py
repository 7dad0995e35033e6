"""Private to slipway.kube. The OperatingSystemConfig that makes a host a node."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .._base.addresses import host_port
from .._base.json_data import Json
from .._base.versions import parse_version
from .._model import preflight_errors
from .._model.host import Host
from .._model.places import BALANCER, PKI, RECORD, ROUTE_AGENT, RUNC, SYSCTLS
from .._model.settings import Settings
from . import artifacts, closed_network, firewall, hardening, host_setup, kernel, node_tools, selinux, swap
from .agent_config import runs_agent, with_agent

API_NAME = "api.slipway.internal"
LOCAL_ENDPOINT = f"{API_NAME}:6444"
_LINKS = {
    "kubeadm": ["/usr/local/bin/kubeadm"],
    "kubelet": ["/usr/local/bin/kubelet"],
    "kubectl": ["/usr/local/bin/kubectl"],
    "crictl": ["/usr/local/bin/crictl"],
    "containerd": ["/usr/local/bin/containerd", "/usr/local/bin/containerd-shim-runc-v2", "/usr/local/bin/ctr"],
    "runc": [RUNC],
}
OWN_FILES = [RECORD, "/etc/slipway/routes.json", *(path for paths in _LINKS.values() for path in paths)]
_INSTALL = "\n[Install]\nWantedBy=multi-user.target\n"

_KERNEL_UNIT = """\
[Unit]
Description=Kernel features for Kubernetes
Before=containerd.service kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'grep -qw overlay /proc/filesystems || modprobe overlay'
ExecStart=/bin/sh -c 'test -d /proc/sys/net/bridge || modprobe br_netfilter'
ExecStart=/usr/lib/systemd/systemd-sysctl /etc/sysctl.d/90-slipway.conf
"""

_CONTAINERD_UNIT = """\
[Unit]
Description=containerd
After=network.target

[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Restart=always
RestartSec=2
Delegate=yes
# Containers outlive a restart.
KillMode=process
LimitNPROC=infinity
LimitCORE=infinity
TasksMax=infinity
OOMScoreAdjust=-999
"""

_KUBELET_UNIT = """\
[Unit]
Description=kubelet
Wants=network-online.target
After=network-online.target containerd.service
StartLimitIntervalSec=0
# kubeadm writes this file, and then starts the kubelet.
ConditionPathExists=/var/lib/kubelet/config.yaml

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
# Without this folder, the kubelet logs an error every second.
ExecStartPre=/bin/mkdir -p /etc/kubernetes/manifests
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \\
  $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
Restart=always
RestartSec=2
"""

_HAPROXY_UNIT = f"""\
[Unit]
Description=Load balancer for the Kubernetes API
After=network.target cloud-init.service cloud-init-network.service
Before=kubelet.service
StartLimitIntervalSec=0

[Service]
# At every start, because cloud-init may rewrite /etc/hosts at boot.
ExecStartPre=/bin/sh -c 'grep -qF {API_NAME} /etc/hosts || sed -i "$$ a 127.0.0.1 {API_NAME}" /etc/hosts'
ExecStart=/usr/sbin/haproxy -db -f /etc/slipway/haproxy.cfg
Restart=always
RestartSec=1
SuccessExitStatus=143
"""

_HAPROXY_CONFIG = """\
global
  maxconn 2000
  nbthread 1
  user haproxy
  group haproxy

listen api
  bind {place}
  mode tcp
  timeout connect 2s
  timeout check 5s
  timeout client 4h
  timeout server 4h
  retries 3
  option redispatch 1
  option httpchk GET /readyz
  # 401 is the answer of a server that refuses anonymous requests.
  http-check expect rstatus ^(200|401)$
  # The check sends no secret, and clients verify the server themselves.
  default-server check check-ssl verify none inter 2s fastinter 1s downinter 500ms rise 1 fall 3
  default-server on-marked-down shutdown-sessions
"""

_ROUTES_UNIT = """\
[Unit]
Description=Routes to the pods on other nodes
After=network.target
StartLimitIntervalSec=0

[Service]
ExecStart="{python}" -I /etc/slipway/routes.py /etc/slipway/routes.json
Restart=always
RestartSec=2
"""


@dataclass(frozen=True)
class Layout:
    """What all of a cluster's nodes share. `route_agent` is a program's text, or None for the user's pod network."""

    cluster: str
    endpoint: str
    api_addresses: Sequence[str]
    pod_subnets: Sequence[str]
    route_agent: str | None
    node_agent: str = ""
    # By file, the program that opens a firewall. It is for every new node if the others have it.
    firewall_program: Mapping[str, str] = field(default_factory=dict)
    opens_firewalls: bool = False
    node_ports: str = firewall.NODE_PORTS
    certificates: str = PKI


def node_config(host: Host, layout: Layout, versions: Mapping[str, str], with_host_setup: bool = True) -> list[Json]:
    """Ours, then the user's, which win."""
    record = {
        "format": 1,
        "cluster": layout.cluster,
        "pod_network": "routes" if layout.route_agent else "manifests" if host.settings.cni_manifests else "found",
        "runtime_source": runtime_source(host),
        "versions": dict(versions),
    }
    record.update(_of_adopted_cluster(host, layout))
    if with_host_setup and (firewall_mode := firewall.mode(host, layout.opens_firewalls)):
        record["firewall"] = firewall_mode
    sysctls = ["net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"]
    if any(":" in subnet for subnet in layout.pod_subnets):
        sysctls += ["net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip6tables"]
    files = [
        _file(RECORD, _json(record)),
        _file(SYSCTLS, "".join(f"{name} = 1\n" for name in sysctls)),
        *(
            {
                "path": path,
                "content": {"symlink": {"target": artifacts.folder(name, version) + path[path.rindex("/") :]}},
            }
            for name, version in versions.items()
            for path in _LINKS.get(name, [])
        ),
    ]
    units = [
        _unit("slipway-kernel.service", _KERNEL_UNIT, SYSCTLS),
        *_runtime_units(host, versions),
        _unit("kubelet.service", _KUBELET_UNIT, "/usr/local/bin/kubelet"),
    ]
    if port := balancer_port(host, layout):
        files.append(_file(BALANCER, balancer_config(layout.api_addresses, port, host.settings.api_port)))
        units.append(_unit("slipway-haproxy.service", _HAPROXY_UNIT, BALANCER))
    if layout.route_agent:
        options = {"node": host.node_name, "endpoint": layout.endpoint, "pod_subnets": list(layout.pod_subnets)}
        files += [
            _file(ROUTE_AGENT, layout.route_agent),
            _file("/etc/slipway/routes.json", _json(options)),
        ]
        unit = _ROUTES_UNIT.format(python=host.facts.python.replace("%", "%%"))
        units.append(_unit("slipway-routes.service", unit, ROUTE_AGENT, "/etc/slipway/routes.json"))
    ours = {"kind": "OperatingSystemConfig", "spec": {"files": files, "units": units, **_runtime_settings(host)}}
    documents = [
        ours,
        *(_host_setup(host, layout) if with_host_setup else ()),
        *closed_network.documents(host.settings),
        *kernel.documents(host.settings),
        *[hardening.os_config(host.control_plane)] * host.settings.hardening,
        *host.settings.os_configs,
    ]
    if host.is_adopted and host.record["adopted"]["name"] != "containerd":
        documents = list(map(_without_containerd, documents))
    return with_agent(host, documents, layout.node_agent, OWN_FILES) if runs_agent(host) else documents


def _of_adopted_cluster(host: Host, layout: Layout) -> Json:
    found = {
        "adopted": host.record.get("adopted"),
        "certificates": layout.certificates != PKI and layout.certificates,
        "api_proxy": not host.control_plane and host.settings.api_proxy,
    }
    return {key: value for key, value in found.items() if value}


def _runtime_units(host: Host, versions: Mapping[str, str]) -> list[Json]:
    if "containerd" in versions:
        return [_unit("containerd.service", _CONTAINERD_UNIT, "/usr/local/bin/containerd")]
    return [] if host.is_adopted else [{"name": "containerd.service", "enable": True, "command": "start"}]


def _runtime_settings(host: Host) -> Json:
    """An adopted node's runtime works as it is, so it gets only what the user asks for."""
    mirrors = registries(host.settings)
    if host.is_adopted:
        return {"criConfig": {"name": "containerd", "containerd": {"registries": mirrors}}} if mirrors else {}
    # Debian's package looks elsewhere, but pod networks install their plugins here.
    plugins = [{"path": ["io.containerd.grpc.v1.cri", "cni"], "values": {"bin_dir": "/opt/cni/bin"}}]
    containerd = {"registries": mirrors, "plugins": plugins}
    return {"criConfig": {"name": "containerd", "cgroupDriver": "systemd", "containerd": containerd}}


def _without_containerd(document: Json) -> Json:
    spec = {key: value for key, value in (document.get("spec") or {}).items() if key != "criConfig"}
    units = [unit for unit in spec.get("units") or () if unit["name"] != "containerd.service"]
    return {**document, "spec": {**spec, "units": units}} if spec or "spec" in document else document


def _host_setup(host: Host, layout: Layout) -> Iterator[Json]:
    yield from (host_setup.document(), swap.document(), node_tools.document(host.control_plane))
    if not preflight_errors.is_ignored(host, "SELinux"):
        yield selinux.document()
    if mode := firewall.mode(host, layout.opens_firewalls):
        network = layout.pod_subnets, layout.node_ports, bool(layout.route_agent)
        yield firewall.document(host, mode, layout.firewall_program, *network)


def balancer_port(host: Host, layout: Layout) -> int | None:
    """On which our HAProxy listens there. An adopted node has its own proxy, and an API server may be in its place."""
    if layout.endpoint == LOCAL_ENDPOINT:
        return 6444
    port = int(proxy.rpartition(":")[2]) if (proxy := host.settings.api_proxy) and not host.is_adopted else None
    return None if host.control_plane and port == host.settings.api_port else port


def has_balancers(settings: Settings, endpoint: str | None) -> bool:
    """Whether the nodes each know the API servers' addresses."""
    return endpoint == LOCAL_ENDPOINT or bool(settings.api_proxy)


def balancer_config(addresses: Sequence[str], port: int = 6444, api_port: int = 6443) -> str:
    servers = "".join(f"  server {each} {host_port(each, api_port)}\n" for each in sorted(addresses))
    return _HAPROXY_CONFIG.format(place=f"127.0.0.1:{port}") + servers


def registries(settings: Settings) -> list[Json]:
    mirrors = settings.registry_mirrors.items()
    return [{"upstream": registry, "hosts": [{"url": url} for url in urls]} for registry, urls in mirrors]


def runtime_source(host: Host) -> str:
    """A node keeps the source it was built with."""
    if kept := host.record.get("runtime_source"):
        return kept
    # A reset leaves an adopted node's runtime where it is.
    return "existing" if host.settings.adopted and host.facts.containerd else host.settings.runtime_source


def next_containerd(host: Host) -> str:
    """The release that the host runs after an upgrade. Empty if that is not known."""
    if not host.installation and runtime_source(host) == "upstream":
        return host.settings.containerd_version
    packaged = " ".join(new for name, new in host.facts.runtime_updates.items() if "containerd" in name)
    return next(iter(re.findall(r"\d+\.\d+\.\d+", packaged)), host.facts.containerd_version or "")


def programs(host: Host, layout: Layout, versions: Mapping[str, str]) -> list[str]:
    """What must come from the distribution."""
    if host.is_adopted:
        return []
    needed = ["iptables"]
    if parse_version(versions["kubeadm"])[:2] < (1, 32):
        needed.append("conntrack")
    if balancer_port(host, layout):
        needed.append("haproxy")
    if runtime_source(host) == "distribution":
        needed += artifacts.RUNTIME
    return needed


def _json(value: object) -> str:
    return json.dumps(value, indent=2, sort_keys=True) + "\n"


def _file(path: str, text: str) -> Json:
    return {"path": path, "permissions": 0o644, "content": {"inline": {"data": text}}}


def _unit(name: str, text: str, *watched: str) -> Json:
    return {"name": name, "enable": True, "command": "start", "content": text + _INSTALL, "filePaths": list(watched)}
