"""The tree that a virtual host's disk is made from: Debian with a kernel, GRUB and the usual services."""

from __future__ import annotations

import re
from pathlib import Path

from . import debian
from .system import link, run, write

PACKAGES = [
    *("apparmor", "e2fsprogs", "grub-pc-bin", "initramfs-tools", "kmod", "libpam-systemd", "systemd-resolved", "udev"),
    # It is off unless the kernel's command line has security=selinux.
    *("policycoreutils", "selinux-policy-default", "zstd"),
]
BOOTLOADER = "boot/grub/core.img"
_GRUB_MODULES = ["biosdisk", "ext2", "linux", "normal", "serial", "terminal"]
# Debian's kernel packages keep these links. GRUB falls back on the last kernel if it cannot load the new one.
_GRUB_CONFIG = """\
serial
terminal_output serial
set timeout=0
set fallback=1
set options="root=/dev/vda rw console=ttyS0 loglevel=4 systemd.show_status=1 mitigations=off"
menuentry new {
  linux /vmlinuz $options
  initrd /initrd.img
}
menuentry old {
  linux /vmlinuz.old $options
  initrd /initrd.img.old
}
"""


def _oldest_kernel(apt: debian.Apt) -> str:
    """The mirror has the newest, so there is one to update to."""
    names = re.findall(r"(?m)^linux-image-[\d.]+\+deb\d+-cloud-amd64$", apt.names("linux-image-"))
    return min(names, key=lambda name: list(map(int, re.findall(r"\d+", name))))


def _inside(tree: Path, *command: str | Path) -> None:
    script = 'mount -t proc proc "$1/proc"; mount --rbind /dev "$1/dev"; exec chroot "$@"'
    run("unshare", "--mount", "--propagation", "private", "sh", "-ec", script, "sh", tree, *command)


def build(mirror: str, draft: Path) -> None:
    debian.build_host_image(mirror, PACKAGES, draft)
    # dpkg must sync what it unpacks, as on any host.
    (draft / "etc/dpkg/dpkg.cfg.d/99mmdebstrap").unlink()
    # Making and unpacking a full initramfs takes minutes under emulation.
    write(draft / "etc/initramfs-tools/conf.d/lab", "MODULES=list\nCOMPRESSLEVEL=1\nRESUME=none\n")
    write(draft / "etc/initramfs-tools/modules", "virtio_pci\nvirtio_blk\next4\ncrc32c\n")
    write(draft / "etc/fstab", "/dev/vda / ext4 defaults 0 1\n")
    apt = debian.Apt(mirror, debian.SUITE)
    apt.download([_oldest_kernel(apt)], dependencies=False)[0].rename(draft / "kernel.deb")
    _inside(draft, "dpkg", "--install", "/kernel.deb")
    (draft / "kernel.deb").unlink()
    write(draft / "boot/grub/grub.cfg", _GRUB_CONFIG)
    image = ["--format=i386-pc", "--prefix=(hd0)/boot/grub", f"--output=/{BOOTLOADER}"]
    _inside(draft, "grub-mkimage", *image, *_GRUB_MODULES)
    _inside(draft, "systemctl", "enable", "systemd-networkd.service")
    # They would start at random, in the middle of a test.
    _inside(draft, "systemctl", "mask", "apt-daily.timer", "apt-daily-upgrade.timer")
    (draft / "etc/resolv.conf").unlink(missing_ok=True)
    link(draft / "etc/resolv.conf", "../run/systemd/resolve/stub-resolv.conf")


def unpack_qemu(mirror: str, draft: Path) -> None:
    """Debian 13's, whatever the machine has. Under Debian 12's, the hosts' kernel panicked at a cmpxchg16b."""
    for package in debian.Apt(mirror, debian.SUITE).download(["qemu-system-x86"]):
        run("dpkg-deb", "--extract", package, draft)
