"""Private to slipway.kube. Works out a running cluster's new kubelet and control-plane settings.

As with `kubectl apply`, what was asked for last time is taken out of the stored settings, and what is asked for now is
merged in. So a setting that the inventory drops goes, and one that was made by hand stays.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from ..._base.json_data import Json, field_at
from ..._base.wording import by_message, listing
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.places import PKI
from ..._model.situation import Situation
from ..._model.steps.base import Step
from ..._model.steps.kubeadm import KubeadmUploadConfig
from ..._nodespec import hardening, kubeadm_config, layout
from .. import serving_certificates, steps

_CLUSTER, _KUBELET, _PROXY = "ClusterConfiguration", "KubeletConfiguration", "KubeProxyConfiguration"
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
        self.unverifiable = serving_certificates.out_of_reach(situation)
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
        folder = self._live.configuration.get("certificatesDir", PKI)
        asked = kubeadm_config.changeable(host, [addresses[0] for addresses in members if addresses], folder)
        if self.unverifiable:
            asked[_CLUSTER] = kubeadm_config.without(asked[_CLUSTER], hardening.verifying())
        return asked

    @property
    def cluster(self) -> Json:
        """The new ClusterConfiguration."""
        return self._new[_CLUSTER]

    def _kubelet_of(self, host: Host) -> Json:
        shared, own = self._new[_KUBELET], layout.kubelet_overrides(self._situation, host)
        if kubeadm_config.sets_shutdown(own):
            shared = {key: value for key, value in shared.items() if not kubeadm_config.sets_shutdown({key: value})}
        return kubeadm_config.merge(shared, own)

    def problems(self) -> Iterator[str]:
        first, *others = self._situation.control_planes
        if unlike := [host.name for host in others if self._asked_by(host) != self._asked]:
            yield f"slipway_kubeadm_config differs between {first.name} and {listing(unlike)}. Set it only once."
        for kind, defaults in _FIXED.items():
            for path, default in defaults.items():
                built = field_at(self._stored[kind], path) or default
                if (field_at(self._new[kind], path) or default) != built:
                    yield f"slipway_kubeadm_config: {kind}.{path} cannot change. Set it back to {built or 'nothing'}."
        for host in self._situation.selected:
            own = layout.kubelet_overrides(self._situation, host)
            if fixed := [
                key
                for key, usual in _FIXED[_KUBELET].items()
                if own.get(key) not in (None, self._stored[_KUBELET].get(key, usual))
            ]:
                yield f"slipway_kubeadm_config: {host.name} cannot have its own {listing(fixed)}. Take it out."
        old, new = (
            {each["name"]: each["value"] for each in field_at(documents[_CLUSTER], "etcd.local.extraArgs") or []}
            for documents in (self._stored, self._new)
        )
        for name in _ETCD_IDENTITY:
            if old.get(name) != new.get(name):
                yield f"slipway_kubeadm_config: etcd's {name} cannot change. Its members would lose their data."
        yield from by_message(each for host in self._situation.selected for each in self._unused(host))

    def _unused(self, host: Host) -> Iterator[tuple[str, str]]:
        """A worker may repeat the cluster's documents, but has none of its own."""
        for kind in (_CLUSTER, _PROXY) if not host.control_plane else ():
            own, shared = (kubeadm_config.users(each, kind) for each in (host, self._situation.control_planes[0]))
            if paths := kubeadm_config.dotted(kubeadm_config.beyond(own, shared)):
                yield host.name, f"a cluster has one {kind}, so set {listing(paths)} for kube_control_plane."

    def warnings(self) -> Iterator[str]:
        if switched := [path for path in self.changes() if path.endswith(("dns.disabled", "proxy.disabled"))]:
            yield f"{listing(switched)} only tells kubeadm what to upgrade. Add or delete that add-on yourself."
        for host in self._situation.selected:
            taints = field_at(kubeadm_config.users(host, "JoinConfiguration"), "nodeRegistration.taints") or ()
            present = {each["key"] for each in field_at(self._situation.node(host), "spec.taints") or ()}
            if self._situation.node(host) and any(each.get("key") not in present for each in taints):
                yield f"{host.name} lacks a taint that nodeRegistration gives only at a join. Use slipway_taints."

    def changes(self) -> list[str]:
        """The paths at which the cluster's stored settings differ."""
        found = []
        for kind, stored in self._stored.items():
            found += kubeadm_config.differences(self._new[kind], stored, kind)
            found += kubeadm_config.differences(stored, self._new[kind], kind)
        return sorted(set(found))

    @cached_property
    def moves_dns_image(self) -> bool:
        return any(path.startswith((f"{_CLUSTER}.dns.image", f"{_CLUSTER}.imageRepository")) for path in self.changes())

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
        # kube-proxy would pass over a misspelt field, which kubeadm names.
        proxy = [self._asked[_PROXY]] if host.control_plane and _PROXY in self._asked else []
        documents = kubeadm_config.for_running(host, version, address, [cluster, self._kubelet_of(host), *proxy])
        return {
            "version": version,
            "documents": documents,
            "components": host.control_plane,
            "names": names,
            "flags": kubeadm_config.kubelet_flags(host),
            "fixed_flags": kubeadm_config.fixed_kubelet_flags(host),
            "names_dns_image": host.control_plane and self.moves_dns_image,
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
