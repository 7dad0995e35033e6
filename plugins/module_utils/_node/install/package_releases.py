"""Private to slipway.kube. Kubernetes from apt or dnf, whose repositories hold one minor each."""

from __future__ import annotations

import contextlib
import functools
import glob
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..._base.errors import SlipwayError
from ..._base.versions import parse_version
from ..._system.commands import run
from ..._system.files import read_text, write_atomically
from . import package_manager
from .package_manager import manager

_SOURCES = (
    "/etc/apt/sources.list",
    "/etc/apt/sources.list.d/*.list",
    "/etc/apt/sources.list.d/*.sources",
    "/etc/yum.repos.d/*.repo",
)
# CRI-O's repository is named alike, and follows its own releases.
_MINOR = re.compile(r"(?m)^(?![^\n]*cri-o)([^#\n]*?\b(?:https?|file):\S*?(?:core|kube|k8s)\S*?/v)1\.\d+(?=[/:])")
_DNF = ("dnf", "-qy", "--setopt=disable_excludes=all,*", "--disableplugin=versionlock")


def repointed(text: str, series: str) -> str:
    return _MINOR.sub(lambda found: found[1] + series, text)


def _sources() -> dict[str, str]:
    texts = {path: read_text(path) or "" for pattern in _SOURCES for path in sorted(glob.glob(pattern))}
    # A repository of the user's own may hold all minors.
    return {path: text for path, text in texts.items() if _MINOR.search(text)} or texts


@contextlib.contextmanager
def _as_if(series: str) -> Iterator[list[str]]:
    """Options with which the package manager sees that minor's repository, and leaves its own lists alone."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        os.chmod(scratch, 0o755)
        for number, (path, text) in enumerate(_sources().items()):
            write_atomically(
                f"{scratch}/sources/{number}-{os.path.basename(path)}", repointed(text, series).encode(), 0o600
            )
        if manager() == "dnf":
            yield [f"--setopt=reposdir={scratch}/sources", f"--setopt=cachedir={scratch}/cache"]
            return
        folders = {"Etc::sourcelist": "/dev/null", "Etc::sourceparts": f"{scratch}/sources", "State::lists": scratch}
        options = [
            f"-oDir::{name}={path}"
            for name, path in {**folders, "Cache::pkgcache": "", "Cache::srcpkgcache": ""}.items()
        ]
        package_manager.run(["apt-get", "update", "-q", "-oAPT::Update::Error-Mode=any", *options], 300)
        yield options


def _builds(name: str, options: Sequence[str]) -> dict[str, str]:
    """For each release, its newest build."""
    if manager() == "dnf":
        # pkgs.k8s.io has all architectures in one repository.
        query = ["repoquery", f"--arch={platform.machine()}", "--queryformat=%{version}-%{release}\n", name]
        listed = run([*_DNF, *options, *query], timeout=300).stdout.split()
        builds = sorted(listed, key=lambda build: [int(number) for number in re.findall(r"\d+", build)])
    else:
        rows = run(["apt-cache", "madison", *options, name]).stdout.splitlines()
        builds = [row.split("|")[1].strip() for row in reversed(rows) if "|" in row]
    return {found[1]: build for build in builds if (found := re.fullmatch(r"(\d+\.\d+\.\d+)(-.*)?", build))}


@functools.cache
def offered(series: str) -> list[str]:
    """The releases of that minor, oldest first."""
    with _as_if(series) as options:
        return sorted(
            (each for each in _builds("kubelet", options) if each.startswith(f"{series}.")), key=parse_version
        )


def fetch(name: str, version: str, folder: str) -> None:
    """Leaves the package in the folder, and its program in `bin`, to be run before it is installed."""
    with _as_if(parse_version(version).series) as options:
        if not (build := _builds(name, options).get(version)):
            raise SlipwayError(f"no repository of this host has the package {name} {version}.")
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            if manager() == "dnf":
                _download_rpm(f"{name}-{build}.{platform.machine()}", options, scratch)
            else:
                argv = ["apt-get", "download", "-q", "-oAPT::Sandbox::User=root", *options, f"{name}={build}"]
                run(argv, timeout=900, cwd=scratch)
            package = shutil.move(f"{scratch}/{os.listdir(scratch)[0]}", f"{folder}/{file_name()}")
    _extract(package, name, f"{folder}/bin/{name}")


def _download_rpm(package: str, options: Sequence[str], folder: str) -> None:
    """dnf checks no signature of a download, nor of a local file. It does in a trial, by the repository's settings."""
    verb = "install" if run(["rpm", "-q", package], check=False).returncode else "reinstall"
    package_manager.run([*_DNF, *options, "--setopt=tsflags=test", verb, package])
    run([*_DNF, "download", *options, f"--destdir={folder}", package], timeout=900)


def _extract(package: str, name: str, target: str) -> None:
    argv = ["rpm2archive", "-"] if manager() == "dnf" else ["dpkg-deb", "--fsys-tarfile", "-"]
    with open(package, "rb") as source, tempfile.TemporaryFile(dir=os.path.dirname(package)) as files:
        subprocess.run(argv, stdin=source, stdout=files, check=False)
        files.seek(0)
        with contextlib.suppress(tarfile.TarError), tarfile.open(fileobj=files) as archive:
            for member in archive:
                if member.name.endswith(f"bin/{name}") and (binary := archive.extractfile(member)):
                    Path(target).write_bytes(binary.read())
                    return
    raise SlipwayError(f"the package {name} cannot be unpacked, or has no binary of that name.")


def file_name() -> str:
    return "package.rpm" if manager() == "dnf" else "package.deb"


def install(files: Mapping[str, str], series: str) -> None:
    """By package name. What was held stays held, and the repository follows."""
    for path, text in _sources().items():
        if (moved := repointed(text, series)) != text:
            write_atomically(path, moved.encode(), os.stat(path).st_mode & 0o777)
    if manager() == "dnf":
        locked = [name for name in files if name in run(["dnf", "-q", "versionlock", "list"], check=False).stdout]
        package_manager.run([*_DNF, "--refresh", "install", *files.values()])
        for verb in ("delete", "add") if locked else ():
            run(["dnf", "-q", "versionlock", verb, *locked])
        return
    held = files.keys() & run(["apt-mark", "showhold"]).stdout.split()
    # For what the packages depend on. An unrelated repository that is down must not stop us.
    package_manager.run(["apt-get", "update", "-q"], 300, check=False)
    options = ["-qy", "--no-remove", "--allow-downgrades", "--allow-change-held-packages"]
    try:
        package_manager.run(["apt-get", "install", *options, "-oDpkg::Options::=--force-confold", *files.values()])
    finally:
        if held:
            package_manager.run(["apt-mark", "hold", *sorted(held)])
