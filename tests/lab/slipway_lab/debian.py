"""What comes from Debian: the hosts' tree, the apt repository and the programs that are repacked."""

from __future__ import annotations

import re
from email.utils import formatdate
from pathlib import Path

from . import cache, ssh
from .machine import KEYRING
from .system import LabError, run, sha256, write

SUITE = "trixie"
HOST_PACKAGES = ["dbus", "iproute2", "openssh-server", "procps", "python3", "sudo", "systemd", "systemd-sysv"]
# Unpacked for the images and release archives, and on offer to the hosts too.
UNPACKED_PACKAGES = [
    "busybox-static",
    "conntrack",
    "containerd",
    "containernetworking-plugins",
    "docker-registry",
    "etcd-client",
    "etcd-server",
    "iptables",
    "nftables",
    "runc",
]
# Ansible's apt module installs python3-apt by itself.
OTHER_PACKAGES = [
    "cloud-init",
    "curl",
    "ethtool",
    "haproxy",
    "ignition",
    "kmod",
    "linux-image-cloud-amd64",
    "needrestart",
    "network-manager",
    "python3-apt",
    "socat",
    "sudo-rs",
    "systemd-zram-generator",
    "tinyproxy-bin",
    "ufw",
    "unattended-upgrades",
]

LIBRARIES = "usr/lib/x86_64-linux-gnu"
LOADER = "ld-linux-x86-64.so.2"


def _source(mirror: str, suite: str) -> str:
    return f"deb [arch=amd64 signed-by={KEYRING}] {mirror} {suite} main"


def _machine_settings() -> str:
    """How this machine's apt reaches its mirror."""
    lines = run("apt-config", "dump").splitlines()
    return "".join(f"{line}\n" for line in lines if re.match(r"Acquire::(https?::|Check-)", line, re.IGNORECASE))


class Apt:
    """apt for another Debian release, with nothing installed and no effect on the machine's own."""

    def __init__(self, mirror: str, suite: str) -> None:
        self.root = cache.scratch()
        self.archives = self.root / "var/cache/apt/archives"
        for folder in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial"):
            (self.root / folder).mkdir(parents=True)
        (self.archives / "partial").mkdir(parents=True)
        write(self.root / "var/lib/dpkg/status", "")
        write(self.root / "etc/apt/sources.list", _source(mirror, suite) + "\n")
        write(
            self.root / "apt.conf",
            f'Dir "{self.root}";\nDir::State::status "{self.root}/var/lib/dpkg/status";\n'
            'APT::Install-Recommends "false";\nAPT::Sandbox::User "root";\n'
            f'Acquire::Languages "none";\nAcquire::Retries "3";\n{_machine_settings()}',
        )
        self._get("update", "--error-on=any")

    def _get(self, *arguments: str) -> None:
        run("apt-get", "--yes", *arguments, env={"APT_CONFIG": str(self.root / "apt.conf")}, cwd=self.archives)

    def names(self, prefix: str) -> str:
        return run("apt-cache", "pkgnames", prefix, env={"APT_CONFIG": str(self.root / "apt.conf")})

    def download(self, packages: list[str], dependencies: bool = True) -> list[Path]:
        """Return every package downloaded so far."""
        self._get(*(["install", "--download-only"] if dependencies else ["download"]), *packages)
        return sorted(self.archives.glob("*.deb"))


def build_tree(mirror: str, suite: str, packages: list[str], draft: Path) -> None:
    settings = cache.scratch() / "apt.conf"
    write(settings, _machine_settings())
    run(
        # With its mounts private, an interrupted build leaves none behind.
        *("unshare", "--mount", "--propagation", "private"),
        *("mmdebstrap", "--mode=root", "--variant=minbase", f"--include={','.join(packages)}"),
        f"--aptopt={settings}",
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man")),
        *(suite, draft, _source(mirror, suite)),
    )


def build_host_image(mirror: str, extras: list[str], draft: Path) -> None:
    build_tree(mirror, SUITE, [*HOST_PACKAGES, *extras], draft)
    # `*` is no password without being a locked account, which sshd would refuse.
    run("chroot", draft, "useradd", "--create-home", "--shell", "/bin/bash", "--password", "*", ssh.USER)
    for pattern in ("etc/ssh/ssh_host_*", "etc/apt/apt.conf.d/99mmdebstrap", "var/lib/dbus/machine-id"):
        for path in draft.glob(pattern):
            path.unlink()


def build_packages(mirror: str, draft: Path) -> None:
    apt = Apt(mirror, SUITE)
    for package in apt.download(UNPACKED_PACKAGES):
        run("dpkg-deb", "--extract", package, draft / "tree")
    repository = draft / "site/debian"
    repository.mkdir(parents=True)
    stanzas = []
    # Apart, since it conflicts with cloud-init.
    apt.download(["firewalld"])
    for package in apt.download(OTHER_PACKAGES):
        path = package.rename(repository / package.name.replace("%3a", "-"))
        control = run("dpkg-deb", "--field", path).rstrip()
        stanzas.append(f"{control}\nFilename: ./{path.name}\nSize: {path.stat().st_size}\nSHA256: {sha256(path)}\n")
    index = repository / "Packages"
    write(index, "\n".join(stanzas))
    checksum = f"{sha256(index)} {index.stat().st_size} Packages"
    write(repository / "Release", f"Origin: lab\nDate: {formatdate(usegmt=True)}\nSHA256:\n {checksum}\n")


def tree() -> Path:
    """The unpacked packages."""
    return cache.piece(cache.PACKAGES) / "tree"


def upstream_version(folder: Path, package: str) -> str:
    """`1.7.24` for a package whose version is `1.7.24~ds1-6`."""
    version = run("dpkg-deb", "--field", next(folder.glob(f"{package}_*.deb")), "Version")
    if match := re.match(r"(?:\d+:)?(\d+\.\d+\.\d+)", version):
        return match[1]
    raise LabError(f"cannot read {package}'s version {version.strip()}")


def with_host_libraries(*arguments: str | Path, root: Path | None = None) -> list[str | Path]:
    """A command that runs a program with Debian 13's libraries, whatever the machine has."""
    libraries = (root or tree()) / LIBRARIES
    return [libraries / LOADER, "--inhibit-cache", "--library-path", libraries, *arguments]
