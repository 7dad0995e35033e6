"""Private to slipway.kube. Data is this node's etcd's only if its static pod names it. Any other is left alone."""

from __future__ import annotations

import os

from . import manifests

DEFAULT = "/var/lib/etcd"


def holds_anything(folder: str) -> bool:
    return os.path.isdir(folder) and bool(set(os.listdir(folder)) - {"lost+found"})


def is_foreign() -> bool:
    """Whether the usual folder holds something that was there before. kubeadm writes the pod before etcd runs."""
    return holds_anything(DEFAULT) and manifests.etcd_data() != DEFAULT


def leftover_checks() -> list[str]:
    """kubeadm's check of the folder, if its own first try has filled that."""
    data = manifests.etcd_data()
    return [f"DirAvailable-{data.replace('/', '-')}"] if data else []
