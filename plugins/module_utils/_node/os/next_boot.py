"""Private to slipway.kube. What a node would boot into, where that differs from now and could break it."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator

from ..._base.errors import SlipwayError
from ..._nodespec import firewall, swap
from ..._system.commands import run, which
from ..._system.files import read_text
from .. import systemd
from ..firewall import firewalld, ufw
from ..observe import installation
from . import boot, firewalls

_SWAP_SERVICES = ("zramswap.service", "dphys-swapfile.service")
_ZRAM_GENERATOR = "/usr/lib/systemd/system-generators/zram-generator"
_UNITS = (swap.UNIT, firewall.UNIT, "swap.target", "firewalld.service", "ufw.service", "nftables.service")


def problems() -> list[str]:
    shown = systemd.show([*_UNITS, *_SWAP_SERVICES], ["UnitFileState"])
    states = {unit: values["UnitFileState"] for unit, values in shown.items()}
    enabled = {unit for unit, state in states.items() if state == "enabled"}
    return [*_swap(enabled, states["swap.target"] == "masked"), *_selinux(), *_firewall(enabled)]


def reboot(keep_pods: bool = False) -> None:
    if found := problems():
        raise SlipwayError(f"The host was not rebooted: it {' It '.join(found)}")
    if keep_pods:
        # Its graceful shutdown would end the pods for good, with their emptyDir volumes.
        systemd.systemctl("stop", "kubelet.service", check=False)
    boot.reboot()


def _swap(enabled: set[str], target_is_masked: bool) -> Iterator[str]:
    if swap.UNIT in enabled or _kubelet_allows_swap():
        return
    links = glob.glob("/etc/systemd/system/*.wants/*.swap") + glob.glob("/etc/systemd/system/*.requires/*.swap")
    units = (os.path.basename(link) for link in links if not (target_is_masked and "/swap.target." in link))
    sources = [
        *(() if target_is_masked else (*_fstab_swap(), *_zram())),
        *filter(_is_unmasked, units),
        *sorted(enabled.intersection(_SWAP_SERVICES)),
    ]
    if sources:
        way_out = "Take that out" + ("" if installation.is_foreign() else ", or run slipway.kube.configure")
        yield f"would boot with swap on ({', '.join(sources)}), and then its kubelet would not start. {way_out}."


def _kubelet_allows_swap() -> bool:
    flags = " ".join(map(installation.uncommented, installation.flag_files()))
    return (
        "--fail-swap-on=false" in flags.lower() or (installation.kubelet_setting("failSwapOn") or "").lower() == "false"
    )


def _is_unmasked(unit: str) -> bool:
    return os.path.realpath(f"/etc/systemd/system/{unit}") != "/dev/null"


def _fstab_swap() -> Iterator[str]:
    for source, _place, kind, options, *_rest in (
        [*line.split(), "", "", "", ""] for line in installation.uncommented("/etc/fstab").splitlines()
    ):
        if kind == "swap" and "noauto" not in options.split(","):
            path = re.sub(r"^([A-Z]+)=", lambda tag: f"/dev/disk/by-{tag[1].lower()}/", source.replace('"', ""))
            unit = run(["systemd-escape", "--path", "--suffix=swap", "--", path], check=False).stdout.strip()
            if os.path.exists(path) and _is_unmasked(unit):
                yield f"{source} in /etc/fstab"


def _zram() -> Iterator[str]:
    """The first file that exists counts, even an empty one."""
    paths = [path for top in ("/etc", "/usr/lib") if os.path.lexists(path := f"{top}/systemd/zram-generator.conf")]
    text = installation.uncommented(paths[0]) if paths and os.path.exists(_ZRAM_GENERATOR) else ""
    devices = re.findall(r"(?m)^\[(zram\d+)\]([^\[]*)", text)
    if any(_is_unmasked(f"dev-{name}.swap") and not re.search("mount-point|fs-type", own) for name, own in devices):
        yield f"zram in {paths[0]}"


def _selinux() -> Iterator[str]:
    configured = re.search(r"(?m)^SELINUX=\W?enforcing", read_text("/etc/selinux/config") or "")
    overruled = {"selinux=0", "enforcing=0"} & set((read_text("/proc/cmdline") or "").split())
    if configured and not overruled and read_text("/sys/fs/selinux/enforce") == "0":
        yield (
            "would boot with SELinux enforcing, and runs permissive now. Try that first with `setenforce 1`, or make "
            "/etc/selinux/config say what you want."
        )


def _firewall(enabled: set[str]) -> Iterator[str]:
    if firewalld.is_active():
        yield from (f"would lose rules: {fault}" for fault in [firewalld.obstacle()] if fault)
    dormant = ["firewalld"] if "firewalld.service" in enabled and not firewalld.is_active() else []
    if "ufw.service" in enabled and ufw.is_active() and "inactive" in run(["ufw", "status"], check=False).stdout:
        dormant.append("ufw")
    # The node's own service would open those two.
    dormant = [] if firewall.UNIT in enabled else dormant
    rules = "".join(map(installation.uncommented, ("/etc/nftables.conf", "/etc/sysconfig/nftables.conf")))
    if "nftables.service" in enabled and which("nft") and re.search(r"hook input [^}]*policy drop", rules):
        dormant += [] if firewalls.drops_by_nftables() else ["nftables"]
    for name in dormant:
        yield f"would boot with {name} on, which is off now and may shut the cluster out. Start it, or disable it."
