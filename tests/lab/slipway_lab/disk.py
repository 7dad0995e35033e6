"""A host's disk: what it has on top of the shared Debian tree."""

from __future__ import annotations

import uuid
from pathlib import Path

from . import cache, ssh
from .mirror import URL
from .spec import PRIVATE
from .system import link, run, write
from .topology import GATEWAY, Host

# These would act on the machine's kernel, devices or disks, or only burn its processors.
MASKED_UNITS = [
    "apt-daily-upgrade.timer",
    "apt-daily.timer",
    "console-getty.service",
    "e2scrub_all.timer",
    "e2scrub_reap.service",
    "fstrim.service",
    "fstrim.timer",
    "getty.target",
    "modprobe@.service",
    "proc-sys-fs-binfmt_misc.automount",
    "proc-sys-fs-binfmt_misc.mount",
    "sys-kernel-config.mount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-binfmt.service",
    "systemd-modules-load.service",
    "systemd-pstore.service",
    "systemd-sysctl.service",
    "systemd-udev-trigger.service",
    "systemd-udevd.service",
]
POWERED_OFF = "powered-off"

NETWORK_SYSCTL_UNIT = """\
[Unit]
Description=Apply the sysctl.d settings that belong to this host's network namespace
DefaultDependencies=no
Before=sysinit.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/lib/systemd/systemd-sysctl --prefix=/net/ipv4 --prefix=/net/ipv6 --prefix=/net/bridge
"""
# From outside, a reboot and a power-off are the same exit.
POWER_OFF_UNIT = f"""\
[Unit]
Description=Tell the lab not to start this host again
DefaultDependencies=no
Before=shutdown.target umount.target

[Service]
Type=oneshot
ExecStart=/usr/bin/touch {PRIVATE}/{POWERED_OFF}
"""


def _add_unit(etc: Path, name: str, text: str, *targets: str) -> None:
    write(etc / "systemd/system" / name, text)
    for target in targets:
        link(etc / f"systemd/system/{target}.wants" / name, f"../{name}")


def etc_of(host: Host) -> Path:
    """The files under /etc that differ from the shared tree."""
    return host.folder / "upper/etc"


def create_identity(host: Host) -> None:
    for name in ("root", "upper", "work", "private"):
        (host.folder / name).mkdir(parents=True)
    etc = etc_of(host)
    write(etc / "hostname", f"{host.name}\n")
    write(etc / "machine-id", f"{uuid.uuid4().hex}\n", 0o444)
    write(etc / "hosts", f"127.0.0.1\tlocalhost\n127.0.1.1\t{host.name}\n::1\tlocalhost ip6-localhost ip6-loopback\n")
    write(etc / "apt/sources.list", f"deb [trusted=yes] {URL}/debian ./\n")
    write(etc / "sudoers.d/lab", f"{ssh.USER} ALL=(ALL:ALL) NOPASSWD: ALL\n", 0o440)
    ssh.set_up_server(host, etc)


def create(host: Host) -> None:
    """For a container."""
    create_identity(host)
    run("cp", "--archive", cache.piece(host.image) / "var", host.folder / "var")
    etc = etc_of(host)
    # CoreDNS takes a loopback resolver for a forwarding loop.
    write(etc / "resolv.conf", f"nameserver {GATEWAY}\n")
    for unit in MASKED_UNITS:
        link(etc / "systemd/system" / unit, "/dev/null")
    _add_unit(etc, "lab-network-sysctl.service", NETWORK_SYSCTL_UNIT, "sysinit.target")
    _add_unit(etc, "lab-power-off.service", POWER_OFF_UNIT, "poweroff.target", "halt.target")


def mount_command(host: Host) -> list[str]:
    layers = f"lowerdir={cache.piece(host.image)},upperdir={host.folder / 'upper'},workdir={host.folder / 'work'}"
    return ["mount", "-t", "overlay", "-o", layers, "overlay", str(host.folder / "root")]
