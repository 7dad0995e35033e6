"""Private to slipway.kube. What containerd makes of its configuration and the files that it imports. Pure.

Up to 1.7, a file that has a plugin's table replaces all that earlier files said of that plugin. From 2.0 the tables are
merged. `tests/integration/test_containerd.py` holds these rules against containerd itself.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Optional

from ..._base.errors import SlipwayError
from ..._base.json_data import Json, field_at
from ..._model.places import CONTAINERD_CONFIG as CONFIG
from ..._model.places import CRI_SOCKET
from .config import FIRST_WITH_BIN_DIRS, Release, located, parse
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

# Gives the content of the files that a path or a pattern names, by path. None is for what is no file.
Finder = Callable[[str], Mapping[str, Optional[bytes]]]
# Before it, each file is not migrated by itself: the last file's version counts for all.
_FIRST_TO_MIX_VERSIONS: Release = (2, 3)
_DEFAULT_CNI_FOLDERS = ["/opt/cni/bin", ["/opt/cni/bin"]]


class Loss(NamedTuple):
    """A setting that will not be in force, with the file that is to blame."""

    file: str
    setting: Path
    message: str

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


class Loaded:
    def __init__(self, find: Finder, release: Release) -> None:
        self.files: dict[str, Json] = {}
        self._unreadable: list[Loss] = []
        self.patterns = [CONFIG]
        for pattern in self.patterns:
            for path, data in sorted(find(pattern).items()):
                if path not in self.files:
                    self.files[path] = self._parse(path, data)
                    self.patterns += [located(path, each) for each in self.files[path].get("imports", [])]
        self.files.setdefault(CONFIG, {})
        self._version = self.files[CONFIG].get("version", 1)
        # Whatever is assumed of the release, 1.x reads no later version than 2.
        self._release = max(release, (2, 0)) if self._version > 2 else release
        self._plugins = {path: Plugins({"version": 1, **config}) for path, config in self.files.items()}

    def _parse(self, path: str, data: bytes | None) -> Json:
        try:
            if data is not None:
                return parse(path, data)
            fault = "is named by containerd's imports, but is no file. Correct that list."
        except SlipwayError as error:
            fault = str(error).removeprefix(f"{path}: ")
        self._unreadable.append(Loss(path, (), fault))
        return {}

    @property
    def socket(self) -> str:
        own = [field_at(config, "grpc.address") for config in self.files.values()]
        own += [plugins.get(("io.containerd.server.v1.grpc", "address")) for plugins in self._plugins.values()]
        return next(filter(None, reversed(own)), CRI_SOCKET.removeprefix("unix://"))

    def setting(self, path: Path) -> tuple[str, object]:
        """The file that has the last word on it, and the value there."""
        for file, plugins in reversed(self._plugins.items()):
            value = plugins.get(path)
            if value is not None or (self._release < (2, 0) and plugins.get(path[:1]) is not None):
                return file, value
        return CONFIG, None

    def in_main_file(self, asked: Mapping[Path, object]) -> dict[Path, object]:
        """Those that it has already. A node's sandbox image follows its Kubernetes version."""
        main = self._plugins[CONFIG]
        same = {path: value for path, value in asked.items() if main.get(path) == value}
        return {**same, **{path: value for path, value in asked.items() if path == main.home(SANDBOX_IMAGE)}}

    def losses(self, asked: Mapping[Path, object]) -> list[Loss]:
        settings = self._of_imports({**self._for_default_runtime(asked), **asked})
        return [*self._unreadable, *self._of_versions(), *settings, *self._of_clashes(), *self._of_tls()]

    def _of_versions(self) -> Iterator[Loss]:
        for file, config in self.files.items():
            own, sets_cri = config.get("version", 2), any(name in config.get("plugins", {}) for name in CRI_PLUGINS)
            misread = own < self._version and sets_cri and self._release < _FIRST_TO_MIX_VERSIONS
            if file != CONFIG and (own > self._version or misread):
                yield Loss(
                    file,
                    ("version",),
                    f"is not of version {self._version}, as {CONFIG} is, so containerd would drop the settings of one "
                    f"of them. Write it in version {self._version}, or move its settings to criConfig's plugins.",
                )

    def _for_default_runtime(self, asked: Mapping[Path, object]) -> dict[Path, object]:
        """An import may bring a runtime of its own, and make that the default."""
        name = str(self.setting(DEFAULT_RUNTIME)[1] or "runc")
        driver = self._plugins[CONFIG].home(cgroup_driver_of("runc"))
        is_like_runc = self.setting((*RUNTIMES, name, "runtime_type"))[1] == RUNC_TYPE
        own = self._plugins[CONFIG].home(cgroup_driver_of(name))
        return {own: asked[driver]} if is_like_runc and driver in asked else {}

    def _of_imports(self, asked: Mapping[Path, object]) -> Iterator[Loss]:
        home = self._plugins[CONFIG].home
        for path, wanted in asked.items():
            file, value = self.setting(path)
            # Any pause image will do, and kubeadm names another with most versions.
            if value == wanted or (value and path == home(SANDBOX_IMAGE)):
                continue
            file = self.setting(DEFAULT_RUNTIME)[0] if file == CONFIG else file
            name = ".".join(path[1:])
            # Others may be a registry's password.
            shown = f"{name} = {json.dumps(wanted)}" if not {"auth", "auths", "headers"} & {*path} else name
            why = "replaces that whole table" if value is None and self._release < (2, 0) else "has the last word"
            if file != CONFIG:
                advice = "Set it there too, or move that file's settings to criConfig's plugins."
                yield Loss(file, path, f"{why}, so containerd would lose {shown} in {path[0]}. {advice}")

    def _of_clashes(self) -> Iterator[Loss]:
        """With each of these, containerd runs without CRI."""
        file, mirrors = self.setting((*REGISTRY, "mirrors"))
        if mirrors and self.setting((*REGISTRY, "config_path"))[1]:
            advice = "Move them to criConfig's registries."
            yield Loss(
                file, (*REGISTRY, "mirrors"), f"containerd runs no CRI with mirrors beside config_path. {advice}"
            )
        (first, folder), (second, folders) = (self.setting((CRI, "cni", key)) for key in ("bin_dir", "bin_dirs"))
        # It takes its own default for a list that was not given.
        if self._release >= FIRST_WITH_BIN_DIRS and folder and folders and [folder, folders] != _DEFAULT_CNI_FOLDERS:
            advice = "Set the folder in criConfig's plugins alone."
            yield Loss(second if first == CONFIG else first, (CRI, "cni"), f"sets bin_dir beside bin_dirs. {advice}")
        for file, config in self.files.items():
            if {"cri", *CRI_PLUGINS} & {*config.get("disabled_plugins", ())}:
                yield Loss(file, ("disabled_plugins",), "turns CRI off. Take it out of disabled_plugins there.")

    def _of_tls(self) -> Iterator[Loss]:
        for file, plugins in self._plugins.items() if self._release >= (2, 0) else ():
            for name in plugins.registries_with_tls():
                path = (*REGISTRY, "configs", name, "tls")
                yield Loss(
                    file,
                    path,
                    f"containerd 2 ignores registry.configs.{name}.tls. Move that to criConfig's registries, and take "
                    f"it out, for example with the plugin patch {{op: remove, path: [{', '.join(path)}]}}.",
                )
