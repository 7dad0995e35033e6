"""Private to slipway.kube. The fields of kubeadm's documents that we set. A user's may have them if they agree."""

from __future__ import annotations

from collections.abc import Iterator

from .._base.json_data import Json, field_at
from .._model.host import Host
from .._model.places import PKI
from .._model.situation import Situation

_ADVICE = {
    "ClusterConfiguration": {
        "kubernetesVersion": "Use slipway_version.",
        "controlPlaneEndpoint": "Use slipway_api_endpoint.",
        "clusterName": "Use slipway_cluster.",
        "networking.podSubnet": "Use slipway_pod_subnets.",
        "networking.serviceSubnet": "Use slipway_service_subnets.",
        "certificatesDir": f"Certificates stay in {PKI}.",
        "etcd.external": "etcd runs on the control-plane hosts.",
    },
    "InitConfiguration": {
        "nodeRegistration.name": "Use slipway_node_name.",
        "localAPIEndpoint": "Use slipway_address. API servers listen on port 6443.",
        "bootstrapTokens": "Tokens are made for each run.",
        "certificateKey": "Keys are made for each run.",
    },
    "JoinConfiguration": {
        "nodeRegistration.name": "Use slipway_node_name.",
        "controlPlane": "Use the kube_control_plane group, and slipway_address.",
        "discovery": "Tokens are made for each run.",
    },
}
# For kubeadm's other commands, whose options the jobs choose.
UNUSED_KINDS = ("UpgradeConfiguration", "ResetConfiguration")


def without_ours(document: Json) -> Json:
    def rest(fields: Json, prefix: str) -> Json:
        others = {key: value for key, value in fields.items() if prefix + key not in _ADVICE.get(document["kind"], ())}
        return {
            key: rest(value, f"{prefix}{key}.") if isinstance(value, dict) else value for key, value in others.items()
        }

    return rest(document, "")


def disagreements(situation: Situation) -> Iterator[str]:
    """No value is shown, since some are tokens."""
    for host in (*situation.selected, *(pool.host("machine") for pool in situation.pools)):
        for document in host.settings.kubeadm_config:
            if (kind := document["kind"]) in UNUSED_KINDS:
                yield f"slipway_kubeadm_config: no job reads a document of the kind {kind}. Take it out."
            for path, advice in _ADVICE.get(kind, {}).items():
                if (value := field_at(document, path)) and not _agrees(path, value, host, situation):
                    yield f"slipway_kubeadm_config: {kind}.{path} is set by slipway.kube. Take it out. {advice}"


def _agrees(path: str, value: object, host: Host, situation: Situation) -> bool:
    settings, text = host.settings, str(value)
    if path == "kubernetesVersion":
        return not settings.version or f"{text.removeprefix('v')}.".startswith(f"{settings.version}.")
    if path == "nodeRegistration.name":
        # A file that was written for one host now serves them all.
        return any(text == each.node_name for each in situation.hosts)
    if path in ("localAPIEndpoint", "controlPlane"):
        endpoint = value if path == "localAPIEndpoint" else field_at(value, "localAPIEndpoint")
        own = {
            text.partition("/")[0]
            for each in situation.control_planes
            for text in (each.address, *each.facts.addresses)
        }
        same_port = field_at(endpoint, "bindPort") in (None, settings.api_port)
        return (
            same_port
            and field_at(endpoint, "advertiseAddress") in (None, *own)
            and not field_at(value, "certificateKey")
        )
    ours = {
        "controlPlaneEndpoint": (settings.api_endpoint, (settings.api_endpoint or "").removesuffix(":6443")),
        "clusterName": (settings.cluster,),
        "networking.podSubnet": (",".join(settings.pod_subnets),),
        "networking.serviceSubnet": (",".join(settings.service_subnets),),
        "certificatesDir": (PKI,),
    }
    return text in ours.get(path, ())
