"""Bringing a lab up and taking it down."""

from __future__ import annotations

import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

from . import cache, disk, inventory, mirror, network, paths, power, processes, registry, releases, ssh, topology, vm
from .prepare import prepare, prepare_virtual
from .system import LabError, link, locked, remove_tree, say, wait_until, write
from .topology import Host

# Within one minor of all but the oldest version on offer.
KUBECTL_VERSION = "1.33.4"


def _start_servers() -> None:
    paths.OVERLAY.mkdir()
    markers = paths.STATE / "markers"
    releases.publish_stable_markers(markers, cache.KUBERNETES_VERSIONS)
    roots = [paths.OVERLAY, markers, *cache.contents("site")]
    processes.start("mirror", [*network.inside(), *processes.module("mirror"), *roots])
    processes.start("registry", [*network.inside(), *registry.set_up()])
    processes.start("balancer", [*network.inside(), *processes.module("balancer")])


def _wait_for_server(name: str, port: int) -> None:
    def listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((topology.GATEWAY, port)) == 0

    network.enter()
    if not wait_until(lambda: listening() or not processes.pid_of(name), 60) or not listening():
        raise processes.failure(name, f"the {name} did not start")


def _install(host: Host) -> None:
    (vm if host.is_virtual else disk).create(host)
    power.switch_on(host)


def _build(hosts: list[Host]) -> None:
    paths.STATE.mkdir(mode=0o700)
    topology.save(hosts)
    network.create()
    _start_servers()
    ssh.set_up_client(hosts)
    for host in hosts:
        _install(host)
    site = cache.piece(cache.kubernetes(KUBECTL_VERSION)) / "site"
    link(paths.BIN / "kubectl", releases.kubernetes_folder(site, KUBECTL_VERSION) / "kubectl")
    for host in hosts:
        power.wait_for_boot(host)
    # In a thread, so that this one stays in the machine's network.
    with ThreadPoolExecutor(1) as pool:
        list(pool.map(_wait_for_server, ("mirror", "registry"), (mirror.PORT, registry.PORT)))
    # Written last: it marks the lab as usable.
    write(paths.INVENTORY, json.dumps(inventory.build(hosts, cache.offers()), indent=2) + "\n")


def _remove() -> None:
    """Go by what is recorded on disk, which holds for a half-built lab too."""
    if not paths.STATE.exists():
        return
    paths.INVENTORY.unlink(missing_ok=True)
    ssh.disconnect()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(processes.stop, processes.running()))
    for container in power.RUNC_ROOT.glob("*"):
        power.remove_container(container.name)
    network.destroy()
    remove_tree(paths.STATE)


def up(hosts: list[Host]) -> None:
    with locked(paths.HOME):
        if processes.running():
            raise LabError("a lab is already up; `lab down` removes it")
        prepare(retry_optional=False)
        if any(host.is_virtual for host in hosts):
            prepare_virtual()
        started = time.monotonic()
        # A restart of the machine ends a lab's processes and leaves its files.
        _remove()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            _build(hosts)
        except BaseException:
            _remove()
            raise
    say(f"up in {time.monotonic() - started:.0f} s: {' '.join(host.name for host in hosts)}")


def reinstall(host: Host) -> None:
    power.switch_off(host)
    remove_tree(host.folder)
    _install(host)
    power.wait_for_boot(host)


def down() -> None:
    with locked(paths.HOME):
        _remove()


def require_up() -> None:
    if not paths.INVENTORY.exists() or not processes.running():
        raise LabError("no lab is up; `lab up` starts one")
