"""What the lab needs of the machine it runs on."""

from __future__ import annotations

import os
import platform
import shutil
from collections.abc import Mapping
from pathlib import Path

from .system import LabError, run, say

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
PACKAGE_OF = {
    "ip": "iproute2",
    "mmdebstrap": "mmdebstrap",
    "mount": "mount",
    "nsenter": "util-linux",
    "runc": "runc",
    "ssh": "openssh-client",
    "sysctl": "procps",
}
FOR_VIRTUAL_HOSTS = {"mkfs.ext4": "e2fsprogs"}


def _missing_packages(package_of: Mapping[str, str]) -> list[str]:
    missing = [package for program, package in package_of.items() if not shutil.which(program)]
    return missing if KEYRING.exists() else [*missing, "debian-archive-keyring"]


def ensure_programs(more: Mapping[str, str] | None = None) -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64") or not shutil.which("apt-get"):
        raise LabError("the lab needs an amd64 Linux machine with apt, such as Debian 12 or 13")
    if not Path("/proc/sys/net/ipv6").exists():
        raise LabError("the lab needs a kernel with IPv6")
    if missing := _missing_packages({**PACKAGE_OF, **(more or {})}):
        say(f"installing {', '.join(missing)}")
        try:
            run("apt-get", "update")
            options = ["--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300"]
            run("apt-get", "install", *options, *missing, env={"DEBIAN_FRONTEND": "noninteractive"})
        except LabError as error:
            raise LabError(f"these Debian packages are missing: {', '.join(missing)}. {error}") from error


def conda() -> str:
    for name in ("micromamba", "mamba", "conda"):
        if shutil.which(name):
            return name
    raise LabError("Kubernetes comes from conda-forge: put micromamba, mamba or conda on the PATH")


def debian_mirror() -> str:
    if chosen := os.environ.get("SLIPWAY_LAB_DEBIAN_MIRROR"):
        return chosen
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    if not run(*query).split():
        run("apt-get", "update")
    if found := run(*query).split():
        return found[0]
    raise LabError("apt has no Debian mirror: name one in SLIPWAY_LAB_DEBIAN_MIRROR")
