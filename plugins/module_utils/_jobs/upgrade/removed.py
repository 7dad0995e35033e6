"""Private to slipway.kube. Finds the flags and feature gates in use that the target of an upgrade refuses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._base.json_data import Json, field_at
from ..._base.versions import Version
from ..._kube import removals
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.preflight_errors import Finding
from .kept import SECTIONS

_KUBEADM_STRIPS = {"/var/lib/kubelet/kubeadm-flags.env": ["pod-infra-container-image"]}


def on_kubelet(host: Host, target: Version) -> Iterator[Finding]:
    for path, flags in host.facts.kubelet_flags.items():
        own = set(flags) - set(_KUBEADM_STRIPS.get(path, ()))
        for flag, minor in removals.first_refused(removals.FLAGS["kubelet"], own, target.minor):
            yield "KubeletFlags", f"kubelet 1.{minor} and later reject --{flag}. Take it out of {path}."
    for path, gates in host.facts.kubelet_gates.items():
        yield from _gates("kubelet", gates, path, target)


def on_control_plane(host: Host, stored: Json, target: Version) -> Iterator[Finding]:
    """A flag that runs may come from a patch, and one that is stored will run after the upgrade."""
    for component in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
        given = stored_flags(stored, component)
        flags = {*given, *host.facts.component_flags.get(component, ())}
        where = f"{SECTIONS[component]}.extraArgs, or your patches"
        for flag, minor in removals.first_refused(removals.FLAGS.get(component, {}), flags, target.minor):
            yield "ComponentFlags", f"{component} 1.{minor} and later reject --{flag}. Take it out of {where}."
        gates = {**host.facts.component_gates.get(component, {}), **removals.gates_in(given.get("feature-gates", ""))}
        yield from _gates(component, gates, where, target)


def in_cluster(live: Cluster, target: Version) -> Iterator[Finding]:
    yield from _gates("kubelet", _of(live.kubelet_configuration), "the ConfigMap kubelet-config", target)
    if live.kube_proxy:
        yield from _gates("kube-proxy", _of(live.proxy_configuration), "the ConfigMap kube-proxy", target)
    for name, minor in removals.first_refused(removals.KUBEADM_GATES, _of(live.configuration), target.minor):
        where = "the ConfigMap kubeadm-config"
        yield "FeatureGates", f"kubeadm 1.{minor} and later have no feature gate {name}. Take it out of {where}."


def stored_flags(stored: Json, component: str) -> dict[str, str]:
    return {each["name"]: each["value"] for each in field_at(stored, f"{SECTIONS[component]}.extraArgs") or ()}


def _of(configuration: Json) -> dict[str, bool]:
    return dict(configuration.get("featureGates") or {})


def _gates(component: str, gates: Mapping[str, bool], where: str, target: Version) -> Iterator[Finding]:
    for words in removals.refused_gates(gates, target.minor):
        yield "FeatureGates", f"{component} {words}. Take it out of {where}."
