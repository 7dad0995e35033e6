"""Private to slipway.kube. The facts that only an upgrade needs."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from .._decide.errors import SlipwayError
from .._osc import applied
from . import control_plane, installation, kubeadm, manifests, node_api
from .commands import run, which

_VARYING = re.compile(r"image: |- --initial-cluster(-state)?=")


def upgrade_facts(components: Mapping[str, Mapping[str, Any]], patches: str | None) -> dict[str, Any]:
    serving = "kube-apiserver" in components and not components["kube-apiserver"]["error"]
    has_containerd = installation.runtime() == "containerd" and which("containerd")
    runtime = re.search(r" v?(\d+\.\d+\.\d+)", run(["containerd", "--version"]).stdout) if has_containerd else None
    tag = re.match(r"v?(\d+\.\d+\.\d+)", manifests.image_of("etcd")[1])
    unrecorded = serving and installation.is_foreign() and not os.path.exists(kubeadm.CHECKSUMS)
    return {
        "applied": None if installation.is_foreign() else _applied(),
        "kubelet_flags": {path: _flags(path) for path in installation.flag_files()},
        "containerd_version": runtime[1] if runtime else None,
        "edited_manifests": _unexplained(patches) if unrecorded else kubeadm.edited_manifests(),
        "etcd_tag": tag[1] if tag else None,
        "removed_apis": control_plane.removed_apis() if serving else {},
    }


def _applied() -> dict[str, Any] | None:
    """It serves only a warning. An apply would name the fault."""
    try:
        return applied.describe()
    except (SlipwayError, OSError):
        return None


def _flags(path: str) -> list[str]:
    """Names only: a value may be a secret."""
    return re.findall(r"(?<![\w-])--([a-z][a-z0-9-]*)", installation.uncommented(path))


def _unexplained(patches: str | None) -> list[str]:
    """The static pods that the host's kubeadm would not write, from the stored settings and these patches."""
    try:
        stored = json.loads(control_plane.read_api("/api/v1/namespaces/kube-system/configmaps/kubeadm-config"))
        cluster = stored["data"]["ClusterConfiguration"]
        init = {
            "apiVersion": re.findall(r"kubeadm\.k8s\.io/\w+", cluster)[0],
            "kind": "InitConfiguration",
            "localAPIEndpoint": {
                "advertiseAddress": manifests.flag("kube-apiserver", "advertise-address"),
                "bindPort": int(manifests.flag("kube-apiserver", "secure-port") or 6443),
            },
            "nodeRegistration": {"name": node_api.node_name(), "criSocket": installation.runtime_socket()},
            **({"patches": {"directory": patches}} if patches else {}),
        }
        written = kubeadm.rehearse(None, ["control-plane", "all"], [init, cluster])
        written |= kubeadm.rehearse(None, ["etcd", "local"], [init, cluster]) if manifests.text_of("etcd") else {}
    except (SlipwayError, LookupError, ValueError) as error:
        return [f"its static pods, if there are any: they cannot be compared ({' '.join(str(error).split())[-300:]})"]
    found = (
        (name, differing(manifests.text_of(name) or "", written.get(f"{name}.yaml", b"").decode()))
        for name in manifests.COMPONENTS
    )
    return [f"{manifests.path_of(name)} ({', '.join(keys[:5])})" for name, keys in found if keys]


def differing(one: str, other: str) -> list[str]:
    """The flags and fields of the lines that only one of them has, without their values."""
    lines = [{line.strip() for line in text.splitlines() if not _VARYING.search(line)} for text in (one, other)]
    keys = (re.match(r"(?:- )?['\"]?([-\w./]*)", line) for line in lines[0] ^ lines[1] if not line.startswith("#"))
    return sorted({key[1] for key in keys if key and key[1]} - {"creationTimestamp"})
