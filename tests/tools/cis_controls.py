"""Checks, on the lab's hosts, the controls of the CIS Kubernetes Benchmark 1.11 that slipway_hardening meets."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from lab_client import kubectl, sh

_ETC, _SERVER, _MANAGER = "/etc/kubernetes", "kube-apiserver", "kube-controller-manager"
# A control, the files, and the most that their mode may allow. The next number is about their owner.
_SERVERS_FILES = [
    ("1.1.1", f"{_ETC}/manifests/kube-apiserver.yaml", 0o600),
    ("1.1.3", f"{_ETC}/manifests/kube-controller-manager.yaml", 0o600),
    ("1.1.5", f"{_ETC}/manifests/kube-scheduler.yaml", 0o600),
    ("1.1.7", f"{_ETC}/manifests/etcd.yaml", 0o600),
    ("1.1.13", f"{_ETC}/admin.conf", 0o600),
    ("1.1.15", f"{_ETC}/scheduler.conf", 0o600),
    ("1.1.17", f"{_ETC}/controller-manager.conf", 0o600),
]
_NODES_FILES = [
    ("4.1.1", "/etc/systemd/system/kubelet.service /etc/systemd/system/kubelet.service.d/*", 0o600),
    ("4.1.5", f"{_ETC}/kubelet.conf", 0o600),
    ("4.1.7", f"{_ETC}/pki/ca.crt", 0o644),
    ("4.1.9", "/var/lib/kubelet/config.yaml", 0o600),
]
_MODES = [
    ("1.1.11", "/var/lib/etcd", 0o700),
    ("1.1.20", f"{_ETC}/pki/*.crt {_ETC}/pki/etcd/*.crt", 0o644),
    ("1.1.21", f"{_ETC}/pki/*.key {_ETC}/pki/etcd/*.key", 0o600),
]


def _strong(ciphers: list[str]) -> bool:
    return bool(ciphers) and all(
        each.startswith("TLS_ECDHE_") and "CBC" not in each and "RC4" not in each for each in ciphers
    )


# A control, the component, and its flags: `a` is set, `a=b` has b among its values, and `!` says the opposite.
_FLAGS = [
    ("1.2.2", _SERVER, "!token-auth-file"),
    ("1.2.4", _SERVER, "kubelet-client-certificate kubelet-client-key"),
    ("1.2.5", _SERVER, "kubelet-certificate-authority"),
    ("1.2.6", _SERVER, "!authorization-mode=AlwaysAllow"),
    ("1.2.7", _SERVER, "authorization-mode=Node"),
    ("1.2.8", _SERVER, "authorization-mode=RBAC"),
    ("1.2.10", _SERVER, "!enable-admission-plugins=AlwaysAdmit"),
    ("1.2.12", _SERVER, "!disable-admission-plugins=ServiceAccount"),
    ("1.2.13", _SERVER, "!disable-admission-plugins=NamespaceLifecycle"),
    ("1.2.14", _SERVER, "enable-admission-plugins=NodeRestriction"),
    ("1.2.15", _SERVER, "profiling=false"),
    ("1.2.16", _SERVER, "audit-log-path"),
    ("1.2.17", _SERVER, "audit-log-maxage=30"),
    ("1.2.18", _SERVER, "audit-log-maxbackup=10"),
    ("1.2.19", _SERVER, "audit-log-maxsize=100"),
    ("1.2.21", _SERVER, "!service-account-lookup=false"),
    ("1.2.22", _SERVER, "service-account-key-file"),
    ("1.2.23", _SERVER, "etcd-certfile etcd-keyfile"),
    ("1.2.24", _SERVER, "tls-cert-file tls-private-key-file"),
    ("1.2.25", _SERVER, "client-ca-file"),
    ("1.2.26", _SERVER, "etcd-cafile"),
    ("1.2.27", _SERVER, "encryption-provider-config"),
    ("1.3.1", _MANAGER, "terminated-pod-gc-threshold"),
    ("1.3.2", _MANAGER, "profiling=false"),
    ("1.3.3", _MANAGER, "use-service-account-credentials=true"),
    ("1.3.4", _MANAGER, "service-account-private-key-file"),
    ("1.3.5", _MANAGER, "root-ca-file"),
    ("1.3.6", _MANAGER, "!feature-gates=RotateKubeletServerCertificate=false"),
    ("1.3.7", _MANAGER, "bind-address=127.0.0.1"),
    ("1.4.1", "kube-scheduler", "profiling=false"),
    ("1.4.2", "kube-scheduler", "bind-address=127.0.0.1"),
    ("2.1", "etcd", "cert-file key-file"),
    ("2.2", "etcd", "client-cert-auth=true"),
    ("2.3", "etcd", "!auto-tls=true"),
    ("2.4", "etcd", "peer-cert-file peer-key-file"),
    ("2.5", "etcd", "peer-client-cert-auth=true"),
    ("2.6", "etcd", "!peer-auto-tls=true"),
    ("3.2.1", _SERVER, "audit-policy-file"),
]
_KUBELET: dict[str, Callable[[dict[str, Any]], object]] = {
    "4.2.1": lambda config: not config["authentication"]["anonymous"]["enabled"],
    "4.2.2": lambda config: config["authorization"]["mode"] == "Webhook",
    "4.2.3": lambda config: config["authentication"]["x509"].get("clientCAFile"),
    "4.2.4": lambda config: not config.get("readOnlyPort"),
    "4.2.5": lambda config: config["streamingConnectionIdleTimeout"] != "0s",
    "4.2.6": lambda config: config["makeIPTablesUtilChains"],
    "4.2.10": lambda config: config.get("rotateCertificates"),
    "4.2.11": lambda config: config.get("serverTLSBootstrap"),
    "4.2.12": lambda config: _strong(config.get("tlsCipherSuites", [])),
}


def _owners_control(control: str) -> str:
    section, _dot, number = control.rpartition(".")
    return f"{section}.{int(number) + 1}"


MET = [
    *(
        each
        for control, _paths, _mode in (*_SERVERS_FILES, *_NODES_FILES)
        for each in (control, _owners_control(control))
    ),
    *(row[0] for row in (*_MODES, *_FLAGS)),
    *_KUBELET,
    *("1.1.19", "1.2.28", "1.2.29", "2.7", "4.3.1"),
]


def _within(host: str, paths: str, most: int) -> bool:
    return not any(int(mode, 8) & ~most for mode in sh(host, f"stat -c %a {paths}").split())


def _is_roots(host: str, paths: str) -> bool:
    return not sh(host, f"find {paths} ! -user root -o ! -group root")


def _flags(host: str, component: str) -> dict[str, list[str]]:
    words = sh(host, f"tr '\\0' ' ' </proc/$(pgrep -x {component[:15]})/cmdline").split()
    return {name[2:]: value.split(",") for name, _is, value in (word.partition("=") for word in words[1:])}


def _holds(rule: str, flags: dict[str, list[str]]) -> bool:
    name, _is, value = rule.lstrip("!").partition("=")
    return (value in flags.get(name, ()) if value else name in flags) != rule.startswith("!")


def unmet(server: str, worker: str) -> list[str]:
    flags = {name: _flags(server, name) for name in {row[1] for row in _FLAGS}}
    kubelet = json.loads(kubectl("get", "--raw", f"/api/v1/nodes/{worker}/proxy/configz"))["kubeletconfig"]
    providers = json.loads(sh(server, f"cat {flags[_SERVER]['encryption-provider-config'][0]}"))["resources"][0][
        "providers"
    ]
    results = {
        **{control: _within(server, paths, most) for control, paths, most in _MODES},
        **{control: all(_holds(rule, flags[name]) for rule in rules.split()) for control, name, rules in _FLAGS},
        **{control: bool(holds(kubelet)) for control, holds in _KUBELET.items()},
        "1.1.19": _is_roots(server, f"{_ETC}/pki"),
        "1.2.28": [list(each) for each in providers] == [["secretbox"]],
        "1.2.29": _strong(flags[_SERVER].get("tls-cipher-suites", [])),
        "2.7": sh(server, f"cat {_ETC}/pki/ca.crt") != sh(server, f"cat {flags['etcd']['trusted-ca-file'][0]}"),
        "4.3.1": "127.0.0.1:10249" in sh(worker, "ss -ltn"),
    }
    for host, files in ((server, _SERVERS_FILES), (worker, _NODES_FILES)):
        for control, paths, most in files:
            results.update({control: _within(host, paths, most), _owners_control(control): _is_roots(host, paths)})
    return [control for control in MET if not results[control]]
