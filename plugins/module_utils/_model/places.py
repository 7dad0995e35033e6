"""Private to slipway.kube. Where things are on a node. It imports nothing, since a host compiles each import."""

from __future__ import annotations

RECORD = "/etc/slipway/node.json"
# What an adopted node had before, and what is known of how its files came about.
BEFORE_ADOPTION, ADOPTION = "/var/lib/slipway/before-adoption", "/var/lib/slipway/adoption.json"
BALANCER = "/etc/slipway/haproxy.cfg"
ROUTE_AGENT = "/etc/slipway/routes.py"
AGENT_TOKEN = "/etc/slipway/agent.token"
CRI_SOCKET = "unix:///run/containerd/containerd.sock"
CONTAINERD_CONFIG = "/etc/containerd/config.toml"
CONTAINERD_DROP_INS = "/etc/containerd/conf.d"
RUNC = "/usr/local/sbin/runc"
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
PKI = "/etc/kubernetes/pki"
# In a backup, a host's file is at its path below this.
ARCHIVED = "files"
CGROUP_V2 = "/sys/fs/cgroup/cgroup.controllers"
SYSCTLS = "/etc/sysctl.d/90-slipway.conf"
# What pod networks make once on each node, and kube-proxy's and the DNS cache's dummies. A pod's own ends with it.
POD_NETWORK_INTERFACES = (
    *("cni0", "flannel.*", "flannel-*", "kube-bridge", "kube-dummy-if", "weave", "antrea-*", "cilium_*"),
    *("tunl0", "*.calico", "wireguard.cali", "wg-v6.cali", "kube-ipvs0", "nodelocaldns"),
)
