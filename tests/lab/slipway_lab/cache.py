"""The download cache. Each piece is a folder that appears whole or not at all.

A piece may hold `site/` (files for the mirror), `images/` (for the registry) and `offers.json`.
"""

from __future__ import annotations

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from . import paths
from .system import say, write

# Raise this when the way a piece is built changes.
REVISION = 2
PIECES = paths.CACHE / f"r{REVISION}"
SCRATCH = paths.CACHE / "scratch"

KUBERNETES_VERSIONS = ["1.31.4", "1.32.3", "1.33.4", "1.34.0", "1.34.3"]

HOST_IMAGE = "host-image"
# The same, with cloud-init.
CLOUD_IMAGE = "cloud-image"
# These two are built when a lab first has a virtual host.
VM_IMAGE, QEMU = "vm-image", "qemu"
# Raise this number when only the lists of packages change: the other pieces then stay.
PACKAGES = "packages-4"
RUNTIME = "runtime"
LAYERS = "layers"
CONTAINERD_2 = "containerd-2"
NGINX = "nginx"


def kubernetes(version: str) -> str:
    return f"kubernetes-{version}"


REQUIRED = [HOST_IMAGE, CLOUD_IMAGE, PACKAGES, RUNTIME, LAYERS, NGINX, *map(kubernetes, KUBERNETES_VERSIONS)]


def piece(name: str) -> Path:
    return PIECES / name


def complete() -> bool:
    return all(piece(name).exists() for name in REQUIRED)


def contents(name: str) -> list[Path]:
    """The file or folder of that name in each piece that has one."""
    return [path for each in [*REQUIRED, CONTAINERD_2] if (path := piece(each) / name).exists()]


def scratch() -> Path:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=SCRATCH))
    folder.chmod(0o755)
    return folder


def ensure(name: str, build: Callable[[Path], None]) -> None:
    if piece(name).exists():
        return
    started = time.monotonic()
    draft = scratch()
    build(draft)
    PIECES.mkdir(exist_ok=True)
    draft.rename(piece(name))
    say(f"prepared {name} in {time.monotonic() - started:.0f} s")


def offer(draft: Path, **versions: str) -> None:
    write(draft / "offers.json", json.dumps(versions))


def offers() -> dict[str, list[str]]:
    """The versions of each program on the mirror, oldest first."""
    found: dict[str, list[str]] = {"kubernetes": [], "containerd": [], "runc": [], "cni_plugins": []}
    for path in contents("offers.json"):
        for program, version in json.loads(path.read_text()).items():
            found[program].append(version)
    return found
