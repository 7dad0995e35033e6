"""The lab's Ansible inventory. It uses only the collection's public variables."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Any

from . import mirror, registry, ssh
from .topology import CONTROL_PLANE, DEFAULT_CLUSTER, NODE, SPARES, Host

CRI = "io.containerd.grpc.v1.cri"

# A host may not lower an OOM score or resize the connection table, and its disk is the machine's.
KUBEADM_CONFIG = [
    {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "oomScoreAdj": 0,
        # kubeadm waits for the kubelet's next look at each static pod, a minute away by default.
        "syncFrequency": "10s",
        "imageGCHighThresholdPercent": 100,
        "evictionHard": dict.fromkeys(("nodefs.available", "nodefs.inodesFree", "imagefs.available"), "0%"),
    },
    {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "oomScoreAdj": 0,
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    },
]
CONTAINERD_PLUGINS = [
    {"path": [CRI], "values": {"restrict_oom_score_adj": True, "disable_hugetlb_controller": True}},
    {"path": [CRI, "containerd", "runtimes", "runc"], "values": {"privileged_without_host_devices": True}},
]
OS_CONFIG = {
    "apiVersion": "extensions.gardener.cloud/v1alpha1",
    "kind": "OperatingSystemConfig",
    "metadata": {"name": "lab"},
    "spec": {"criConfig": {"name": "containerd", "containerd": {"plugins": CONTAINERD_PLUGINS}}},
}

WORKAROUNDS = {
    "slipway_ignore_preflight_errors": ["SystemVerification"],
    "slipway_kubeadm_config": KUBEADM_CONFIG,
    "slipway_os_configs": [OS_CONFIG],
}
# Every node gets the control plane's KubeletConfiguration, so beside virtual hosts the containers have flags instead.
_KUBELET_FLAGS = (
    "KUBELET_EXTRA_ARGS=--oom-score-adj=0 --sync-frequency=10s --image-gc-high-threshold=100 "
    "--eviction-hard=nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%\n"
)
_FLAGS_FILE = {"path": "/etc/default/kubelet", "content": {"inline": {"data": _KUBELET_FLAGS}}}
WORKAROUNDS_OF_ONE_HOST = {
    **WORKAROUNDS,
    "slipway_kubeadm_config": KUBEADM_CONFIG[1:],
    "slipway_os_configs": [OS_CONFIG, {"spec": {"files": [_FLAGS_FILE]}}],
}


def _host_variables(host: Host, beside_virtual: bool) -> dict[str, object]:
    variables: dict[str, object] = {"ansible_host": host.address}
    if host.is_virtual:
        # Emulation is slow to log in, and to start sudo.
        variables["ansible_ssh_timeout"] = 60
    elif beside_virtual:
        variables.update(WORKAROUNDS_OF_ONE_HOST)
    if host.cluster != DEFAULT_CLUSTER:
        variables["slipway_cluster"] = host.cluster
    return variables


def build(hosts: list[Host], offers: Mapping[str, list[str]]) -> dict[str, Any]:
    has_virtual = any(host.is_virtual for host in hosts)
    variables = {
        "ansible_user": ssh.USER,
        "ansible_ssh_private_key_file": str(ssh.KEY),
        # This file names the lab's known_hosts.
        "ansible_ssh_common_args": shlex.join(["-F", str(ssh.CONFIG)]),
        "ansible_host_key_checking": True,
        "ansible_control_path_dir": str(ssh.SOCKETS),
        "ansible_control_path": "%(directory)s/%%h",
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
        "slipway_release_url": f"{mirror.URL}/kubernetes",
        "slipway_containerd_url": f"{mirror.URL}/containerd",
        "slipway_runc_url": f"{mirror.URL}/runc",
        "slipway_cni_plugins_url": f"{mirror.URL}/cni-plugins",
        "slipway_containerd_version": offers["containerd"][0],
        "slipway_runc_version": offers["runc"][0],
        "slipway_cni_plugins_version": offers["cni_plugins"][0],
        "slipway_registry_mirrors": {name: [registry.URL] for name in ("registry.k8s.io", "lab.test")},
        **({} if has_virtual else WORKAROUNDS),
    }
    groups = {
        group: {"hosts": {host.name: _host_variables(host, has_virtual) for host in hosts if group in host.groups}}
        for group in (CONTROL_PLANE, NODE, SPARES)
    }
    return {"all": {"vars": variables, "children": groups}}
