"""Private to slipway.kube. Reboots a host, and tells when it is back."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..._system.commands import run
from ..._system.files import read_record, read_text, write_atomically, write_record

# In memory, so that they go with the boot that they belong to.
_ORDERED, _CHANGED = "/run/slipway/rebooting", "/run/slipway/changed.json"
_API_SERVER_SECONDS = 20


def identity() -> str:
    return (read_text("/proc/sys/kernel/random/boot_id") or "").strip()


def reboot() -> None:
    """In a moment, so that the caller can still answer."""
    timer = ["--on-active=2", "--timer-property=AccuracySec=100ms"]
    run(["systemd-run", "--quiet", *timer, "sh", "-c", "; ".join([*_ending_the_api_server(), "systemctl reboot"])])
    write_atomically(_ORDERED, b"", 0o600)


def _ending_the_api_server() -> Iterator[str]:
    """systemd stops it together with etcd, without which it hangs until systemd's timeout. The kubelet would not."""
    pids = [path.split("/")[2] for path in glob.glob("/proc/[0-9]*/comm") if _is_api_server(path)]
    if pids and "kubelet" not in run(["systemd-inhibit", "--list"], check=False).stdout:
        yield "systemctl stop kubelet.service"
        for pid in pids:
            yield f"kill {pid}; timeout {_API_SERVER_SECONDS} tail --pid={pid} -f /dev/null || kill -KILL {pid}"


def _is_api_server(comm: str) -> bool:
    try:
        return read_text(comm) == "kube-apiserver\n"
    except ProcessLookupError:
        return False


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
