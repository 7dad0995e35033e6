"""Private to slipway.kube. What a proxy, private authorities and registry credentials add to a node."""

from __future__ import annotations

from .._base.addresses import proxy_environment
from .._base.json_data import Json
from .._model.settings import Settings

AUTHORITIES = "/etc/slipway/authorities"
SETTINGS = ("proxy", "no_proxy", "ca_certificates", "registry_credentials")
_ENVIRONMENT = "/etc/slipway/containerd.env"


def documents(settings: Settings) -> list[Json]:
    """Only containerd gets them. kubeadm would copy a proxy into the control plane's pods."""
    spec: Json = {"files": []}
    environment = proxy_environment(settings.proxy, settings.no_proxy)
    if authorities := settings.ca_certificates:
        content = {"inline": {"data": authorities}}
        spec["files"].append({"path": f"{AUTHORITIES}/private.crt", "permissions": 0o644, "content": content})
        environment["SSL_CERT_DIR"] = f"/etc/ssl/certs:{AUTHORITIES}"
    if environment:
        text = "".join(f"{name}='{value}'\n" for name, value in environment.items())
        spec["files"].append({"path": _ENVIRONMENT, "content": {"inline": {"data": text}, "sensitive": True}})
        drop_in = {"name": "slipway-network.conf", "content": f"[Service]\nEnvironmentFile={_ENVIRONMENT}\n"}
        watched = [file["path"] for file in spec["files"]]
        spec["units"] = [{"name": "containerd.service", "dropIns": [drop_in], "filePaths": watched}]
    if credentials := settings.registry_credentials:
        configs = {server: {"auth": pair} for server, pair in credentials.items()}
        patch = {"path": ["io.containerd.grpc.v1.cri", "registry", "configs"], "values": configs}
        spec["criConfig"] = {"containerd": {"plugins": [patch]}}
    return [{"spec": spec}] if environment or credentials else []
