"""Private to slipway.kube. Turns a criConfig into containerd's files. Pure."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

from .._base.errors import SlipwayError
from .._base.validation import problems
from .._model import places
from . import toml
from .document import refuse
from .schema import values_of

CONFIG = places.CONTAINERD_CONFIG
HOSTS = "/etc/containerd/certs.d"
HEADER = "# Written from an OperatingSystemConfig. The next apply undoes changes made here.\n"
CRI, RUNTIME, IMAGES = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images"

_IMAGE_KEYS = (
    *("registry", "image_decryption", "max_concurrent_downloads", "stats_collect_period"),
    *("image_pull_progress_timeout", "image_pull_with_sync_fs"),
)
_SNAPSHOT_KEYS = ("snapshotter", "disable_snapshot_annotations", "discard_unpacked_layers")
_SERVER_KEYS = (
    *("disable_tcp_service", "stream_server_address", "stream_server_port", "stream_idle_timeout"),
    *("enable_tls_streaming", "x509_key_pair_streaming"),
)
# Each setting's home in versions 2 and 3. The first that fits applies.
HOMES: list[tuple[tuple[str, ...], tuple[str, ...]]] = [
    ((CRI, "sandbox_image"), (IMAGES, "pinned_images", "sandbox")),
    *(((CRI, key), (IMAGES, key)) for key in _IMAGE_KEYS),
    *(((CRI, "containerd", key), (IMAGES, key)) for key in _SNAPSHOT_KEYS),
    *(((CRI, key), (CRI, key)) for key in _SERVER_KEYS),
    ((CRI,), (RUNTIME,)),
]
VERSION_1_NAMES = {
    "cri": CRI,
    "cgroups": "io.containerd.monitor.v1.cgroups",
    "linux": "io.containerd.runtime.v1.linux",
    "opt": "io.containerd.internal.v1.opt",
    "restart": "io.containerd.internal.v1.restart",
    "scheduler": "io.containerd.gc.v1.scheduler",
    **{name: f"io.containerd.snapshotter.v1.{name}" for name in ("aufs", "btrfs", "devmapper", "overlayfs", "zfs")},
}
SHAPE = {"plugins": dict, "disabled_plugins": [str], "required_plugins": [str]}
# containerd refuses a file that has both of a pair.
RIVALS = {"bin_dir": "bin_dirs", "bin_dirs": "bin_dir"}


def hosts_files(cri: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for registry in cri.get("containerd", {}).get("registries", []):
        hosts = {
            host["url"]: {
                "capabilities": host.get("capabilities") or ["pull", "resolve"],
                **({"ca": host["caCerts"]} if host.get("caCerts") else {}),
                **({"override_path": True} if host.get("overridePath") else {}),
            }
            for host in registry.get("hosts", [])
        }
        server = {"server": registry["server"]} if "server" in registry else {}
        yield f"{HOSTS}/{registry['upstream']}/hosts.toml", HEADER + toml.dumps({**server, "host": hosts})


def edit(base: bytes, cri: dict[str, Any], native_version: Callable[[], int]) -> bytes:
    """`base` with the settings of `cri`; byte for byte, comments and all, if it has them already."""
    try:
        return _edit(base, cri, native_version)
    except RecursionError:
        raise SlipwayError(f"{CONFIG}: its tables, or those that criConfig adds, are nested too deeply.") from None


def is_edit_of(base: bytes, cri: dict[str, Any], present: bytes) -> bool:
    """Whether `edit` gives the settings that are `present`. The format and the sandbox image are the host's choice."""
    try:
        settings = toml.loads(present.decode("utf-8-sig"))
        version = settings["version"]
        image = _Plugins(settings).get((CRI, "sandbox_image"))
    except (KeyError, TypeError, ValueError):
        return False
    edits = {**({"sandboxImage": image} if image else {}), **cri.get("containerd", {})}
    return toml.loads(edit(base, {**cri, "containerd": edits}, lambda: version).decode("utf-8-sig")) == settings


def _edit(base: bytes, cri: dict[str, Any], native_version: Callable[[], int]) -> bytes:
    try:
        found = toml.loads(base.decode("utf-8-sig"))
    except ValueError as error:
        reason = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise SlipwayError(f"{CONFIG}: {reason}. Correct or delete the file.") from None
    for key, rule in SHAPE.items():
        refuse(CONFIG, list(problems(found[key], rule, key)) if key in found else [])
    config = {"version": 1, **copy.deepcopy(found)}
    if config["version"] == 1:
        _leave_version_1(config, native_version)
    if config["version"] not in (2, 3, 4):
        raise SlipwayError(f"{CONFIG}: version {config['version']!r} is unknown. Versions 1 to 4 can be edited.")
    if "disabled_plugins" in config:
        config["disabled_plugins"] = [name for name in config["disabled_plugins"] if name not in (CRI, RUNTIME, IMAGES)]

    plugins, settings = _Plugins(config), cri.get("containerd", {})
    runtimes = (CRI, "containerd", "runtimes")
    if "cgroupDriver" in cri:
        plugins.add((*runtimes, "runc", "options", "SystemdCgroup"), cri["cgroupDriver"] == "systemd")
    if "sandboxImage" in settings:
        plugins.add((CRI, "sandbox_image"), settings["sandboxImage"])
    for patch in settings.get("plugins", []):
        if patch.get("op") == "remove":
            plugins.remove(tuple(patch["path"]))
        else:
            plugins.add(tuple(patch["path"]), values_of(patch.get("values", {})))
    _use_hosts_files(plugins, bool(settings.get("registries")))
    # containerd 1.7 drops its built-in runc entry as soon as the file names any runtime.
    default = plugins.get((CRI, "containerd", "default_runtime_name")) or "runc"
    uses_runc = plugins.get((*runtimes, "runc")) is not None or (plugins.get(runtimes) and default == "runc")
    if uses_runc and not plugins.get((*runtimes, "runc", "runtime_type")):
        plugins.add((*runtimes, "runc", "runtime_type"), "io.containerd.runc.v2")
    return base if config == found else (HEADER + toml.dumps(config)).encode()


def _leave_version_1(config: dict[str, Any], native_version: Callable[[], int]) -> None:
    """Version 1, which Docker's package ships, has short plugin names and ignores the long ones."""

    def long_name(name: str) -> str:
        if "." not in name and name not in VERSION_1_NAMES:
            raise SlipwayError(f"{CONFIG}: the plugin {name} has a version 1 name. Convert the file to version 2.")
        return VERSION_1_NAMES.get(name, name)

    config["version"] = 2 if config.get("plugins") else native_version()
    config["plugins"] = {long_name(name): table for name, table in config.get("plugins", {}).items()}
    for key in config.keys() & {"disabled_plugins", "required_plugins"}:
        config[key] = list(map(long_name, config[key]))


def _use_hosts_files(plugins: _Plugins, needed: bool) -> None:
    if plugins.get((CRI, "registry", "mirrors")):
        if needed:
            raise SlipwayError(
                f"{CONFIG}: containerd cannot use both its registry.mirrors and criConfig's registries. Move the "
                f"mirrors to registries, and add the plugin patch {{op: remove, path: [{CRI}, registry, mirrors]}}."
            )
        return
    # containerd 2.2 prints this list as its default, yet its transfer service reads a list as one folder.
    folders = str(plugins.get((CRI, "registry", "config_path")) or "").replace(f"{HOSTS}:/etc/docker/certs.d", HOSTS)
    if not folders or (needed and HOSTS not in folders.split(":")):
        folders = f"{HOSTS}:{folders}".rstrip(":")
    plugins.add((CRI, "registry", "config_path"), folders)


class _Plugins:
    """The `plugins` table, addressed by the paths of either version."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        self.moves = HOMES if config["version"] > 2 else [(new, old) for old, new in HOMES]

    def home(self, path: tuple[str, ...]) -> tuple[str, ...]:
        if path[1:3] == ("containerd", "runtimes") and path[4:] in (("sandbox_mode",), ("sandboxer",)):
            path = (*path[:4], "sandboxer" if self.config["version"] > 2 else "sandbox_mode")
        return next((to + path[len(source) :] for source, to in self.moves if path[: len(source)] == source), path)

    def get(self, path: tuple[str, ...]) -> Any:
        return self._at(self.home(path))

    def add(self, path: tuple[str, ...], value: Any) -> None:
        if isinstance(value, dict) and value:
            for key, item in value.items():
                self.add((*path, key), item)
            return
        *parents, last = ("plugins", *self.home(path))
        table = self.config
        for key in parents:
            table = table.setdefault(key, {})
            if not isinstance(table, dict):
                raise SlipwayError(f"{CONFIG}: cannot set {'.'.join(path)}, because {key} is not a table.")
        if value != {} or last not in table:
            table[last] = copy.deepcopy(value)
        if parents[-1] == "cni" and last in RIVALS and value:
            table.pop(RIVALS[last], None)

    def remove(self, path: tuple[str, ...]) -> None:
        for home in (self.home(path), *(to for source, to in self.moves if source[: len(path)] == path)):
            if isinstance(table := self._at(home[:-1]), dict):
                table.pop(home[-1], None)

    def _at(self, path: tuple[str, ...]) -> Any:
        value: Any = self.config
        for key in ("plugins", *path):
            value = value.get(key) if isinstance(value, dict) else None
        return value
