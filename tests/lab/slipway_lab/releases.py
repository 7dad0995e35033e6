"""Programs laid out as on their makers' download sites, with the same checksum files."""

from __future__ import annotations

import os
import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import cache, debian
from .system import LabError, run, sha256, write


def _archive(path: Path, members: Mapping[str, Path], checksum_suffix: str) -> None:
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz", compresslevel=1, dereference=True) as archive:
        for name, source in members.items():
            archive.add(source, name, recursive=False)
    write(path.with_name(path.name + checksum_suffix), f"{sha256(path)}  {path.name}\n")


def _publish_containerd(site: Path, version: str, tree: Path) -> None:
    programs = tree / "usr/bin"
    members = {f"bin/{name}": programs / name for name in ("containerd", "containerd-shim-runc-v2", "ctr")}
    path = site / f"containerd/v{version}/containerd-{version}-linux-amd64.tar.gz"
    _archive(path, {"bin": programs, **members}, ".sha256sum")


def _publish_cni_plugins(site: Path, version: str, tree: Path) -> None:
    programs = tree / "usr/lib/cni"
    members = {f"./{path.name}": path for path in sorted(programs.iterdir())}
    path = site / f"cni-plugins/v{version}/cni-plugins-linux-amd64-v{version}.tgz"
    _archive(path, {"./": programs, **members}, ".sha256")


def runc_checksums(digest: str) -> str:
    """Upstream's shape: one clearsigned list for every architecture. Only the amd64 line is real."""
    files = {"runc.386": "0" * 64, "runc.amd64": digest, "runc.arm64": "1" * 64, "runc.tar.xz": "2" * 64}
    lines = "".join(f"{value}  {name}\n" for name, value in files.items())
    return (
        f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{lines}"
        f"-----BEGIN PGP SIGNATURE-----\n\n{'A' * 64}\n=AAAA\n-----END PGP SIGNATURE-----\n"
    )


def _publish_runc(site: Path, version: str, tree: Path) -> None:
    folder = site / f"runc/v{version}"
    folder.mkdir(parents=True)
    program = next(tree.glob("usr/*bin/runc")).resolve()
    os.link(program, folder / "runc.amd64")
    write(folder / "runc.sha256sum", runc_checksums(sha256(program)))


def build_runtime(draft: Path) -> None:
    packages = cache.piece(cache.PACKAGES) / "site/debian"
    containerd, runc, plugins = (
        debian.upstream_version(packages, name) for name in ("containerd", "runc", "containernetworking-plugins")
    )
    _publish_containerd(draft / "site", containerd, debian.tree())
    _publish_runc(draft / "site", runc, debian.tree())
    _publish_cni_plugins(draft / "site", plugins, debian.tree())
    cache.offer(draft, containerd=containerd, runc=runc, cni_plugins=plugins)


def build_containerd_2(mirror: str, draft: Path) -> None:
    (package,) = debian.Apt(mirror, "testing").download(["containerd"], dependencies=False)
    version = debian.upstream_version(package.parent, "containerd")
    if not version.startswith("2."):
        raise LabError(f"Debian testing has containerd {version}")
    tree = cache.scratch()
    run("dpkg-deb", "--extract", package, tree)
    # Testing's C library moves on, and one day this build will need a newer one than the hosts have.
    run(*debian.with_host_libraries(tree / "usr/bin/containerd", "--version"))
    _publish_containerd(draft / "site", version, tree)
    cache.offer(draft, containerd=version)


def kubernetes_folder(site: Path, version: str) -> Path:
    return site / f"kubernetes/v{version}/bin/linux/amd64"


def publish_kubernetes(site: Path, version: str, programs: Path) -> None:
    folder = kubernetes_folder(site, version)
    folder.mkdir(parents=True)
    for name in ("kubeadm", "kubectl", "kubelet"):
        os.link(programs / name, folder / name)
        write(folder / f"{name}.sha256", sha256(folder / name))


def publish_stable_markers(site: Path, versions: Iterable[str]) -> None:
    for version in sorted(versions, key=lambda text: [int(part) for part in text.split(".")]):
        for name in ("stable.txt", f"stable-{version.rpartition('.')[0]}.txt"):
            write(site / "kubernetes" / name, f"v{version}")
