"""Private to slipway.kube. The variables that describe a running cluster as it is."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from ..._base.addresses import host_port
from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.adoption import DEFAULT_PATCHES, DESCRIBED, AsFound
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.node_objects import CONTROL_PLANE_LABEL, POOL_LABEL, ZONE_LABEL, internal_addresses
from ..._model.settings import Settings
from ..._model.situation import Situation
from ..._nodespec import addresses, kubeadm_config, layout
from ..._nodespec.reserved_fields import without_ours
from ..._settings.readers import as_endpoint
from . import kubelets, runtimes, static_pods
from .values import Path, leaves, may_be_secret, nested

# Kubernetes or a controller keeps these.
_CONTROLLERS = "|".join(
    (
        "csi",
        "longhorn",
        "topolvm",
        "openebs",
        "cilium",
        "calico",
        "kubevirt",
        "medik8s",
        "karpenter",
        "x-k8s",
        r"weave\.works",
        "node-termination",
        r"slipway\.kube",
    )
)
_AUTOMATIC_TAINT = re.compile(
    rf"(node|node\.cloudprovider)\.kubernetes\.io/.*|node-role\.kubernetes\.io/(control-plane|master)"
    rf"|[\w.-]*({_CONTROLLERS})[\w.-]*/.*|\w+(By|Of)ClusterAutoscaler"
)
_AUTOMATIC_LABEL = re.compile(
    rf"{_AUTOMATIC_TAINT.pattern}|((beta|failure-domain\.beta|feature\.node)\.)?kubernetes\.io/.*|nvidia\.com/.*|{ZONE_LABEL}"
)
# A kubelet with protectKernelDefaults does not start without these.
_KERNEL_DEFAULTS = {
    "vm.overcommit_memory": 1,
    "vm.panic_on_oom": 0,
    "kernel.panic": 10,
    "kernel.panic_on_oops": 1,
    "kernel.keys.root_maxkeys": 1000000,
    "kernel.keys.root_maxbytes": 25000000,
}


class Description:
    """`cluster` and `kubelet` are what the cluster is to store. They keep the secrets that `variables` leaves out."""

    def __init__(self, situation: Situation, live: Cluster, found: Mapping[str, AsFound]) -> None:
        self._situation, self._found = situation, found
        self._hosts = [host for host in situation.hosts if host.name in found]
        servers = {host.name: host.facts.api_address or "" for host in self._hosts if host.control_plane}
        stored = kubeadm_config.as_v1beta4(live.configuration)
        self.edits = static_pods.express(stored, {name: found[name] for name in servers}, servers)
        self._first = next(host for host in situation.control_planes if host.facts.api_address)
        # Without one, kubeadm lets no other control-plane host join. This is where all clients go already.
        own = host_port(self._first.facts.api_address or "", self._first.facts.api_port)
        self.cluster = {**self.edits.cluster, "controlPlaneEndpoint": stored.get("controlPlaneEndpoint") or own}
        configs = [kubelets.config_of(each) for each in found.values()]
        self.kubelet = kubelets.shared_settings(configs, live.kubelet_configuration, list(live.nodes.values()))
        self.runtimes = runtimes.describe(list(found.values()))
        folders = [found[name].patches for name in servers if found[name].patches]
        self.patches = next(iter(folders), DEFAULT_PATCHES if any(self.edits.patches.values()) else None)
        self.variables = self._variables()
        self.by_host = self._by_host()

    def _variables(self) -> Json:
        endpoint = as_endpoint(self.cluster["controlPlaneEndpoint"], "The cluster's controlPlaneEndpoint")
        spec = {
            "files": [*self.runtimes.files, *self._patch_files()],
            "units": [*self._endpoint_name(endpoint), *self._kernel_defaults()],
            "criConfig": {"containerd": {"plugins": self.runtimes.plugins}},
        }
        spec = nested(dict(leaves(spec)))
        proxy = self._api_proxy(endpoint)
        servers = [host_port(host.facts.api_address or "", host.facts.api_port) for host in self._hosts]
        variables = {
            "adopted": True,
            "api_endpoint": not (proxy and endpoint in servers) and endpoint,
            "api_proxy": proxy,
            "api_port": self._first.facts.api_port != Settings.api_port and self._first.facts.api_port,
            "pod_subnets": layout.subnets(self._situation, "podSubnet"),
            "service_subnets": layout.subnets(self._situation, "serviceSubnet"),
            "registry_mirrors": self.runtimes.mirrors,
            "kubeadm_config": list(self._kubeadm_documents()),
            "os_configs": spec and [{"kind": "OperatingSystemConfig", "metadata": {"name": "adopted"}, "spec": spec}],
        }
        return {name: value for name, value in variables.items() if value}

    def _kubeadm_documents(self) -> Iterator[Json]:
        public: dict[Path, object] = {}
        for path, value in leaves(without_ours(self.cluster)):
            if path[-1] == "extraArgs" and isinstance(value, list):
                private = {each["name"] for each in value if may_be_secret(each["name"], each["value"])}
                public[path] = sorted(
                    (each for each in value if each["name"] not in private), key=lambda each: each["name"]
                )
            elif path[-1] not in ("apiVersion", "kind", "extraEnvs", "timeoutForControlPlane"):
                public[path] = value
        yield {"kind": "ClusterConfiguration", **nested({path: value for path, value in public.items() if value != []})}
        yield {"kind": "KubeletConfiguration", **self.kubelet}
        if self.patches:
            yield {"kind": "InitConfiguration", "patches": {"directory": self.patches}}
        if flags := kubelets.shared_flags(list(self._found.values())):
            yield {"kind": "JoinConfiguration", "nodeRegistration": {"kubeletExtraArgs": flags}}

    def _patch_files(self) -> Iterator[Json]:
        for name, text in next(iter(self.edits.patches.values()), {}).items():
            if DESCRIBED in name:
                yield {"path": f"{self.patches}/{name}", "content": {"inline": {"data": text}}}

    def _address_of(self, name: str) -> str:
        return next((each.named_addresses[name] for each in self._found.values() if name in each.named_addresses), name)

    def _api_proxy(self, endpoint: str) -> str | None:
        """A control-plane node's kubelet may use its own API server, which says nothing of the workers."""
        asked = [host for host in self._hosts if not host.control_plane] or self._hosts
        servers = (self._found[host.name].server for host in asked)
        for server in (f"https://{endpoint}", *servers):
            name = urlsplit(server).hostname or ""
            # Debian gives a host's own name the address 127.0.1.1.
            if name == "localhost" or self._address_of(name) == "127.0.0.1":
                return as_endpoint(server, "The kubelet's server")
        return None

    def _endpoint_name(self, endpoint: str) -> Iterator[Json]:
        name = endpoint.rpartition(":")[0]
        with contextlib.suppress(ValueError):
            if name != "localhost" and (address := str(ip_address(self._address_of(name)))) != name:
                entry = f'sed -i "$$ a {address} {name}" /etc/hosts'
                yield _at_boot("api-name", "The API's name", f"/bin/sh -c 'grep -qwF {name} /etc/hosts || {entry}'")

    def _kernel_defaults(self) -> Iterator[Json]:
        if self.kubelet.get("protectKernelDefaults"):
            values = " ".join(f"{name}={value}" for name, value in _KERNEL_DEFAULTS.items())
            yield _at_boot("kernel-defaults", "What protectKernelDefaults asks for", f"-/usr/sbin/sysctl -w {values}")

    def _by_host(self) -> dict[str, Json]:
        """Also of the hosts that this run does not reach, since the file is written once."""
        values = {
            host.name: dict(self._of_host(host, node))
            for host in self._situation.hosts
            if (node := self._situation.node(host))
        }
        names = sorted({name for own in values.values() for name in own})
        return {name: {host: own[name] for host, own in values.items() if name in own} for name in names}

    def _of_host(self, host: Host, node: Json) -> Iterator[tuple[str, object]]:
        labels, picked = node.get("metadata", {}).get("labels") or {}, []
        with contextlib.suppress(SlipwayError):
            unasked = Host(host.name, Settings(), facts=host.facts)
            picked = addresses.pick_addresses(unasked, layout.subnets(self._situation, "serviceSubnet"))
        own = {":" in address: address for address in reversed(internal_addresses(node))}
        taints = [
            {"key": each["key"], "value": each.get("value", ""), "effect": each["effect"]}
            for each in node.get("spec", {}).get("taints") or ()
            # bootstrap would take the control plane's off a host that is in kube_node too.
            if not _AUTOMATIC_TAINT.fullmatch(each["key"]) or (host.worker and each["key"] == CONTROL_PLANE_LABEL)
        ]
        values = {
            "node_name": host.node_name != host.name.lower() and host.node_name,
            "address": bool(host.facts) and not set(picked) & set(own.values()) and sorted(own.values()),
            "pool": labels.get(POOL_LABEL),
            "zone": labels.get(ZONE_LABEL),
            "labels": {key: value for key, value in labels.items() if not _AUTOMATIC_LABEL.fullmatch(key)},
            "taints": taints,
        }
        return ((name, value) for name, value in values.items() if value)


def _at_boot(name: str, description: str, command: str) -> Json:
    content = (
        f"[Unit]\nDescription={description}\nBefore=kubelet.service\n\n[Service]\nType=oneshot\nRemainAfterExit=yes\n"
        f"ExecStart={command}\n\n[Install]\nWantedBy=multi-user.target\n"
    )
    return {"name": f"kubernetes-{name}.service", "content": content}
