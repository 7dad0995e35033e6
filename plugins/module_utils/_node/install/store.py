"""Private to slipway.kube. Keeps each release in its own folder, off the live path until an OSC links to it."""

from __future__ import annotations

import contextlib
import os
import shutil
import tarfile
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..._base.errors import SlipwayError
from ..._base.versions import parse_version
from ..._model.places import RECORD
from ..._nodespec.artifacts import STORE, folder
from ..._system.commands import run, which
from ..._system.files import make_folders, read_record, sync_filesystems, write_atomically
from .. import systemd
from ..observe import installation
from . import fetch, package_releases

Download = Mapping[str, str]


def lacking(downloads: Sequence[Download]) -> list[Download]:
    def present(download: Download) -> bool:
        place = folder(download["name"], download["version"])
        return os.path.exists(place if download["name"] == "cni_plugins" else f"{place}/{download['name']}")

    return [download for download in downloads if not present(download)]


def stage(downloads: Sequence[Download]) -> None:
    """All or nothing: one bad checksum leaves the host as it was."""
    make_folders(STORE)
    try:
        with tempfile.TemporaryDirectory(dir=STORE, prefix=".partial-") as scratch:
            with ThreadPoolExecutor(4) as pool:
                unpacked = list(pool.map(lambda download: unpack(download, scratch), downloads))
            # A release that is in its place counts as whole.
            sync_filesystems(STORE)
            for download, source in zip(downloads, unpacked):
                target = os.path.dirname(folder(download["name"], download["version"]))
                shutil.rmtree(target, ignore_errors=True)
                os.rename(source, target)
                if os.path.exists("/sys/fs/selinux/enforce") and which("restorecon"):
                    run(["restorecon", "-R", target])
            sync_filesystems(STORE)
    finally:
        with contextlib.suppress(OSError):
            os.rmdir(STORE)


def prune(keep: Sequence[Download]) -> None:
    """Drops what is neither live nor wanted, and what a killed download left."""
    live = read_record(RECORD).get("versions", {})
    wanted = [*live.items(), *((download["name"], download["version"]) for download in keep)]
    kept = {os.path.dirname(folder(name, version)) for name, version in wanted}
    for entry in os.scandir(STORE) if os.path.isdir(STORE) else []:
        # Any crictl is better than none.
        if entry.path not in kept and entry.is_dir(follow_symlinks=False) and not entry.name.startswith("crictl-"):
            shutil.rmtree(entry.path)


def drop_others(download: Download) -> None:
    for path in set(Path(STORE).glob(f"{download['name']}-*")) - {
        Path(folder(download["name"], download["version"])).parent
    }:
        shutil.rmtree(path)


def put_in_place(versions: Mapping[str, str]) -> None:
    """On a node that we did not build, the binaries go where its own are, the way that those came."""
    packaged = {}
    for name, version in versions.items():
        path, source = installation.path_of(name) or "", folder(name, version)
        if installation.package_of(path):
            packaged[name] = f"{os.path.dirname(source)}/{package_releases.file_name()}"
        else:
            write_atomically(path, Path(source, name).read_bytes(), 0o755)
    if packaged:
        package_releases.install(packaged, parse_version(versions["kubelet"]).series)
    systemd.systemctl("daemon-reload")
    systemd.systemctl("restart", "kubelet.service")


def unpack(download: Download, scratch: str) -> str:
    name = download["name"]
    binaries = f"{scratch}/{name}-{download['version']}/bin"
    make_folders(binaries)
    if download.get("package"):
        package_releases.fetch(name, download["version"], os.path.dirname(binaries))
    elif download.get("copy"):
        shutil.copyfile(download["copy"], f"{binaries}/{name}")
    elif download["url"].endswith("gz"):
        archive = f"{binaries}.tgz"
        fetch.save(download, archive)
        _extract(archive, binaries, download["url"])
        os.unlink(archive)
    else:
        fetch.save(download, f"{binaries}/{name}")
    for entry in os.scandir(binaries):
        os.chmod(entry.path, 0o755)
    if name == "containerd" and (result := run([f"{binaries}/{name}", "--version"], check=False)).returncode:
        raise SlipwayError(
            f"containerd {download['version']} does not run here: {result.stderr.strip().replace(binaries, '')} "
            "Choose another slipway_containerd_version, or set slipway_runtime_source: distribution."
        )
    return os.path.dirname(binaries)


def _extract(archive: str, binaries: str, url: str) -> None:
    """Only binaries, and only by their last name, so that nothing lands outside the folder."""
    try:
        with tarfile.open(archive, "r|gz") as members:
            for member in members:
                if member.isfile() and member.mode & 0o100 and (source := members.extractfile(member)):
                    with open(f"{binaries}/{os.path.basename(member.name)}", "wb") as target:
                        shutil.copyfileobj(source, target, 2**20)
    except tarfile.TarError as error:
        raise SlipwayError(f"{url} is not a usable archive: {error}.") from error
