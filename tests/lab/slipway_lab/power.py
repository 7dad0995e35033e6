"""Starting and stopping hosts, and running commands on them."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from . import network, paths, processes, ssh, vm
from .system import run, succeeds, wait_until
from .topology import Host

RUNC_ROOT = paths.STATE / "runc"
RUNC = ["runc", "--root", str(RUNC_ROOT)]


def is_on(host: Host) -> bool:
    return processes.pid_of(host.name) is not None


def command_on(host: Host, command: Sequence[str]) -> list[str]:
    """A command that runs as root on the host, under its confinement, and needs no network."""
    return vm.command_on(host, command) if host.is_virtual else [*RUNC, "exec", host.name, *command]


def switch_on(host: Host) -> None:
    if is_on(host):
        return
    if host.is_virtual:
        vm.switch_on(host)
    else:
        # The supervisor's mounts are its own, so they go when it does.
        private = ["unshare", "--mount", "--propagation", "private"]
        processes.start(host.name, [*private, *processes.module("supervisor"), host.name])


def wait_for_boot(host: Host) -> None:
    probe = command_on(host, ["systemctl", "--quiet", "is-active", "ssh.service"])
    patience = 400 if host.is_virtual else 120
    if not wait_until(lambda: not is_on(host) or succeeds(*probe), patience) or not is_on(host):
        raise processes.failure(host.name, f"{host.name} did not boot")


def thaw(name: str) -> None:
    """On cgroup v1 a frozen process survives even SIGKILL, and its host with it."""
    with suppress(FileNotFoundError):
        own = json.loads((RUNC_ROOT / name / "state.json").read_text())["cgroup_paths"].get("freezer")
        for folder, _folders, _files in os.walk(own) if own else ():
            with suppress(OSError):
                Path(folder, "freezer.state").write_text("THAWED")


def remove_container(name: str) -> None:
    if (RUNC_ROOT / name).exists():
        thaw(name)
        run(*RUNC, "delete", "--force", name)


def switch_off(host: Host) -> None:
    processes.stop(host.name)
    # The supervisor does both, unless it was killed.
    remove_container(host.name)
    network.unplug(host)
    ssh.disconnect(host.address)
