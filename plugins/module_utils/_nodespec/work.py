"""Private to slipway.kube. What a host is to download, install and apply."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.host import Host
from .._model.work import Work
from . import artifacts, kernel, kubeadm_config, node_config, pod_network
from .node_config import Layout


def configuration(host: Host, layout: Layout, versions: Mapping[str, str]) -> Work:
    """What makes a host run these versions, once they are downloaded."""
    return {
        "version": versions["kubeadm"],
        "programs": node_config.programs(host, layout, versions),
        "cni_plugins": versions.get("cni_plugins"),
        "config": node_config.node_config(host, layout, versions),
    }


def downloads(host: Host, versions: Mapping[str, str], arch: str) -> list[dict[str, str]]:
    optional = artifacts.optional_downloads(host.settings, versions, arch)
    return [*artifacts.downloads(host.settings, versions, arch), *optional]


def host_work(host: Host, layout: Layout, versions: Mapping[str, str], cluster: Mapping[str, Any]) -> Work:
    """For the role `prepare`. `cluster` is the ClusterConfiguration."""
    return {
        **configuration(host, layout, versions),
        "control_plane": host.control_plane,
        "kernel": kernel.needs(host.settings),
        "other_images": pod_network.images([host.settings.cni_manifests, host.settings.addons]),
        "downloads": downloads(host, versions, host.facts.arch),
        "images": {versions["kubeadm"]: kubeadm_config.for_images(cluster, versions["kubeadm"])},
    }
