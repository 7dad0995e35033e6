"""The hosts of a lab: their names, roles and addresses."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from . import cache, paths
from .system import LabError, write

GATEWAY = "10.77.0.1"
GATEWAY6 = "fd77::1"
DEFAULT_CLUSTER = "kubernetes"
FIRST_NUMBER = 11
MAX_HOSTS = 200

CONTROL_PLANE = "kube_control_plane"
NODE = "kube_node"
SPARES = "spares"


@dataclass(frozen=True)
class Host:
    name: str
    number: int
    cluster: str
    groups: list[str]
    pool: str = ""
    zone: str = ""
    image: str = cache.HOST_IMAGE

    @property
    def address(self) -> str:
        return f"10.77.0.{self.number}"

    @property
    def address6(self) -> str:
        return f"fd77::{self.number}"

    @property
    def hardware_address(self) -> str:
        """It is fixed, so the neighbours' caches stay right."""
        return f"02:77:00:00:00:{self.number:02x}"

    @property
    def is_virtual(self) -> bool:
        return self.image == cache.VM_IMAGE

    @property
    def folder(self) -> Path:
        return paths.HOSTS / self.name


def lay_out(control_planes: int, workers: int, spares: int, clusters: int) -> list[Host]:
    if min(control_planes, clusters) < 1 or min(workers, spares) < 0:
        raise LabError("--control-planes and --clusters must be at least 1, and --workers and --spares at least 0")
    if (control_planes + workers) * clusters + spares > MAX_HOSTS:
        raise LabError(f"the lab's network has room for {MAX_HOSTS} hosts")
    hosts: list[Host] = []

    def add(stem: str, count: int, cluster: str, groups: list[str]) -> None:
        for index in range(1, count + 1):
            hosts.append(Host(f"{stem}{index}", FIRST_NUMBER + len(hosts), cluster, groups))

    for index in range(1, clusters + 1):
        cluster, prefix = (DEFAULT_CLUSTER, "") if index == 1 else (f"c{index}", f"c{index}-")
        add(f"{prefix}cp", control_planes, cluster, [CONTROL_PLANE] if workers else [CONTROL_PLANE, NODE])
        add(f"{prefix}w", workers, cluster, [NODE])
    add("spare", spares, DEFAULT_CLUSTER, [SPARES])
    return hosts


def make_virtual(hosts: list[Host], names: Collection[str]) -> list[Host]:
    known = [host.name for host in hosts]
    if unknown := sorted(set(names) - set(known)):
        raise LabError(f"--vms names {', '.join(unknown)}, but this lab would have {', '.join(known)}")
    return [replace(host, image=cache.VM_IMAGE) if host.name in names else host for host in hosts]


def save(hosts: list[Host]) -> None:
    draft = paths.TOPOLOGY.with_suffix(".new")
    write(draft, json.dumps([asdict(host) for host in hosts]))
    draft.replace(paths.TOPOLOGY)


def load() -> list[Host]:
    return [Host(**fields) for fields in json.loads(paths.TOPOLOGY.read_text())]


def find(name: str) -> Host:
    hosts = {host.name: host for host in load()}
    if name not in hosts:
        raise LabError(f"there is no host {name}; this lab has {', '.join(hosts)}")
    return hosts[name]
