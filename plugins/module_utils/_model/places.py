"""Private to slipway.kube. Where things are on a node. It imports nothing, since a host compiles each import."""

from __future__ import annotations

RECORD = "/etc/slipway/node.json"
BALANCER = "/etc/slipway/haproxy.cfg"
AGENT_TOKEN = "/etc/slipway/agent.token"
CRI_SOCKET = "unix:///run/containerd/containerd.sock"
CONTAINERD_CONFIG = "/etc/containerd/config.toml"
CONTAINERD_DROP_INS = "/etc/containerd/conf.d"
RUNC = "/usr/local/sbin/runc"
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
PKI = "/etc/kubernetes/pki"
