"""Debian's docker-registry, run from its unpacked package so that the machine gains no service."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from . import cache, debian, paths
from .system import link, write
from .topology import GATEWAY

PORT = 5000
URL = f"http://{GATEWAY}:{PORT}"


def fill(storage: Path, stores: Sequence[Path]) -> None:
    """Lay images out as the registry's filesystem driver keeps them. Linking takes no time, unlike pushing."""
    root = storage / "docker/registry/v2"
    for store in stores:
        for blob in store.glob("?" * 64):
            link(root / "blobs/sha256" / blob.name[:2] / blob.name / "data", blob)
        for name, digest in json.loads((store / "index.json").read_text()).items():
            path, _colon, tag = name.partition("/")[2].partition(":")
            repository = root / "repositories" / path
            by_digest = digest.replace(":", "/")
            for folder in (f"revisions/{by_digest}", f"tags/{tag}/current", f"tags/{tag}/index/{by_digest}"):
                write(repository / "_manifests" / folder / "link", digest)
            manifest = json.loads((store / digest.partition(":")[2]).read_text())
            for part in (manifest["config"], *manifest["layers"]):
                write(repository / "_layers" / part["digest"].replace(":", "/") / "link", part["digest"])


def set_up() -> list[str | Path]:
    """Return the command that serves the cached images."""
    folder = paths.STATE / "registry"
    fill(folder, cache.contents("images"))
    config = {
        "version": "0.1",
        "log": {"level": "error"},
        "storage": {"filesystem": {"rootdirectory": str(folder)}},
        "http": {"addr": f":{PORT}"},
    }
    write(folder / "config.yml", json.dumps(config))
    return debian.with_host_libraries(debian.tree() / "usr/bin/docker-registry", "serve", folder / "config.yml")
