"""Private to slipway.kube. The `plugins` table of containerd's configuration, whichever version the file has."""

from __future__ import annotations

import copy
from typing import Any

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.places import CONTAINERD_CONFIG as CONFIG

# The keys below `plugins` that lead to a setting.
Path = tuple[str, ...]
CRI, RUNTIME, IMAGES = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images"
CRI_PLUGINS = (CRI, RUNTIME, IMAGES)
RUNTIMES, DEFAULT_RUNTIME = (CRI, "containerd", "runtimes"), (CRI, "containerd", "default_runtime_name")
REGISTRY, SANDBOX_IMAGE = (CRI, "registry"), (CRI, "sandbox_image")
RUNC_TYPE = "io.containerd.runc.v2"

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
HOMES: list[tuple[Path, Path]] = [
    (SANDBOX_IMAGE, (IMAGES, "pinned_images", "sandbox")),
    *(((CRI, key), (IMAGES, key)) for key in _IMAGE_KEYS),
    *(((CRI, "containerd", key), (IMAGES, key)) for key in _SNAPSHOT_KEYS),
    *(((CRI, key), (CRI, key)) for key in _SERVER_KEYS),
    ((CRI,), (RUNTIME,)),
]
# containerd refuses a file that has both of a pair.
RIVALS = {"bin_dir": "bin_dirs", "bin_dirs": "bin_dir"}


def cgroup_driver_of(runtime: str) -> Path:
    return (*RUNTIMES, runtime, "options", "SystemdCgroup")


class Plugins:
    """The `plugins` table, addressed by the paths of either version."""

    def __init__(self, config: Json) -> None:
        self.config = config
        # Every path that `add` has been given.
        self.added: list[Path] = []
        self.moves = HOMES if config["version"] > 2 else [(new, old) for old, new in HOMES]

    def home(self, path: Path) -> Path:
        if path[1:3] == ("containerd", "runtimes") and path[4:] in (("sandbox_mode",), ("sandboxer",)):
            path = (*path[:4], "sandboxer" if self.config["version"] > 2 else "sandbox_mode")
        return next((to + path[len(source) :] for source, to in self.moves if path[: len(source)] == source), path)

    def get(self, path: Path) -> Any:
        return self._at(self.home(path))

    def names_in(self, path: Path) -> list[str]:
        return list(table) if isinstance(table := self.get(path), dict) else []

    def registries_with_tls(self) -> list[str]:
        configs = (*REGISTRY, "configs")
        return [name for name in self.names_in(configs) if self.get((*configs, name, "tls")) is not None]

    def add(self, path: Path, value: Any) -> None:
        if isinstance(value, dict) and value:
            for key, item in value.items():
                self.add((*path, key), item)
            return
        self.added.append(self.home(path))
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

    def remove(self, path: Path) -> None:
        for home in (self.home(path), *(to for source, to in self.moves if source[: len(path)] == path)):
            if isinstance(table := self._at(home[:-1]), dict):
                table.pop(home[-1], None)

    def _at(self, path: Path) -> Any:
        value: Any = self.config
        for key in ("plugins", *path):
            value = value.get(key) if isinstance(value, dict) else None
        return value
