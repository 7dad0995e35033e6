"""Machines that come and go while the lab is up, as a cloud's do. Real cloud-init runs their user-data."""

from __future__ import annotations

import json
import re

from . import cache, disk, paths, power, ssh, topology
from .system import LabError, locked, remove_tree, write
from .topology import Host

_LAST_NUMBER = 254
# The other modules would change the host's keys, users or network.
CLOUD_CONFIG = """\
datasource_list: [NoCloud]
network: {config: disabled}
cloud_init_modules: [bootcmd, write-files]
cloud_config_modules: [runcmd]
cloud_final_modules: [scripts-user]
"""


def listing(pool: str, adopted: list[str]) -> list[dict[str, str]]:
    hosts = (host for host in topology.load() if host.pool == pool or host.name in adopted)
    return [{"name": host.name, "address": host.address, "zone": host.zone} for host in hosts]


def _next_number(hosts: list[Host]) -> int:
    """None is used twice while others are free, so that a stale connection or host key meets no successor."""
    counter = paths.STATE / "last-number"
    last = int(counter.read_text()) if counter.exists() else max(host.number for host in hosts)
    free = set(range(topology.FIRST_NUMBER, _LAST_NUMBER + 1)) - {host.number for host in hosts}
    if not free:
        raise LabError("the lab's network is full")
    number = min(free, key=lambda each: (each <= last, each))
    write(counter, str(number))
    return number


def create(name: str, pool: str, zone: str, user_data: str) -> None:
    """Returns once it is switched on, as a cloud does."""
    if not re.fullmatch(r"[a-z0-9][-a-z0-9]{0,62}", name):
        raise LabError(f"{name!r} is not a host's name")
    with locked(paths.HOME):
        hosts = topology.load()
        if any(host.name == name for host in hosts):
            raise LabError(f"there is a host {name} already")
        host = Host(name, _next_number(hosts), topology.DEFAULT_CLUSTER, [], pool, zone, cache.CLOUD_IMAGE)
        # First, so that `delete` finds whatever an interruption leaves.
        topology.save([*hosts, host])
        disk.create(host)
        write(disk.etc_of(host) / "cloud/cloud.cfg.d/99-lab.cfg", CLOUD_CONFIG)
        seed = host.folder / "var/lib/cloud/seed/nocloud"
        write(seed / "meta-data", json.dumps({"instance-id": name}))
        write(seed / "user-data", user_data, 0o600)
        power.switch_on(host)


def delete(name: str) -> None:
    with locked(paths.HOME):
        for host in (each for each in topology.load() if each.name == name):
            power.switch_off(host)
            remove_tree(host.folder)
            ssh.forget(host)
            topology.save([each for each in topology.load() if each != host])
