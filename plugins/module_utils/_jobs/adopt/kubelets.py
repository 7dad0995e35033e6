"""Private to slipway.kube. What the kubelets of a cluster share, and what each has of its own."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..._base.documents import parse_documents
from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.versions import parse_version
from ..._model.adoption import AsFound
from ..._model.host import Host
from ..._model.node_objects import internal_addresses
from ..._nodespec.kubeadm_config import RESOLVED_CONF
from .values import common, leaves, may_be_secret, nested

# Our unit gives these.
_IN_THE_UNIT = ("config", "kubeconfig", "bootstrap-kubeconfig")
# A new node gets its own, or would lack the file or cgroup that they name.
_OWN_FLAGS = re.compile(
    r"node-ip|hostname-override|provider-id|container-runtime-endpoint|pod-infra-.*|image-credential-.*"
)
_OWN_SETTINGS = re.compile(
    r"apiVersion|kind|providerID|containerRuntimeEndpoint|cgroupDriver|rotateCertificates|tls(Cert|PrivateKey)File"
    r"|\w+ReservedCgroup|enforceNodeAllocatable|staticPodURL\w*"
)


def config_of(found: AsFound) -> Json:
    if not found.kubelet_config:
        raise SlipwayError("its kubelet runs without a --config that can be read, as none of kubeadm's does.")
    config = parse_documents(found.kubelet_config, "The kubelet's configuration")[0]
    if config.get("staticPodPath", "/etc/kubernetes/manifests").rstrip("/") != "/etc/kubernetes/manifests":
        raise SlipwayError("its kubelet has another staticPodPath than /etc/kubernetes/manifests.")
    return config


def text_of(found: AsFound) -> str:
    """One setting to a line, which is all that a host can read."""
    import yaml

    return yaml.safe_dump(config_of(found), width=2**20)


def _flags(words: Sequence[str]) -> list[tuple[str, str]]:
    flags = []
    for word, following in zip(words, [*words[1:], "-"]):
        if word.startswith("-"):
            name, has_value, value = word.lstrip("-").partition("=")
            flags.append((name, value if has_value else "true" if following.startswith("-") else following))
    return flags


def flags_of(host: Host, found: AsFound, version: str) -> list[str]:
    """For kubeadm-flags.env. Those of KUBELET_EXTRA_ARGS stay where they are."""
    extra, flags = _flags(found.extra_arguments), _flags(found.kubelet_arguments[1:])
    own = [each for each in flags if each not in extra and each[0] not in _IN_THE_UNIT]
    if odd := [f"--{name}" for name, value in own if re.search(r"""[\s"'\\$`]""", value)]:
        raise SlipwayError(
            f"its kubelet's {odd[0]} has a space or a quote, which kubeadm cannot keep. Put it in its config."
        )
    # kubeadm's upgrade to 1.34 reads the socket from there.
    if parse_version(version)[:2] < (1, 34) and "container-runtime-endpoint" not in dict(own):
        own.append(("container-runtime-endpoint", host.runtime_socket))
    return [f"--{name}={value}" for name, value in own]


def shared_flags(found: Sequence[AsFound]) -> list[Json]:
    flags = common([dict(_flags(each.kubelet_arguments[1:])) for each in found]).items()
    return [
        {"name": name, "value": value}
        for name, value in sorted(flags)
        if name not in _IN_THE_UNIT and not _OWN_FLAGS.fullmatch(name) and not may_be_secret(name, value)
        if not value.startswith("/") or name.endswith(("-cgroups", "root-dir"))
    ]


def shared_settings(configs: Sequence[Json], stored: Json, nodes: Sequence[Json]) -> Json:
    """What all kubelets have, and what the cluster stores and any of them has."""
    settings = [dict(leaves(config)) for config in configs]
    used = {path: value for path, value in leaves(stored) if any(each.get(path) == value for each in settings)}
    own = [RESOLVED_CONF, "0s", *(address for node in nodes for address in internal_addresses(node))]
    shared = {
        path: value
        for path, value in {**used, **common(settings)}.items()
        if not _OWN_SETTINGS.fullmatch(path[0]) and value not in own and not may_be_secret("", value)
        if not (path[0] == "logging" and value in (0, "0"))
    }
    return nested(shared)
