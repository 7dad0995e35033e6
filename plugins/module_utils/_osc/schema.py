"""Private to slipway.kube. The fields of an OperatingSystemConfig, and their rules. None quotes a file's content."""

from __future__ import annotations

import base64
import json
import re
from typing import Any

from .._base.validation import SURROGATE, matching

STATE_FOLDER = "/var/lib/slipway/osc"
AGENT_CONFIG = "/etc/slipway/agent.json"
SOURCES = ("inline", "secretRef", "imageRef", "symlink")
KUBEADM_OWNS = re.compile(
    r"""/etc/kubernetes/(
        manifests/(kube-apiserver|kube-controller-manager|kube-scheduler|etcd)\.yaml
      | (admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)\.conf
      | pki/(ca|sa|apiserver(-kubelet-client|-etcd-client)?|front-proxy-(ca|client))\.(crt|key|pub)
      | pki/etcd/(ca|server|peer|healthcheck-client)\.(crt|key))
    | /var/lib/kubelet/(config\.yaml|instance-config\.yaml|kubeadm-flags\.env|pki/.*)""",
    re.VERBOSE,
)
IMAGE = re.compile(
    r"(?a)(?:(?P<registry>[\w-]+(?:\.[\w-]+)+(?::\d+)?|[\w-]+:\d+|localhost)/)?"
    r"(?P<repository>[a-z0-9][a-z0-9._/-]{,254})(?::(?P<tag>\w[\w.-]{,127}))?(?:@(?P<digest>sha256:[0-9a-f]{64}))?"
)


def decode_base64(text: str) -> bytes:
    return base64.b64decode("".join(text.split()), validate=True)


def full_name(image: re.Match[str]) -> str:
    registry = image["registry"] or "docker.io"
    official = "library/" * (registry == "docker.io" and "/" not in image["repository"])
    version = f"@{image['digest']}" if image["digest"] else f":{image['tag'] or 'latest'}"
    return f"{registry}/{official}{image['repository']}{version}"


def is_static_pod(path: str) -> bool:
    return bool(re.fullmatch(r"/etc/kubernetes/manifests/[^./][^/]*", path))


def mode_of(permissions: int | str) -> int:
    return int(permissions, 8) if isinstance(permissions, str) else int(permissions)


def values_of(values: Any) -> Any:
    """Gardener's manual writes a plugin's values as JSON text. Keys that YAML read as numbers become text."""
    return json.loads(values if isinstance(values, str) else json.dumps(values, default=str))


absolute_path = matching(
    r"(?=.{,4000}$)(/(?!\.\.?(/|$))[^/\x00-\x1f]{1,255})+", "an absolute path without '..', '.' or '//'"
)


def file_path(value: Any) -> str | None:
    if problem := absolute_path(value):
        return problem
    if KUBEADM_OWNS.fullmatch(value):
        return f"{value} is written by kubeadm. Change it through slipway_kubeadm_config."
    if f"{value}/".startswith(f"{STATE_FOLDER}/") or STATE_FOLDER.startswith(f"{value}/"):
        return f"{value} is where the record of applied configurations is kept. Choose another path."
    return None


def _permissions(value: Any) -> str | None:
    if isinstance(value, str) and re.fullmatch(r"0o?[0-7]{3,4}", value):
        return None
    if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value <= 0o7777:
        return f"{value!r} is not a mode. Write it like 0644, or 420 in JSON."
    if re.fullmatch(r"[67][0-7][0-7]|5[4-7][0-7]|400|440|444|500|[1-4][67][0-7][0-7]", str(value)):
        meant = f"Write 0{value}, or {int(str(value), 8)} in JSON."
        return f'{value} is decimal, and means mode {value:04o}. {meant} If that is the mode, write "0{value:o}".'
    return None


def _values(value: Any) -> str | None:
    def has_null(item: Any) -> bool:
        children = item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
        return item is None or any(map(has_null, children))

    try:
        value = values_of(value)
        if not isinstance(value, dict):
            return "must be a mapping."
        if SURROGATE.search(json.dumps(value, ensure_ascii=False)):
            return "is not valid Unicode."
        return "holds a null, which TOML cannot express. Use `op: remove`." if has_null(value) else None
    except ValueError:
        return "is not valid JSON."
    except RecursionError:
        return "is nested too deeply."


def _keys(value: Any) -> str | None:
    valid = isinstance(value, list) and value and all(isinstance(key, str) and key for key in value)
    return None if valid and not SURROGATE.search("".join(value)) else "must be a list of one or more keys."


unit_name = matching(
    r"(?a)[\w:\\][\w:.\\@-]{,240}\.(service|socket|timer|path|mount|automount|swap|target|slice)",
    "a unit's name, such as example.service",
)
_word = matching(r"\S+", "a name without spaces")
FILE = {
    "path*": file_path,
    "permissions": _permissions,
    "hostName": _word,
    "encoding": str,  # Means nothing here, but Gardener's examples have it.
    "content*": {
        "inline": {"data*": str, "encoding": ("", "b64")},
        "secretRef": {"name*": _word, "dataKey*": _word},
        "imageRef": {
            "image*": matching(IMAGE.pattern, "an image's name"),
            "filePathInImage*": matching(r".+", "a path"),
        },
        "symlink": {"target*": matching(r"[^\x00-\x1f]{1,4000}", "a path")},
        "transmitUnencoded": bool,
        "sensitive": bool,
        "pod": _word,  # The controller adds a static pod's namespace and name, since hosts cannot read YAML.
    },
}
UNIT = {
    "name*": unit_name,
    "content": str,
    "enable": bool,
    "command": ("start", "restart", "stop"),
    "dropIns": [
        {"name*": matching(r"[^./\x00-\x1f][^/\x00-\x1f]{,240}\.conf", "a file name ending in .conf"), "content*": str}
    ],
    "filePaths": [absolute_path],
}
REGISTRY = {
    "upstream*": matching(
        r"_default|[A-Za-z0-9]([A-Za-z0-9.-]{,240}[A-Za-z0-9])?(:[1-9][0-9]{,4})?",
        "a host name with an optional port, or _default",
    ),
    "server": matching(r"https?://[^\s/]\S*", "an http or https URL"),
    "readinessProbe": bool,
    "hosts": [{"url*": _word, "capabilities": [("pull", "resolve", "push")], "caCerts": [str], "overridePath": bool}],
}
CRI = {
    "name": ("containerd",),
    "cgroupDriver": ("systemd", "cgroupfs"),
    "containerd": {
        "sandboxImage": _word,
        "registries": [REGISTRY],
        "plugins": [{"op": ("add", "remove"), "path*": _keys, "values": _values}],
    },
}
DOCUMENT = {
    "apiVersion": ("extensions.gardener.cloud/v1alpha1", ""),
    "kind": ("OperatingSystemConfig", ""),
    "metadata": dict,
    "spec": {
        "type": str,
        "class": str,
        "providerConfig": object,
        "purpose": ("provision", "reconcile", ""),
        "units": [UNIT],
        "files": [FILE],
        "criConfig": CRI,
        "cri": CRI,  # As Gardener's manual spells it.
        "inPlaceUpdates": dict,
    },
    "status": {
        "extensionUnits": [UNIT],
        "extensionFiles": [FILE],
        "inPlaceUpdates": dict,
        **dict.fromkeys(("cloudConfig", "conditions", "lastError", "lastOperation", "observedGeneration"), object),
        **dict.fromkeys(("providerStatus", "resources", "state", "command", "units", "files"), object),
    },
}
# Only `patch` reads these, so only it refuses them.
IN_PLACE = {"operatingSystemVersion": str, "kubelet": str, "kubeletVersion": str, "credentialsRotation": dict}
IN_PLACE_STATUS = {"osUpdate": {"command*": absolute_path, "args": [str]}}
SECRET = {
    **dict.fromkeys(("apiVersion", "kind", "type"), str),
    **dict.fromkeys(("metadata*", "data", "stringData"), dict),
    "immutable": bool,
}
