"""Private to slipway.kube. The facts that only an upgrade needs."""

from __future__ import annotations

import glob
import re
from collections.abc import Mapping
from typing import Any

from . import control_plane, kubeadm
from .commands import run, which
from .files import read_text

_FLAG_FILES = (
    "/var/lib/kubelet/kubeadm-flags.env",
    "/etc/default/kubelet",
    "/etc/systemd/system/kubelet.service.d/*.conf",
)


def upgrade_facts(components: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    healthy = {name for name, answer in components.items() if not answer["error"]}
    runtime = re.search(r" v?(\d+\.\d+\.\d+)", run(["containerd", "--version"]).stdout) if which("containerd") else None
    tag = re.search(r"image: \S+:v?(\d+\.\d+\.\d+)", control_plane.manifest("etcd") or "")
    return {
        "kubelet_flags": {path: _flags(path) for pattern in _FLAG_FILES for path in sorted(glob.glob(pattern))},
        "containerd_version": runtime[1] if runtime else None,
        "edited_manifests": kubeadm.edited_manifests(),
        "etcd_tag": tag[1] if tag else None,
        "removed_apis": control_plane.removed_apis() if "kube-apiserver" in healthy else {},
    }


def _flags(path: str) -> list[str]:
    """Names only: a value may be a secret."""
    lines = [line for line in (read_text(path) or "").splitlines() if not line.lstrip().startswith("#")]
    return re.findall(r"(?<![\w-])--([a-z][a-z0-9-]*)", "\n".join(lines))
