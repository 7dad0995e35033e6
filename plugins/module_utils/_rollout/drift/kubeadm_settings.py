"""Private to slipway.kube. Works out a running cluster's new kubelet and control-plane settings.

As with `kubectl apply`, what was asked for last time is taken out of the stored settings, and what is asked for now is
merged in. So a setting that the inventory drops goes, and one that was made by hand stays.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.json_data import Json, field_at
from ..._base.wording import listing
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.situation import Situation
from ..._model.steps.base import Step
from ..._model.steps.kubeadm import KubeadmUploadConfig
from ..._nodespec import kubeadm_config, layout
from .. import steps

_CLUSTER, _KUBELET = "ClusterConfiguration", "KubeletConfiguration"
_NAMES = {
    "apiserver": "apiServer.certSANs",
    "etcd/server": "etcd.local.serverCertSANs",
    "etcd/peer": "etcd.local.peerCertSANs",
}
_FIXED: dict[str, Json] = {
    _CLUSTER: {
        "networking.dnsDomain": "cluster.local",
        "etcd.local.dataDir": "/var/lib/etcd",
        "etcd.local.imageTag": None,
        "encryptionAlgorithm": "RSA-2048",
    },
    _KUBELET: {"cgroupDriver": "systemd", "staticPodPath": "/etc/kubernetes/manifests"},
}
_ETCD_IDENTITY = ("data-dir", "wal-dir", "name", "initial-advertise-peer-urls")


class KubeadmSettings:
    def __init__(self, situation: Situation, live: Cluster) -> None:
        self._situation, self._live = situation, live
        self._addresses = layout.member_addresses(situation)
        self._stored = {_CLUSTER: kubeadm_config.as_v1beta4(live.configuration), _KUBELET: live.kubelet_configuration}
        self._asked = self._asked_by(situation.control_planes[0])
        self._before = {kind: live.asked_before.get(kind, {}) for kind in self._stored}
        if kubeadm_config.sets_shutdown(self._asked[_KUBELET]):
            ours = kubeadm_config.GRACEFUL_SHUTDOWN.items()
            untouched = {key: value for key, value in ours if self._stored[_KUBELET].get(key) == value}
            self._before[_KUBELET] = {**untouched, **self._before[_KUBELET]}
        self._new = {
            kind: kubeadm_config.merge(kubeadm_config.without(stored, self._before[kind]), self._asked[kind])
            for kind, stored in self._stored.items()
        }

    def _asked_by(self, host: Host) -> dict[str, Json]:
        members = (self._addresses.get(each.name) for each in self._situation.control_planes)
        return kubeadm_config.changeable(host, [addresses[0] for addresses in members if addresses])

    def problems(self) -> Iterator[str]:
        first, *others = self._situation.control_planes
        if unlike := [host.name for host in others if self._asked_by(host) != self._asked]:
            yield f"slipway_kubeadm_config differs between {first.name} and {listing(unlike)}. Set it only once."
        for kind, defaults in _FIXED.items():
            for path, default in defaults.items():
                built = field_at(self._stored[kind], path) or default
                if (field_at(self._new[kind], path) or default) != built:
                    yield f"slipway_kubeadm_config: {kind}.{path} cannot change. Set it back to {built or 'nothing'}."
        old, new = (
            {each["name"]: each["value"] for each in field_at(documents[_CLUSTER], "etcd.local.extraArgs") or []}
            for documents in (self._stored, self._new)
        )
        for name in _ETCD_IDENTITY:
            if old.get(name) != new.get(name):
                yield f"slipway_kubeadm_config: etcd's {name} cannot change. Its members would lose their data."

    def warnings(self) -> Iterator[str]:
        first = self._situation.control_planes[0]
        kubelet = kubeadm_config.users(first, _KUBELET)
        own = (
            host
            for host in self._situation.selected
            if any(each["kind"] == _KUBELET for each in host.settings.kubeadm_config)
        )
        if unlike := [host.name for host in own if kubeadm_config.users(host, _KUBELET) != kubelet]:
            yield f"A cluster has one KubeletConfiguration, here {first.name}'s. That of {listing(unlike)} is not used."
        proxy = kubeadm_config.users(first, "KubeProxyConfiguration")
        paths = kubeadm_config.differences(proxy, self._live.proxy_configuration or proxy, "KubeProxyConfiguration")
        paths += [path for path in self.changes() if path.startswith((f"{_CLUSTER}.dns", f"{_CLUSTER}.proxy"))]
        if paths:
            yield f"configure does not change kube-proxy or CoreDNS, so they lack {listing(paths)}."

    def changes(self) -> list[str]:
        """The paths at which the cluster's stored settings differ."""
        found = []
        for kind, stored in self._stored.items():
            found += kubeadm_config.differences(self._new[kind], stored, kind)
            found += kubeadm_config.differences(stored, self._new[kind], kind)
        return sorted(set(found))

    def version_for(self, host: Host) -> str:
        """The kubeadm that last wrote the host's files."""
        return host.facts.migrated or host.record["versions"]["kubeadm"]

    def is_settled(self, host: Host) -> bool:
        """Half way through an upgrade, a control plane's files belong to that."""
        stored = self._stored[_CLUSTER]["kubernetesVersion"]
        return not host.facts.unfinished and (not host.control_plane or stored == f"v{self.version_for(host)}")

    def for_host(self, host: Host) -> Json | None:
        """For the module node_settings."""
        if not self.is_settled(host) or not self._addresses.get(host.name):
            return None
        version, cluster = self.version_for(host), self._new[_CLUSTER]
        names = {}
        if host.control_plane:
            for name, path in _NAMES.items():
                if name != "apiserver" and host.facts.external_etcd:
                    continue
                wanted, had = field_at(cluster, path) or [], field_at(self._stored[_CLUSTER], path) or []
                names[name] = {"wanted": wanted, "dropped": [each for each in had if each not in wanted]}
        else:
            # A worker is told nothing of the control plane, whose flags may hold secrets.
            kept = {key: cluster[key] for key in ("apiVersion", "kind", "networking") if key in cluster}
            # kubeadm would take its CA without a key for an external one, and ask for all certificates.
            cluster = {**kept, "kubernetesVersion": f"v{version}", "certificatesDir": "/nonexistent"}
        address = host.facts.api_address or self._addresses[host.name][0]
        documents = kubeadm_config.for_running(host, version, address, [cluster, self._new[_KUBELET]])
        return {
            "version": version,
            "documents": documents,
            "components": host.control_plane,
            "names": names,
            "asked_before": kubeadm_config.dotted(self._before[_KUBELET]),
        }

    def store(self, host: Host) -> list[Step]:
        """Last, so that a node which joins or is upgraded never gets settings that have not worked."""
        stored = []
        if self.changes() and (wanted := self.for_host(host)):
            title = "Store the settings in the cluster"
            stored.append(
                KubeadmUploadConfig(title, *steps.kubeadm_on(host, wanted["version"]), config=wanted["documents"])
            )
        return stored + ([steps.remember_settings(self._asked)] if self._live.asked_before != self._asked else [])
