"""Private to slipway.kube. Reboots a host, and tells when it is back."""

from __future__ import annotations

import os

from .commands import run
from .files import read_text, write_atomically

# In memory, so that it goes with the boot that it belongs to.
_ORDERED = "/run/slipway/rebooting"


def identity() -> str:
    return (read_text("/proc/sys/kernel/random/boot_id") or "").strip()


def reboot() -> None:
    """In a moment, so that the caller can still answer."""
    run(["systemd-run", "--quiet", "--on-active=2", "--timer-property=AccuracySec=100ms", "systemctl", "reboot"])
    write_atomically(_ORDERED, b"", 0o600)


def is_ordered() -> bool:
    return os.path.exists(_ORDERED)


def is_ending() -> bool:
    return run(["systemctl", "is-system-running"], check=False).stdout.strip() in ("stopping", "")
