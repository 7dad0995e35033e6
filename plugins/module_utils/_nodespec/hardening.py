"""Private to slipway.kube. What slipway_hardening stands for. The user's own settings and files win over these."""

from __future__ import annotations

import json

from .._base.json_data import Json
from .._model.places import KUBELET_CONFIG, PKI

FOLDER = "/etc/kubernetes/hardening"
# It is in no OperatingSystemConfig, so nothing but `rotate` ever changes it.
KEY_FILE = f"{FOLDER}/encryption.json"
KEYLESS = json.dumps(
    {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": [{"identity": {}}]}],
    }
)
_POLICY, _LOGS = f"{FOLDER}/audit-policy.json", "/var/log/kubernetes/audit"
_CIPHERS = [
    f"TLS_ECDHE_{key}_WITH_{cipher}"
    for key in ("ECDSA", "RSA")
    for cipher in ("AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305")
]
# No body is logged but those of RBAC, since a pod or a ConfigMap may hold a secret too.
_AUDIT_RULES = [
    {"level": "None", "nonResourceURLs": ["/healthz*", "/livez*", "/readyz*"]},
    {"level": "Metadata", "resources": [{"group": "", "resources": ["secrets", "serviceaccounts/token"]}]},
    {
        "level": "None",
        "userGroups": ["system:nodes", "system:serviceaccounts:kube-system"],
        "verbs": ["get", "list", "watch"],
    },
    {
        "level": "None",
        "resources": [{"group": "coordination.k8s.io", "resources": ["leases"]}],
        "verbs": ["get", "update"],
    },
    {"level": "Request", "resources": [{"group": "rbac.authorization.k8s.io"}], "verbs": ["create", "update", "patch"]},
    {"level": "Metadata"},
]


def _flags(values: dict[str, str]) -> Json:
    return {"extraArgs": [{"name": name, "value": value} for name, value in values.items()]}


def _volume(name: str, path: str, read_only: bool) -> Json:
    mode = {"readOnly": True} if read_only else {}
    return {"name": name, "hostPath": path, "mountPath": path, "pathType": "DirectoryOrCreate", **mode}


_SERVER_FLAGS = {
    "profiling": "false",
    "tls-cipher-suites": ",".join(_CIPHERS),
    "encryption-provider-config": KEY_FILE,
    "audit-policy-file": _POLICY,
    "audit-log-path": f"{_LOGS}/audit.log",
    "audit-log-maxage": "30",
    "audit-log-maxbackup": "10",
    "audit-log-maxsize": "100",
}
VERIFYING_FLAG = "kubelet-certificate-authority"


def verifying(certificates: str = PKI) -> Json:
    """With this, the API server talks only to kubelets whose serving certificates are signed."""
    return {"apiServer": _flags({VERIFYING_FLAG: f"{certificates}/ca.crt"})}


_VOLUMES = [_volume("hardening", FOLDER, read_only=True), _volume("hardening-audit", _LOGS, read_only=False)]
KUBEADM_CONFIG: list[Json] = [
    {
        "kind": "ClusterConfiguration",
        "apiServer": {**_flags(_SERVER_FLAGS), "extraVolumes": _VOLUMES},
        # The threshold is Kubernetes' own default, which the benchmark wants to see spelt out.
        "controllerManager": _flags({"profiling": "false", "terminated-pod-gc-threshold": "12500"}),
        "scheduler": _flags({"profiling": "false"}),
    },
    {"kind": "KubeletConfiguration", "serverTLSBootstrap": True, "tlsCipherSuites": _CIPHERS},
]


def os_config(control_plane: bool) -> Json:
    # kubeadm writes the file anew with mode 0644, and the kubelet then restarts.
    drop_in = {
        "name": "50-slipway-hardening.conf",
        "content": f"[Service]\nExecStartPre=-/bin/chmod 600 {KUBELET_CONFIG}\n",
    }
    policy = {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": _AUDIT_RULES,
    }
    file = {"path": _POLICY, "permissions": 0o600, "content": {"inline": {"data": json.dumps(policy, indent=2) + "\n"}}}
    return {"spec": {"files": [file] * control_plane, "units": [{"name": "kubelet.service", "dropIns": [drop_in]}]}}
