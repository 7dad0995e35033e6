"""Private to slipway.kube. Reads the YAML files that a host has sent as text, since hosts have no reader for it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ...module_utils._base.documents import parse_documents
from ...module_utils._base.errors import SlipwayError
from ...module_utils._base.json_data import Json
from ...module_utils._kube import encryption
from ...module_utils._model.facts import HostFacts


class _Container(NamedTuple):
    tag: str = ""
    flags: Mapping[str, str] = {}


def add_to(facts: HostFacts, texts: Mapping[str, str]) -> HostFacts:
    """`texts` has each component's static pod, the kubelet's `config` and its `instance-config`."""
    containers = {name: _container(name, texts.get(name, "")) for name in {*facts.components, "kube-apiserver", "etcd"}}
    server, etcd = containers["kube-apiserver"], re.match(r"v?(\d+\.\d+\.\d+)", containers["etcd"].tag)
    port, socket = server.flags.get("secure-port", ""), _read(texts, "instance-config").get("containerRuntimeEndpoint")
    if facts.installation:
        fails = _read(texts, "config").get("failCgroupV1")
        facts = replace(
            facts, installation={**facts.installation, "fails_on_cgroup_v1": fails if isinstance(fails, bool) else None}
        )
    return replace(
        facts,
        api_address=server.flags.get("advertise-address") or None,
        api_port=int(port) if port.isdecimal() else facts.api_port,
        api_image_tag=server.tag,
        encryption_flag=server.flags.get(encryption.FLAG) or None,
        etcd_tag=etcd[1] if etcd else None,
        instance_socket=socket if isinstance(socket, str) else None,
        # A flag's value may be a secret.
        component_flags={
            name: {flag: hashlib.sha256(value.encode()).hexdigest() for flag, value in containers[name].flags.items()}
            for name in facts.components
        },
    )


def _read(texts: Mapping[str, str], name: str) -> Json:
    """A damaged file says nothing. Its host is still observed, or it could not be repaired."""
    try:
        return parse_documents(texts.get(name, ""), name)[0]
    except SlipwayError:
        return {}


def _container(name: str, text: str) -> _Container:
    try:
        # A patch may have put a sidecar first.
        own = min(_read({name: text}, name)["spec"]["containers"], key=lambda each: each["name"] != name)
        words = list(map(str, [*(own.get("command") or ()), *(own.get("args") or ())]))
        tag = re.search(r":([\w.-]+)$", own["image"].partition("@")[0])
    except (AttributeError, LookupError, TypeError, ValueError):
        return _Container()
    flags = {}
    for word, following in zip(words, [*words[1:], "--"]):
        if word.startswith("--"):
            flag, has_value, value = word[2:].partition("=")
            flags[flag] = value if has_value or following.startswith("--") else following
    return _Container(tag[1] if tag else "", flags)
