"""Starting and stopping hosts, and running commands on them."""

from __future__ import annotations

from collections.abc import Sequence

from . import network, paths, processes, ssh
from .system import run, succeeds, wait_until
from .topology import Host

RUNC_ROOT = paths.STATE / "runc"
RUNC = ["runc", "--root", str(RUNC_ROOT)]


def is_on(host: Host) -> bool:
    return processes.pid_of(host.name) is not None


def command_on(host: Host, command: Sequence[str]) -> list[str]:
    """A command that runs as root on the host, under its confinement, and needs no network."""
    return [*RUNC, "exec", host.name, *command]


def switch_on(host: Host) -> None:
    if not is_on(host):
        # The supervisor's mounts are its own, so they go when it does.
        private = ["unshare", "--mount", "--propagation", "private"]
        processes.start(host.name, [*private, *processes.module("supervisor"), host.name])


def wait_for_boot(host: Host) -> None:
    probe = command_on(host, ["systemctl", "--quiet", "is-active", "ssh.service"])
    if not wait_until(lambda: not is_on(host) or succeeds(*probe), 120) or not is_on(host):
        raise processes.failure(host.name, f"{host.name} did not boot")


def remove_container(name: str) -> None:
    if (RUNC_ROOT / name).exists():
        run(*RUNC, "delete", "--force", name)


def switch_off(host: Host) -> None:
    processes.stop(host.name)
    # The supervisor does both, unless it was killed.
    remove_container(host.name)
    network.unplug(host)
    ssh.disconnect(host.address)
