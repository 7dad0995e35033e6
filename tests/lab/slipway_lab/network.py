"""The lab's network: one bridge, in a namespace that has no route out."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

from . import paths
from .system import LabError, run, succeeds
from .topology import GATEWAY, GATEWAY6, Host

CLONE_NEWNET = 0x40000000


def inside(namespace: Path = paths.NETWORK) -> list[str]:
    """The prefix that runs a command in a network namespace."""
    return ["nsenter", f"--net={namespace}"]


def enter() -> None:
    """Move the calling thread, and those it starts later, into the lab's network."""
    with paths.NETWORK.open("rb") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
            raise LabError(f"cannot enter the lab's network: {os.strerror(ctypes.get_errno())}")


def _ip(namespace: Path, *commands: str) -> None:
    run(*inside(namespace), "ip", "-batch", "-", stdin="\n".join(commands) + "\n")


def _new_namespace(path: Path, *settings: str) -> None:
    path.touch()
    run("unshare", f"--net={path}", "sysctl", "-qw", *settings)


def _drop_namespace(path: Path) -> None:
    succeeds("umount", "--lazy", path)


def create() -> None:
    # As a router with nowhere to send, the gateway refuses stray packets and DNS queries, which saves their timeouts.
    _new_namespace(paths.NETWORK, "net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1", "net.ipv4.icmp_ratemask=0")
    _ip(
        paths.NETWORK,
        "link set lo up",
        "link add br0 address 02:77:00:00:00:01 up type bridge mcast_snooping 0",
        f"address add {GATEWAY}/24 dev br0",
        f"address add {GATEWAY6}/64 dev br0 nodad",
    )


def destroy() -> None:
    _drop_namespace(paths.NETWORK)


def namespace_of(host: Host) -> Path:
    return host.folder / "net"


def _port(host: Host) -> str:
    return f"port{host.number}"


def _partition_flag(host: Host) -> Path:
    return host.folder / "partitioned"


def plug(host: Host) -> None:
    """Give a host a new namespace, so that no route, rule or sysctl survives a boot."""
    unplug(host)
    namespace = namespace_of(host)
    # A new namespace copies the machine's IPv4 settings, and forwarding is often on there.
    _new_namespace(namespace, "net.ipv4.ip_forward=0")
    peer = ["peer", "name", "eth0", "address", host.hardware_address, "netns", str(namespace)]
    run(*inside(), "ip", "link", "add", _port(host), "up", "type", "veth", *peer)
    _ip(
        namespace,
        "link set lo up",
        "link set eth0 up",
        f"address add {host.address}/24 broadcast + dev eth0",
        f"address add {host.address6}/64 dev eth0 nodad",
        f"route add default via {GATEWAY}",
        f"route add ::/0 via {GATEWAY6}",
    )
    _attach(host)


def console(host: Host) -> str:
    return f"console{host.number}"


def plug_taps(host: Host) -> list[str]:
    """For a virtual host: its uplink, and a link that reaches only the lab's own end."""
    unplug(host)
    taps = [_port(host), console(host)]
    commands = [text for tap in taps for text in (f"tuntap add {tap} mode tap", f"link set {tap} up")]
    _ip(paths.NETWORK, *commands, f"address add fe80::1/64 dev {console(host)} nodad")
    _attach(host)
    return taps


def unplug(host: Host) -> None:
    for link in (_port(host), *[console(host)] * host.is_virtual):
        succeeds(*inside(), "ip", "link", "delete", link)
    _drop_namespace(namespace_of(host))


def _attach(host: Host) -> None:
    # Off the bridge, the host keeps its carrier and its packets vanish, as behind a failed switch.
    _ip(paths.NETWORK, f"link set {_port(host)} {'nomaster' if _partition_flag(host).exists() else 'master br0'}")


def set_partitioned(host: Host, partitioned: bool) -> None:
    if partitioned:
        _partition_flag(host).touch()
    else:
        _partition_flag(host).unlink(missing_ok=True)
    if succeeds(*inside(), "ip", "link", "show", _port(host)):
        _attach(host)
