"""Private to slipway.kube. Builds kubeadm's configuration, with the user's documents merged in."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._base.durations import parse_duration
from .._base.errors import SlipwayError, suggestion
from .._base.json_data import Json, field_at, section
from .._base.validation import refuse
from .._base.versions import parse_version
from .._model.host import Host
from .._model.node_objects import CONTROL_PLANE_LABEL
from .._model.places import CRI_SOCKET, PKI
from .._model.settings import Settings
from . import hardening
from .reserved_fields import UNUSED_KINDS, without_ours

TOKEN_DESCRIPTION = "slipway.kube join"
# kubeadm gives the kubelet this resolvConf where systemd-resolved runs.
RESOLVED_CONF = "/run/systemd/resolve/resolv.conf"
_V1BETA4 = "kubeadm.k8s.io/v1beta4"
_API_VERSIONS = {
    "InitConfiguration": _V1BETA4,
    "JoinConfiguration": _V1BETA4,
    "ClusterConfiguration": _V1BETA4,
    "KubeletConfiguration": "kubelet.config.k8s.io/v1beta1",
    "KubeProxyConfiguration": "kubeproxy.config.k8s.io/v1alpha1",
}
# unattended-upgrades holds logind to 30 s, and a kubelet that asks for more shuts down without any grace.
GRACEFUL_SHUTDOWN = {"shutdownGracePeriod": "30s", "shutdownGracePeriodCriticalPods": "10s"}
_DURATION = re.compile(r"([0-9]{1,6}(h|m|s|ms)){1,4}")
_ARGUMENT_LISTS = ("extraArgs", "kubeletExtraArgs")
# These kubelet flags name one host, or count only when it registers.
FIXED_FLAGS = (
    *("node-ip", "hostname-override", "provider-id", "node-labels", "register-with-taints", "root-dir"),
    *("cgroup-driver", "container-runtime-endpoint"),
)


def validate(document: Mapping[str, Any], source: str) -> None:
    """What we rely on. kubeadm checks the rest, on the hosts, before they change."""
    kind = str(document.get("kind"))
    if kind in UNUSED_KINDS:
        return
    if kind not in _API_VERSIONS:
        raise SlipwayError(
            f"{source}: kind {kind} is not one of {', '.join(_API_VERSIONS)}.{suggestion(kind, _API_VERSIONS)}"
        )
    if document.get("apiVersion", _API_VERSIONS[kind]) != _API_VERSIONS[kind]:
        raise SlipwayError(f"{source}: {kind} must be {_API_VERSIONS[kind]}. `kubeadm config migrate` converts it.")
    refuse(f"{source}: {problem}" for problem in _field_problems(document, kind))


def _field_problems(fields: Mapping[str, Any], parent: str) -> Iterator[str]:
    for key, value in fields.items():
        path = f"{parent}.{key}"
        if value is None:
            continue
        if key in _ARGUMENT_LISTS:
            yield from _argument_problems(value, path)
        elif isinstance(value, Mapping):
            yield from _field_problems(value, path)
        elif key in ("nodeRegistration", "networking", "apiServer", "etcd", "local", "dns", "patches"):
            yield f"{path} must be a mapping."


def _argument_problems(arguments: object, path: str) -> Iterator[str]:
    if not isinstance(arguments, list) or not all(
        isinstance(each, Mapping) and set(each) == {"name", "value"} for each in arguments
    ):
        yield f"{path} must be a list of entries with a name and a value."
        return
    for argument in arguments:
        if not isinstance(argument["value"], (str, int)) or not isinstance(argument["name"], str):
            yield f"{path}: put the value of {argument['name']} in quotes."


def merge(base: Any, extra: Any, key: str = "") -> Any:
    if isinstance(extra, Mapping):
        merged = dict(base) if isinstance(base, Mapping) else {}
        for name, value in extra.items():
            if value is not None:
                merged[name] = merge(merged.get(name), value, name)
        return merged
    if key in _ARGUMENT_LISTS:
        names = {argument["name"] for argument in extra}
        kept = [argument for argument in base or [] if argument["name"] not in names]
        return kept + [{"name": argument["name"], "value": _flag_text(argument["value"])} for argument in extra]
    if key == "extraVolumes" and isinstance(extra, list):
        taken = {field_at(volume, name) for volume in extra for name in ("name", "mountPath")}
        return [*(each for each in base or [] if taken.isdisjoint((each.get("name"), each.get("mountPath")))), *extra]
    if key == "certSANs" and isinstance(extra, list):
        return list(dict.fromkeys([*(base or []), *map(str, extra)]))
    return extra


def _flag_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def users(host: Host, kind: str, base: Json | None = None) -> Json:
    """The user's documents of one kind, merged over `base` and over what slipway_hardening stands for."""
    merged = {"apiVersion": _API_VERSIONS[kind], "kind": kind, **(base or {})}
    for document in (*hardening.KUBEADM_CONFIG * host.settings.hardening, *host.settings.kubeadm_config):
        if document["kind"] == kind:
            merged = merge(merged, without_ours(document))
    return merged


def beyond(own: Json, shared: Json) -> Json:
    """The values that `shared` lacks, or has otherwise."""
    found = {}
    for key, value in own.items():
        if isinstance(value, dict):
            found.update({key: below} if (below := beyond(value, dict(section(shared.get(key))))) else {})
        elif value != shared.get(key):
            found[key] = value
    return found


def _flags_in(document: Json) -> list[Json]:
    return field_at(document, "nodeRegistration.kubeletExtraArgs") or []


def kubelet_flags(host: Host) -> list[Json]:
    """Those that follow edits. A control-plane host has both documents', whether it came first or joined."""
    kinds = ("JoinConfiguration", "InitConfiguration")[: 1 + host.control_plane]
    flags: list[Json] = []
    for kind in kinds:
        flags = merge(flags, _flags_in(users(host, kind)), "kubeletExtraArgs")
    return [flag for flag in flags if flag["name"] not in FIXED_FLAGS]


def fixed_kubelet_flags(host: Host) -> dict[str, list[str | None]]:
    """By name, the values that the running kubelet may have.

    Nothing says which document a control-plane host was made with, or for which host the first three are. And an
    upgrade moves the last.
    """
    kinds = ("JoinConfiguration", "InitConfiguration")[: 1 + host.control_plane]
    given = [{flag["name"]: flag["value"] for flag in _flags_in(users(host, kind))} for kind in kinds]
    names = FIXED_FLAGS[3 * host.control_plane : -1]
    return {name: [each.get(name) for each in given] for name in names if any(name in each for each in given)}


def _with_flags(host: Host, document: Json) -> Json:
    return merge(document, {"nodeRegistration": {"kubeletExtraArgs": kubelet_flags(host)}})


def changeable(host: Host, names: Sequence[str], certificates: str = PKI) -> dict[str, Json]:
    """By kind, what we and the user ask of a cluster, and `configure` can change later."""
    server = {
        "certSANs": list(names),
        # Without it, open watches keep a stopping API server alive, and deaf, until it is killed after 30 s.
        "extraArgs": [{"name": "shutdown-send-retry-after", "value": "true"}],
    }
    ours: Json = {"ClusterConfiguration": {"apiServer": server}, "KubeletConfiguration": {"cgroupDriver": "systemd"}}
    # Ours would restart an adopted cluster's API servers, for settings that nobody asked for.
    asked = {kind: users(host, kind, None if host.settings.adopted else base) for kind, base in ours.items()}
    if host.settings.hardening and not api_server_flag(
        cluster := asked["ClusterConfiguration"], hardening.VERIFYING_FLAG
    ):
        asked["ClusterConfiguration"] = merge(cluster, hardening.verifying(certificates))
    proxy = users(host, "KubeProxyConfiguration")
    return {**asked, proxy["kind"]: proxy} if proxy.keys() - {"apiVersion", "kind"} else asked


def sets_shutdown(kubelet: Json) -> bool:
    """The kubelet refuses most mixes of these settings, so the user's replace all of ours."""
    return any(key.startswith("shutdownGracePeriod") for key in kubelet)


def networking(settings: Settings) -> Json:
    return {"podSubnet": ",".join(settings.pod_subnets), "serviceSubnet": ",".join(settings.service_subnets)}


def for_init(host: Host, version: str, addresses: Sequence[str], endpoint: str, names: Sequence[str]) -> list[Json]:
    """`names` are the addresses that every API server's certificate covers."""
    settings = host.settings
    init = {
        # kubeadm insists on making one token. Nothing uses it, and it is removed with ours.
        "bootstrapTokens": [{"description": TOKEN_DESCRIPTION, "ttl": "2m0s"}],
        "localAPIEndpoint": {"advertiseAddress": addresses[0]},
        "nodeRegistration": _registration(host, addresses),
    }
    cluster = {
        "clusterName": settings.cluster,
        "kubernetesVersion": f"v{version}",
        "controlPlaneEndpoint": endpoint,
        "networking": networking(settings),
    }
    own = changeable(host, names)
    documents = [
        _with_flags(host, users(host, "InitConfiguration", init)),
        merge(cluster, own["ClusterConfiguration"]),
        {**({} if sets_shutdown(kubelet := own["KubeletConfiguration"]) else GRACEFUL_SHUTDOWN), **kubelet},
        users(host, "KubeProxyConfiguration"),
    ]
    return [for_release(document, version) for document in documents]


def for_join(
    host: Host, version: str, addresses: Sequence[str], again: bool = False, own: Json | None = None
) -> list[Json]:
    """`own` are its kubelet's overrides. One that joins `again` gets the flags that it had, and so no pending edit."""
    base: Json = {"nodeRegistration": _registration(host, addresses)}
    if host.control_plane:
        base["controlPlane"] = {"localAPIEndpoint": _api_endpoint(host, addresses[0])}
        if host.settings.adopted and (folder := patches_folder(host)):
            base["patches"] = {"directory": folder}
    join = _with_flags(host, users(host, "JoinConfiguration", base))
    accepted = host.facts.accepted_kubelet_flags if again else None
    if line := re.search(r'^KUBELET_KUBEADM_ARGS="--(.*)"$', accepted or "", re.M):
        flags = (flag.partition("=") for flag in line[1].split(" --"))
        join["nodeRegistration"]["kubeletExtraArgs"] = [{"name": name, "value": value} for name, _is, value in flags]
    kubelet = {"apiVersion": _API_VERSIONS["KubeletConfiguration"], "kind": "KubeletConfiguration", **(own or {})}
    return [for_release(join, version), *[kubelet] * bool(own)]


def for_upload(version: str, address: str, cluster: Mapping[str, Any] | None = None) -> list[Json]:
    """Without a version and an address, kubeadm would ask the internet for one and guess the other."""
    documents: list[Json] = [
        {
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": address},
            "nodeRegistration": {"criSocket": CRI_SOCKET},
        },
        {"kind": "ClusterConfiguration", "kubernetesVersion": f"v{version}"},
    ]
    if external := field_at(cluster, "etcd.external"):
        documents[1]["etcd"] = {"external": external}
    if (folder := field_at(cluster, "certificatesDir")) not in (None, PKI):
        documents[1]["certificatesDir"] = folder
    if ":" in address:
        documents[1]["networking"] = {"serviceSubnet": "fd00::/112"}
    return [for_release({"apiVersion": _V1BETA4, **document}, version) for document in documents]


def for_running(host: Host, version: str, address: str, documents: Sequence[Json]) -> list[Json]:
    """With these, the phases of `init` write what a node that has joined should have."""
    init: Json = {
        "apiVersion": _V1BETA4,
        "kind": "InitConfiguration",
        "localAPIEndpoint": _api_endpoint(host, address),
        "nodeRegistration": {"name": host.node_name, "criSocket": host.runtime_socket},
    }
    if patches := patches_folder(host):
        init["patches"] = {"directory": patches}
    return [for_release(document, version) for document in (init, *documents)]


def for_restore(host: Host, version: str, addresses: Sequence[str], documents: Sequence[Json]) -> list[Json]:
    """The same, for a host that may never have had its kubelet's flags."""
    init, *others = for_running(host, version, addresses[0], documents)
    return [{**init, "nodeRegistration": for_join(host, version, addresses)[0]["nodeRegistration"]}, *others]


def as_v1beta4(stored: Any, key: str = "") -> Any:
    """A cluster that was made by kubeadm 1.30 or older stores its arguments as mappings."""
    if not isinstance(stored, Mapping):
        return stored
    if key in _ARGUMENT_LISTS:
        return [{"name": name, "value": value} for name, value in stored.items()]
    converted = {name: as_v1beta4(value, name) for name, value in stored.items()}
    return {**converted, "apiVersion": _V1BETA4} if stored.get("kind") == "ClusterConfiguration" else converted


def api_server_flag(cluster: Json, name: str) -> str | None:
    flags = field_at(as_v1beta4(cluster), "apiServer.extraArgs") or ()
    return {each["name"]: each["value"] for each in flags}.get(name)


def without(stored: Any, dropped: Any, key: str = "") -> Any:
    """The opposite of `merge`. None if nothing is left."""
    if isinstance(stored, Mapping) and isinstance(dropped, Mapping):
        left = {
            name: without(value, dropped[name], name) if name in dropped else value for name, value in stored.items()
        }
        return {name: value for name, value in left.items() if value is not None} or None
    if key in (*_ARGUMENT_LISTS, "extraVolumes"):
        return [each for each in stored if each["name"] not in {entry.get("name") for entry in dropped}] or None
    return [name for name in stored if name not in dropped] or None if key == "certSANs" else None


def dotted(settings: Json) -> list[str]:
    """The path of each value."""
    return [
        path
        for key, value in sorted(settings.items())
        for path in ([f"{key}.{name}" for name in dotted(value)] if isinstance(value, dict) else [key])
    ]


def for_images(cluster: Mapping[str, Any], version: str) -> list[Json]:
    """The part of a ClusterConfiguration that names images, which every release reads alike."""

    def image(part: Mapping[str, Any] | None) -> Json:
        return {key: value for key, value in (part or {}).items() if key in ("imageRepository", "imageTag")}

    document = {
        "apiVersion": _V1BETA4,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": f"v{version}",
        **image(cluster),
        "dns": image(cluster.get("dns")),
        "etcd": {"local": image((cluster.get("etcd") or {}).get("local"))},
    }
    return [for_release(document, version)]


def patches_folder(host: Host) -> str | None:
    """kubeadm forgets its patches, and an upgrade without them would undo them."""
    kinds = ("JoinConfiguration", "InitConfiguration") if host.control_plane else ("JoinConfiguration",)
    return next(filter(None, (users(host, kind).get("patches", {}).get("directory") for kind in kinds)), None)


def _registration(host: Host, addresses: Sequence[str]) -> Json:
    registration: Json = {
        "name": host.node_name,
        "criSocket": host.runtime_socket,
        "kubeletExtraArgs": [{"name": "node-ip", "value": ",".join(addresses)}],
    }
    if host.worker or host.settings.taints:
        reserved = [{"key": CONTROL_PLANE_LABEL, "effect": "NoSchedule"}] * (not host.worker)
        registration["taints"] = [
            *host.settings.taints,
            *(each for each in reserved if not host.keeps_taint(each["key"])),
        ]
    return registration


def _api_endpoint(host: Host, address: str) -> Json:
    port = host.settings.api_port
    return {"advertiseAddress": address, **({} if port == Settings.api_port else {"bindPort": port})}


def for_release(document: Json, version: str) -> Json:
    """kubeadm reads v1beta4 from 1.31 on."""
    if document["apiVersion"] != _V1BETA4 or parse_version(version)[:2] >= (1, 31):
        return document
    return {**_to_v1beta3(document, document["kind"], version), "apiVersion": "kubeadm.k8s.io/v1beta3"}


_ONLY_V1BETA4 = (
    "timeouts",
    "dryRun",
    "extraEnvs",
    "imagePullSerial",
    "encryptionAlgorithm",
    "certificateValidityPeriod",
    "caCertificateValidityPeriod",
    "proxy",
    "disabled",
)


def _to_v1beta3(fields: Mapping[str, Any], parent: str, version: str) -> Json:
    converted = {}
    for key, value in fields.items():
        path = f"{parent}.{key}"
        if key in _ONLY_V1BETA4:
            raise SlipwayError(f"slipway_kubeadm_config: {path} needs Kubernetes 1.31, and this is {version}.")
        if key in _ARGUMENT_LISTS:
            converted[key] = {argument["name"]: argument["value"] for argument in value}
            if len(converted[key]) != len(value):
                raise SlipwayError(f"slipway_kubeadm_config: {path} repeats a name, which needs Kubernetes 1.31.")
        else:
            converted[key] = _to_v1beta3(value, path, version) if isinstance(value, Mapping) else value
    return converted


def differences(wanted: Any, stored: Any, path: str) -> list[str]:
    """The paths at which a running cluster lacks what the user's document asks for."""
    if isinstance(wanted, Mapping):
        stored = stored if isinstance(stored, Mapping) else {}
        keys = (key for key in wanted if key != "apiVersion")
        return [found for key in keys for found in differences(wanted[key], stored.get(key), f"{path}.{key}")]
    if isinstance(wanted, list):
        if isinstance(stored, Mapping):
            stored = [{"name": name, "value": value} for name, value in stored.items()]
        lacking = (all(differences(item, other, path) for other in stored or []) for item in wanted)
        return [path] if any(lacking) else []
    # kubeadm stores a duration in its own spelling.
    if (
        isinstance(wanted, str)
        and isinstance(stored, str)
        and _DURATION.fullmatch(wanted)
        and _DURATION.fullmatch(stored)
    ):
        wanted, stored = parse_duration(wanted, path), parse_duration(stored, path)
    return [] if wanted == stored or not (wanted or stored) else [path]
