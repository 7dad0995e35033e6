"""A host that is a QEMU machine. It is always emulated in software, so it needs nothing of the machine's kernel."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path

from . import cache, debian, disk, network, processes, ssh, vm_image
from .system import run, write
from .topology import GATEWAY, GATEWAY6, Host

MEMORY_MIB, CPUS, DISK = 3072, 2, "16G"
# Newer instructions are slow to emulate.
_PROCESSOR = "Westmere"
_UPLINK = """\
[Match]
MACAddress={host.hardware_address}

[Network]
Address={host.address}/24
Address={host.address6}/64
Gateway={gateway}
Gateway={gateway6}
DNS={gateway}
IPv6AcceptRA=no
IPv6DuplicateAddressDetection=0
"""
_CONSOLE = """\
[Match]
MACAddress={address}

[Link]
RequiredForOnline=no

[Network]
Address=fe80::2/64
IPv6AcceptRA=no
IPv6DuplicateAddressDetection=0
"""


def _disk(host: Host) -> Path:
    return host.folder / "disk.img"


def _console_address(host: Host) -> str:
    return host.hardware_address.replace("02:77", "02:78", 1)


def create(host: Host) -> None:
    disk.create_identity(host)
    settings = disk.etc_of(host) / "systemd/network"
    write(settings / "10-uplink.network", _UPLINK.format(host=host, gateway=GATEWAY, gateway6=GATEWAY6))
    write(settings / "10-console.network", _CONSOLE.format(address=_console_address(host)))
    make = ["mkfs.ext4", "-q", "-E", "lazy_itable_init=0", "-d", str(host.folder / "root"), str(_disk(host)), DISK]
    script = f"{shlex.join(disk.mount_command(host))}; {shlex.join(make)}"
    run("unshare", "--mount", "--propagation", "private", "sh", "-ec", script)


def switch_on(host: Host) -> None:
    """SIGTERM ends QEMU without a word to the host, which so loses all that it has not written to its disk."""
    cards = zip(network.plug_taps(host), (host.hardware_address, _console_address(host)))
    processes.start(
        host.name,
        [
            # About a container's share of the processors.
            *("nice", *network.inside(), *_qemu(), "-nodefaults", "-sandbox", "on"),
            *("-accel", "tcg,thread=multi", "-machine", "q35", "-cpu", _PROCESSOR, "-smp", str(CPUS)),
            *("-m", str(MEMORY_MIB), "-display", "none", "-serial", "stdio", "-device", "virtio-rng-pci"),
            *("-kernel", cache.piece(host.image) / vm_image.BOOTLOADER),
            *("-drive", f"file={_disk(host)},format=raw,if=virtio,cache=unsafe"),
            *(word for tap, address in cards for word in _card(tap, address)),
        ],
    )


def _qemu() -> list[str | Path]:
    root = cache.piece(cache.QEMU)
    program = debian.with_host_libraries(root / "usr/bin/qemu-system-x86_64", root=root)
    firmware = [word for name in ("qemu", "seabios") for word in ("-L", f"{root}/usr/share/{name}")]
    return ["env", f"QEMU_MODULE_DIR={root}/{debian.LIBRARIES}/qemu", *program, *firmware]


def _card(tap: str, address: str) -> list[str]:
    backend = f"tap,id={tap},ifname={tap},script=no,downscript=no"
    return ["-netdev", backend, "-device", f"virtio-net-pci,netdev={tap},mac={address},romfile="]


def command_on(host: Host, command: Sequence[str]) -> list[str]:
    """Over a link of its own, which no partition cuts."""
    options = [f"HostKeyAlias={host.name}", "ControlPath=none", "LogLevel=ERROR", "ServerAliveCountMax=12"]
    login = ["ssh", "-F", str(ssh.CONFIG), *(f"-o{each}" for each in options), f"root@fe80::2%{network.console(host)}"]
    return [*network.inside(), *login, f"cd /; {shlex.join(command)}"]
