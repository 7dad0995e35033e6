"""Private to slipway.kube. Reads the YAML files that a host has sent as text, since hosts have no reader for it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import yaml
from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._base.json_data import Object, section
from ...module_utils._kube import emulation, encryption, removals
from ...module_utils._model.facts import HostFacts
from ...module_utils._model.places import KUBELET_CONFIG
from ...module_utils._model.trial import EMULATION_FLAG
from ...module_utils._node.osc.named_files import COMPONENTS, manifest_of


class _Container(NamedTuple):
    tag: str = ""
    flags: Mapping[str, str] = {}


def add_to(facts: HostFacts, texts: Mapping[str, str]) -> HostFacts:
    """`texts` has each component's static pod, the kubelet's `config` and its `instance-config`."""
    found = {name: _container(name, texts.get(name, "")) for name in COMPONENTS}
    containers = {name: each or _Container() for name, each in found.items()}
    server, etcd = containers["kube-apiserver"], re.match(r"v?(\d+\.\d+\.\d+)", containers["etcd"].tag)
    port = server.flags.get("secure-port", "")
    socket = _read(texts.get("instance-config", "")).get("containerRuntimeEndpoint")
    kubelet = _read(texts.get("config") or facts.kubelet_config or "")
    if gates := {name: value is True for name, value in section(kubelet.get("featureGates")).items()}:
        path = facts.installation["kubelet_config"] if facts.installation else KUBELET_CONFIG
        facts = replace(facts, kubelet_gates={**facts.kubelet_gates, path: gates})
    if facts.installation:
        fails = kubelet.get("failCgroupV1")
        facts = replace(
            facts, installation={**facts.installation, "fails_on_cgroup_v1": fails if isinstance(fails, bool) else None}
        )
    return replace(
        facts,
        damaged_manifests=[manifest_of(name) for name, each in found.items() if name in texts and not each],
        api_address=server.flags.get("advertise-address") or None,
        api_port=int(port) if port.isdecimal() else facts.api_port,
        api_image_tag=server.tag,
        encryption_flag=server.flags.get(encryption.FLAG) or None,
        etcd_tag=etcd[1] if etcd else None,
        instance_socket=socket if isinstance(socket, str) else None,
        component_gates={
            name: removals.gates_in(each.flags["feature-gates"])
            for name, each in containers.items()
            if "feature-gates" in each.flags
        },
        emulated={
            name: minor
            for name, each in containers.items()
            if (minor := emulation.minor_in(each.flags.get(EMULATION_FLAG, "")))
        },
        # A flag's value may be a secret.
        component_flags={
            name: {flag: hashlib.sha256(value.encode()).hexdigest() for flag, value in containers[name].flags.items()}
            for name in facts.components
        },
    )


def _read(text: str) -> Object:
    """As loosely as the kubelet. A damaged file says nothing: its host must still be observed, to be repaired."""
    try:
        return section(yaml_load(text))
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}


def _container(name: str, text: str) -> _Container | None:
    try:
        # A patch may have put a sidecar first.
        own = min(_read(text)["spec"]["containers"], key=lambda each: each["name"] != name)
        given = map(str, [*(own.get("command") or ()), *(own.get("args") or ())])
        # A shell may stand before the component, with all flags in one word.
        words = [word for each in given for word in ([each] if each.startswith("--") else each.split())]
        tag = re.search(r":([\w.-]+)$", own["image"].partition("@")[0])
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    flags = {}
    for word, following in zip(words, [*words[1:], "--"]):
        if word.startswith("--"):
            flag, has_value, value = word[2:].partition("=")
            flags[flag] = value if has_value or following.startswith("--") else following
    return _Container(tag[1] if tag else "", flags)
