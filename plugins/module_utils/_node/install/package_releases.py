"""Private to slipway.kube. Kubernetes from apt or dnf, whose repositories hold one minor each."""

from __future__ import annotations

import contextlib
import functools
import glob
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence

from ..._base.errors import SlipwayError
from ..._base.versions import parse_version
from ..._system.commands import run
from ..._system.files import read_text, write_atomically
from .packages import QUIET, manager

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
        run(["apt-get", "update", "-q", "-oAPT::Update::Error-Mode=any", *options], timeout=300)
        yield options


def _builds(name: str, options: Sequence[str]) -> dict[str, str]:
    """For each release, its newest build."""
    if manager() == "dnf":
        builds = run(
            [*_DNF, "repoquery", *options, "--queryformat=%{version}-%{release}\n", name], timeout=300
        ).stdout.split()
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
                run([*_DNF, "download", *options, f"--destdir={scratch}", f"{name}-{build}"], timeout=900)
            else:
                run(
                    ["apt-get", "download", "-q", "-oAPT::Sandbox::User=root", *options, f"{name}={build}"],
                    timeout=900,
                    cwd=scratch,
                )
            package = shutil.move(f"{scratch}/{os.listdir(scratch)[0]}", f"{folder}/{file_name()}")
            with open(package, "rb") as source, open(f"{scratch}/files.tar", "wb") as target:
                argv = ["rpm2archive", "-"] if manager() == "dnf" else ["dpkg-deb", "--fsys-tarfile", "-"]
                subprocess.run(argv, stdin=source, stdout=target, check=False)
            run(["tar", "-xf", f"{scratch}/files.tar", "-C", scratch, "--wildcards", f"*bin/{name}"])
            shutil.move(
                next(iter(glob.glob(f"{glob.escape(scratch)}/**/bin/{name}", recursive=True))), f"{folder}/bin/{name}"
            )


def file_name() -> str:
    return "package.rpm" if manager() == "dnf" else "package.deb"


def install(files: Mapping[str, str], series: str) -> None:
    """By package name. What was held stays held, and the repository follows."""
    for path, text in _sources().items():
        if (moved := repointed(text, series)) != text:
            write_atomically(path, moved.encode(), os.stat(path).st_mode & 0o777)
    if manager() == "dnf":
        locked = [name for name in files if name in run(["dnf", "-q", "versionlock", "list"], check=False).stdout]
        run([*_DNF, "--refresh", "install", *files.values()], timeout=900)
        for verb in ("delete", "add") if locked else ():
            run(["dnf", "-q", "versionlock", verb, *locked])
        return
    held = files.keys() & run(["apt-mark", "showhold"]).stdout.split()
    # For what the packages depend on. An unrelated repository that is down must not stop us.
    run(["apt-get", "update", "-q"], check=False, timeout=300)
    options = ["-qy", "--no-remove", "--allow-downgrades", "--allow-change-held-packages", "-oDPkg::Lock::Timeout=300"]
    try:
        run(
            ["apt-get", "install", *options, "-oDpkg::Options::=--force-confold", *files.values()],
            timeout=900,
            env=QUIET,
        )
    finally:
        if held:
            run(["apt-mark", "hold", *sorted(held)])
