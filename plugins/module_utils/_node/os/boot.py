"""Private to slipway.kube. Reboots a host, and tells when it is back."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence

from ..._system.commands import run
from ..._system.files import read_record, read_text, write_atomically, write_record

# In memory, so that they go with the boot that they belong to.
_ORDERED, _CHANGED = "/run/slipway/rebooting", "/run/slipway/changed.json"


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


def changed_since() -> dict[str, list[str]]:
    """The `files` and `units` of the node's configuration. A reboot that they need outlives a killed run."""
    record = read_record(_CHANGED)
    return {kind: record.get(kind, []) for kind in ("files", "units")}


def note_changes(earlier: Mapping[str, Sequence[str]], files: Iterable[str] = (), units: Iterable[str] = ()) -> None:
    record = {"files": sorted({*earlier["files"], *files}), "units": sorted({*earlier["units"], *units})}
    write_record(_CHANGED, record)
