"""Private to slipway.kube. Turns a criConfig into containerd's files. Pure."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator
from typing import NamedTuple

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.validation import problems
from ..._model.places import CONTAINERD_CONFIG as CONFIG
from ..._model.places import CONTAINERD_DROP_INS as DROP_INS
from .. import toml
from ..document import refuse
from ..schema import values_of
from .plugins import (
    CRI,
    CRI_PLUGINS,
    DEFAULT_RUNTIME,
    REGISTRY,
    RUNC_TYPE,
    RUNTIMES,
    SANDBOX_IMAGE,
    Path,
    Plugins,
    cgroup_driver_of,
)

# containerd's major and minor version.
Release = tuple[int, int]
# Every later release reads what this one does, so it stands for one that is unknown.
OLDEST: Release = (1, 7)
FIRST_WITH_BIN_DIRS: Release = (2, 1)
HOSTS = "/etc/containerd/certs.d"
HEADER = "# Written from an OperatingSystemConfig. The next apply undoes changes made here.\n"
VERSION_1_NAMES = {
    "cri": CRI,
    "cgroups": "io.containerd.monitor.v1.cgroups",
    "linux": "io.containerd.runtime.v1.linux",
    "opt": "io.containerd.internal.v1.opt",
    "restart": "io.containerd.internal.v1.restart",
    "scheduler": "io.containerd.gc.v1.scheduler",
    **{name: f"io.containerd.snapshotter.v1.{name}" for name in ("aufs", "btrfs", "devmapper", "overlayfs", "zfs")},
}
_SYNCED_PULLS = (CRI, "image_pull_with_sync_fs")
# With synced pulls, containerd 2.1 and later go round their transfer service, which alone runs image verifiers.
_TRANSFER_PLUGINS = ("io.containerd.transfer.v1.local", "io.containerd.image-verifier.v1.bindir")
VERIFIERS = "/opt/containerd/image-verifier/bin"
SHAPE = {"plugins": dict, "disabled_plugins": [str], "required_plugins": [str], "imports": [str]}


class Edited(NamedTuple):
    """`asked` has the settings that the criConfig stands for."""

    data: bytes
    asked: dict[Path, object]


def hosts_files(cri: Json) -> Iterator[tuple[str, str]]:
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


def is_drop_in(path: str) -> bool:
    return os.path.dirname(path) == DROP_INS and path.endswith(".toml")


def parse(path: str, data: bytes) -> Json:
    try:
        found = toml.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        reason = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise SlipwayError(f"{path}: {reason}. Correct or delete the file.") from None
    for key, rule in SHAPE.items():
        refuse(path, list(problems(found[key], rule, key)) if key in found else [])
    if not all(each.isprintable() for each in found.get("imports", ())):
        raise SlipwayError(f"{path}: an entry of imports is no path.")
    if found.get("version", 1) not in (1, 2, 3, 4):
        raise SlipwayError(f"{path}: version {found['version']!r} is unknown. Versions 1 to 4 can be edited.")
    return found


def edit(base: bytes, cri: Json, release: Release, with_defaults: bool = True) -> Edited:
    """`base` with the settings of `cri`; byte for byte, comments and all, if it has them already.

    See `_add_defaults` for what a running node may do without.
    """
    try:
        found = parse(CONFIG, base)
        plugins = _with_settings(copy.deepcopy(found), cri, release)
        if with_defaults:
            _add_defaults(plugins, cri, release)
        asked = {path: value for path in plugins.added if (value := plugins.get(path)) not in (None, {})}
        return Edited(base if plugins.config == found else (HEADER + toml.dumps(plugins.config)).encode(), asked)
    except RecursionError:
        raise SlipwayError(f"{CONFIG}: its tables, or those that criConfig adds, are nested too deeply.") from None


def is_edit_of(base: bytes, cri: Json, release: Release, present: bytes) -> bool:
    """Whether `edit` gives the settings that are `present`. The sandbox image is the host's choice."""
    try:
        settings = toml.loads(present.decode("utf-8-sig"))
        image = Plugins(settings).get(SANDBOX_IMAGE)
    except (KeyError, TypeError, ValueError):
        return False
    cri = {**cri, "containerd": {**({"sandboxImage": image} if image else {}), **cri.get("containerd", {})}}
    ways = (cri, True), (cri, False), (for_verifiers(cri), True)
    return any(parse(CONFIG, edit(base, each, release, whole).data) == settings for each, whole in ways)


def has_settings(base: bytes, cri: Json) -> bool:
    """Whether the file says all that `cri` names, even if it lacks what an edit would add unasked."""
    try:
        present = Plugins({"version": 1, **parse(CONFIG, base)})
    except SlipwayError:
        return False
    asked, settings = Plugins(copy.deepcopy(present.config)), cri.get("containerd", {})
    _add_named(asked, cri)
    folders = str(present.get((*REGISTRY, "config_path"))).split(":")
    return asked.config == present.config and (HOSTS in folders or not settings.get("registries"))


def for_verifiers(cri: Json) -> Json:
    """`cri` for a host that has image verifiers, which need no setting to run."""
    settings, unsynced = cri.get("containerd", {}), {"path": [CRI], "values": {_SYNCED_PULLS[1]: False}}
    return {**cri, "containerd": {**settings, "plugins": [unsynced, *settings.get("plugins", [])]}}


def _with_settings(found: Json, cri: Json, release: Release) -> Plugins:
    config = {"version": 1, **found}
    if config["version"] == 1:
        _leave_version_1(config, release)
    if "disabled_plugins" in config:
        # In a file of a later version, the short name makes containerd refuse to start.
        config["disabled_plugins"] = [name for name in config["disabled_plugins"] if name not in ("cri", *CRI_PLUGINS)]

    plugins, settings = Plugins(config), cri.get("containerd", {})
    _add_named(plugins, cri)
    _use_hosts_files(plugins, bool(settings.get("registries")), release)
    # containerd 1.7 drops its built-in runc entry as soon as the file names any runtime.
    default = plugins.get(DEFAULT_RUNTIME) or "runc"
    uses_runc = plugins.get((*RUNTIMES, "runc")) is not None or (plugins.get(RUNTIMES) and default == "runc")
    if uses_runc and not plugins.get((*RUNTIMES, "runc", "runtime_type")):
        plugins.add((*RUNTIMES, "runc", "runtime_type"), RUNC_TYPE)
    return plugins


def _add_named(plugins: Plugins, cri: Json) -> None:
    settings = cri.get("containerd", {})
    if "cgroupDriver" in cri:
        plugins.add(cgroup_driver_of("runc"), cri["cgroupDriver"] == "systemd")
    if "sandboxImage" in settings:
        plugins.add(SANDBOX_IMAGE, settings["sandboxImage"])
    for patch in settings.get("plugins", []):
        if patch.get("op") == "remove":
            plugins.remove(tuple(patch["path"]))
        else:
            plugins.add(tuple(patch["path"]), values_of(patch.get("values", {})))


def _add_defaults(plugins: Plugins, cri: Json, release: Release) -> None:
    """What no field names. A change of this file takes a drain, so a running node gets these with its next one."""
    imports, drop_ins = plugins.config.setdefault("imports", []), f"{DROP_INS}/*.toml"
    if drop_ins not in (located(CONFIG, pattern) for pattern in imports):
        imports.append(drop_ins)
    for name in plugins.names_in(RUNTIMES) if "cgroupDriver" in cri else ():
        driver = cgroup_driver_of(name)
        if plugins.get((*RUNTIMES, name, "runtime_type")) == RUNC_TYPE and plugins.home(driver) not in plugins.added:
            plugins.add(driver, cri["cgroupDriver"] == "systemd")
    # Or a power cut leaves the image that the kubelet was pulling broken for good.
    if all(plugins.get(path) is None for path in (_SYNCED_PULLS, *((name,) for name in _TRANSFER_PLUGINS))):
        plugins.add(_SYNCED_PULLS, True)
        # It is not among what was asked for, so an import may overrule it.
        plugins.added.pop()
    # containerd 2.4 is due to drop bin_dir. It renames the key itself in a file of version 2.
    folder = plugins.get((CRI, "cni", "bin_dir"))
    if folder and plugins.config["version"] > 2 and release >= FIRST_WITH_BIN_DIRS:
        plugins.add((CRI, "cni", "bin_dirs"), [folder])


def located(importer: str, pattern: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(importer), pattern))


def _leave_version_1(config: Json, release: Release) -> None:
    """Version 1, which Docker's package ships, has short plugin names and ignores the long ones."""

    def long_name(name: str) -> str:
        if "." not in name and name not in VERSION_1_NAMES:
            raise SlipwayError(f"{CONFIG}: the plugin {name} has a version 1 name. Convert the file to version 2.")
        return VERSION_1_NAMES.get(name, name)

    config["version"] = 2 if config.get("plugins") or release < (2, 0) else 3
    config["plugins"] = {long_name(name): table for name, table in config.get("plugins", {}).items()}
    for key in config.keys() & {"disabled_plugins", "required_plugins"}:
        config[key] = list(map(long_name, config[key]))


def _use_hosts_files(plugins: Plugins, needed: bool, release: Release) -> None:
    """containerd runs without CRI if it has a `config_path` beside one of the older ways to set up a registry."""
    older: list[Path] = [("mirrors",)] if plugins.get((*REGISTRY, "mirrors")) else []
    older += [("configs", name, "tls") for name in plugins.registries_with_tls() if release < (2, 0)]
    if older and needed:
        raise SlipwayError(
            f"{CONFIG}: containerd cannot use both its registry.{'.'.join(older[0])} and criConfig's registries. Move "
            f"that to registries, and add the plugin patch {{op: remove, path: [{', '.join((*REGISTRY, *older[0]))}]}}."
        )
    if older:
        return
    # containerd 2.2 prints this list as its default, yet its transfer service reads a list as one folder.
    folders = str(plugins.get((*REGISTRY, "config_path")) or "").replace(f"{HOSTS}:/etc/docker/certs.d", HOSTS)
    if not folders or (needed and HOSTS not in folders.split(":")):
        folders = f"{HOSTS}:{folders}".rstrip(":")
    plugins.add((*REGISTRY, "config_path"), folders)
