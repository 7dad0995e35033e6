"""Private to slipway.kube. What a new node's containerd needs, to work as those of the adopted nodes do."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.adoption import AsFound
from ..._osc import toml
from ..._osc.containerd.config import HOSTS, parse
from ..._osc.containerd.plugins import CRI_PLUGINS, REGISTRY, Plugins
from ..._settings.readers import as_mirrors
from .values import Path, common, leaves, may_be_secret, nested

# Each follows the node's own version, kernel or disk.
_OWN = {"sandbox_image", "pinned_images", "SystemdCgroup", "runtime_type", "default_runtime_name", "snapshotter", "cni"}
_LOGINS = {"auths", "configs", "headers"}


class Runtimes(NamedTuple):
    mirrors: dict[str, list[str]]
    # For an OperatingSystemConfig.
    files: list[Json]
    plugins: list[Json]
    warnings: list[str]


def describe(found: Sequence[AsFound]) -> Runtimes:
    """Only what all of them have."""
    using = [each for each in found if each.containerd_defaults]
    settings = nested(common(list(map(_own_settings, using))))
    described = Runtimes({}, [], [{"path": [name], "values": values} for name, values in settings.items()], [])
    for registry, meaning in common(list(map(_registries, using))).items():
        if meaning is None:
            described.warnings.append(f"{HOSTS}/{registry} has a login or certificates, which new nodes will lack.")
        elif isinstance(meaning, list):
            described.mirrors[registry] = meaning
        else:
            content = {"inline": {"data": meaning}}
            described.files.append({"path": f"{HOSTS}/{registry}/hosts.toml", "permissions": 0o644, "content": content})
    if any(_LOGINS & {*path} for each in using for path, _value in leaves(_plugins(each.containerd_config).config)):
        described.warnings.append(
            "containerd has logins for registries. For new nodes, set slipway_registry_credentials."
        )
    return described


def _registries(found: AsFound) -> dict[str, list[str] | str | None]:
    """Each one's mirrors, or else its file's text, or None for a secret. An adopted node has them in our words."""
    meanings: dict[str, list[str] | str | None] = {}
    for registry, whole in found.registries.items() if _reads_hosts_files(found) else ():
        # A comment may hold an old login.
        text = re.sub(r"""(?m)^[ \t]*#.*\n?|^((?:[^#"'\n]|"[^"\n]*"|'[^'\n]*')+)#.*""", r"\1", whole)
        is_secret = re.search(r"(?i)header|\b(ca|client) *=", text) or may_be_secret("", text)
        meanings[registry] = None if is_secret else _plain_mirrors(registry, text) or text
    return meanings


def _plugins(text: str) -> Plugins:
    with contextlib.suppress(SlipwayError):
        return Plugins({"version": 1, **parse("", text.encode())})
    return Plugins({"version": 1})


def _reads_hosts_files(found: AsFound) -> bool:
    return HOSTS in str(_plugins(found.containerd_config).get((*REGISTRY, "config_path"))).split(":")


def _own_settings(found: AsFound) -> dict[Path, object]:
    """Those that are not containerd's defaults, and name no file or other runtime of this host."""
    defaults, tables = _plugins(found.containerd_defaults), _plugins(found.containerd_config).config.get("plugins", {})
    return {
        path: value
        for path, value in leaves({name: tables[name] for name in CRI_PLUGINS if name in tables})
        if value != (defaults.get(path) or False)
        and not {*path} & {*_OWN, *_LOGINS}
        and not may_be_secret(path[-1], value)
        if not re.search(r"(^|')/", str(value)) and ("runtimes" not in path or "runc" in path)
    }


def _plain_mirrors(registry: str, text: str) -> list[str]:
    """Empty unless slipway_registry_mirrors says the same."""
    upstream = (None, f"https://{registry}", *["https://registry-1.docker.io"] * (registry == "docker.io"))
    with contextlib.suppress(SlipwayError, ValueError, AttributeError):
        content = toml.loads(text)
        options = (pair for host in content.get("host", {}).values() for pair in host.items())
        plain = all(not value or (key == "capabilities" and {*value} == {"pull", "resolve"}) for key, value in options)
        if plain and content.keys() <= {"server", "host"} and content.get("server") in upstream:
            return as_mirrors({registry: list(content.get("host", ()))}, "")[registry]
    return []
