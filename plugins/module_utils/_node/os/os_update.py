"""Private to slipway.kube. Updates a host's operating system in a transient unit, and confirms what it boots into.

Nothing here waits, since the host may go away at any moment. A function says what it awaits, and is asked again.
"""

from __future__ import annotations

import glob
import os
import re
import time
from collections.abc import Sequence
from typing import Any

from ..._base import os_versions
from ..._base.errors import SlipwayError
from ..._model.drift_check import OsUpdates
from ..._model.node_objects import is_ready
from ..._system.commands import run
from ..._system.files import read_record, read_text, remove, write_record
from .. import node_health, systemd
from ..install.package_manager import QUIET
from ..observe import installation
from . import boot, next_boot, package_updates

UNIT = "slipway-os-update.service"
# From the start of an update until the host has shown that it worked.
RECORD = "/var/lib/slipway/os-update.json"
_RETRY_EVERY, _RETRY_FOR = 30, 300


def _versions() -> list[str]:
    return os_versions.running(read_text("/etc/os-release") or "")


def _kernels() -> list[str]:
    return sorted(path.removeprefix("/boot/vmlinuz-") for path in glob.glob("/boot/vmlinuz-*") if "rescue" not in path)


def kernel_flavour(release: str) -> str:
    """What is left without the version and the distribution's release, such as `cloud-amd64` or `x86_64+rt`."""
    return re.sub(r"^\d+([-+~._](\d+|(deb|bpo|el|fc|rc)[\d_]*)(?![a-z\d]))*[-+~.]?", "", release)


def _programs() -> dict[str, str]:
    paths = {name: installation.path_of(name) for name in ("kubelet", "containerd", "crio", "runc")}
    return {
        name: run([path, "--version"], check=False).stdout.partition("\n")[0] for name, path in paths.items() if path
    }


def _state() -> dict[str, str]:
    return systemd.show([UNIT], ["ActiveState", "InvocationID", "Job"])[UNIT]


def _is_busy() -> bool:
    state = _state()
    return state["ActiveState"] == "activating" or state["Job"] not in ("", "0")


def check(command: Sequence[str], download: bool) -> OsUpdates:
    """`command` is the OperatingSystemConfig's osUpdate, or empty for the distribution's packages."""
    packages, held = ([], {}) if command else package_updates.pending(download and not _is_busy())
    return {
        "packages": packages,
        "held": list(held),
        "versions": _versions(),
        "runnable": not command or os.access(command[0], os.X_OK),
        "reboot": needs_reboot(),
        "unfinished": bool(read_record(RECORD)),
        "boot_problems": next_boot.problems(),
    }


def start(command: Sequence[str], version: str | None, packages: Sequence[str]) -> bool:
    """Whether there was something to start. An earlier try's record knows what the host was like before."""
    earlier = read_record(RECORD)
    due = bool(version and not os_versions.is_running(version, _versions())) if command else bool(packages)
    if _is_busy():
        return False
    updated = earlier["packages"] if earlier.get("boot") == boot.identity() else []
    before = {"kernels": _kernels(), "kernel": os.uname().release, "programs": _programs()}
    record = {**before, **earlier, "boot": boot.identity(), "version": version}
    _forget_unit()
    write_record(RECORD, {**record, "packages": [*updated, *packages], "began": time.time(), "tried": time.time()})
    if due:
        _launch(command or package_updates.command())
    return due


def _forget_unit() -> None:
    for verb in ("stop", "reset-failed"):
        systemd.systemctl(verb, UNIT, check=False)


def _launch(command: Sequence[str]) -> None:
    properties = ("Type=oneshot", "RemainAfterExit=yes", "EnvironmentFile=-/etc/environment")
    options = [
        *(f"--property={text}" for text in properties),
        *(f"--setenv={name}={value}" for name, value in QUIET.items()),
    ]
    words = (command[0], *(word.replace("$", "$$") for word in command[1:]))
    run(["systemd-run", "--quiet", "--no-block", f"--unit={UNIT}", *options, "--", *words])


def await_end(command: Sequence[str]) -> str:
    if _is_busy():
        return f"the update is still running, as {UNIT}"
    state, record = _state(), read_record(RECORD)
    # The command may reboot the host itself, and be killed for it.
    if boot.is_ending():
        return "the host is shutting down"
    if not command and record["boot"] != boot.identity():
        raise SlipwayError("The host restarted in the middle of its update. Run patch again to finish it.")
    if state["ActiveState"] != "failed":
        return ""
    own = f"_SYSTEMD_INVOCATION_ID={state['InvocationID']}"
    output = run(["journalctl", own, "--no-pager", "--quiet", "--output=cat", "--lines=200"], check=False).stdout
    # Gardener's word for a failure that is worth another try.
    if command and "network problems" in output.lower() and time.time() < record["began"] + _RETRY_FOR:
        if time.time() > record["tried"] + _RETRY_EVERY:
            _forget_unit()
            write_record(RECORD, {**record, "tried": time.time()})
            _launch(command)
        return "the update has network problems"
    raise SlipwayError("\n".join(["The update failed. Its output ends:", *output.splitlines()[-20:]]))


def _lacks(record: dict[str, Any]) -> str:
    """What the update has brought, and the host does not run."""
    if record.get("version") and not os_versions.is_running(record["version"], _versions()):
        return f"version {(_versions() or ['unknown'])[0]}, and not {record['version']}"
    running, new = os.uname().release, [each for each in _kernels() if each not in record.get("kernels", [each])]
    flavours = {kernel_flavour(running), kernel_flavour(record.get("kernel", running))}
    due = [kernel for kernel in new if kernel_flavour(kernel) in flavours]
    # With a version, that is the proof, and the system may keep any kernels.
    if due and not record.get("version") and running not in new:
        return f"kernel {running}, and not {' or '.join(due)}"
    return ""


def needs_reboot() -> bool:
    record = read_record(RECORD)
    record = record if record.get("boot") == boot.identity() else {}
    return boot.is_ordered() or bool(_lacks(record)) or package_updates.need_reboot(record.get("packages", []))


def await_boot() -> str:
    if boot.is_ordered() or boot.is_ending():
        return "the host has not rebooted"
    node = node_health.reachable_node()
    if node.get("status", {}).get("nodeInfo", {}).get("bootID") != boot.identity() or not is_ready(node):
        return "the host is up, but its Node is not Ready on this boot"
    return ""


def confirm() -> None:
    if not (record := read_record(RECORD)):
        return
    if lacking := _lacks(record):
        raise SlipwayError(
            f"The update was rolled back: the host came back on {lacking}. The next run tries this host first. "
            f"To accept it as it is, delete {RECORD} there{', and set the version back' * bool(record['version'])}."
        )
    if moved := [
        f"{old} became {new or 'nothing'}"
        for name, old in record["programs"].items()
        if (new := _programs().get(name)) != old
    ]:
        raise SlipwayError(
            f"The update changed what only slipway.kube.upgrade may change: {'; '.join(moved)}. Put that back, or to "
            f"accept it, delete {RECORD} on the host."
        )
    _forget_unit()
    remove(RECORD)
