"""Private to slipway.kube. What user-data has to do on a new host, whatever its format. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..._model.places import CONTAINERD_CONFIG
from ..containerd.config import OLDEST
from ..containerd.loading import Loaded
from ..document import refuse
from ..entry import parents
from ..unit_rules import CONTAINERD, Goal, goal_of, is_defined_by
from ..wanted import edited_config, edits_containerd, files_for, named_by, wanted_files


@dataclass(frozen=True)
class File:
    path: str
    data: bytes = field(repr=False)
    mode: int
    # From transmitUnencoded: its placeholders are replaced in the rendered text.
    legible: bool = False


@dataclass(frozen=True)
class Unit:
    name: str
    goal: Goal
    # The document has its file. Otherwise it is the distribution's, or a template's instance.
    ours: bool
    # The document writes something that it reads, so it restarts if the image has already started it.
    stale: bool


@dataclass(frozen=True)
class Plan:
    files: list[File]
    links: dict[str, str]
    units: list[Unit]


def plan_of(spec: dict[str, Any], host_name: str | None) -> Plan:
    wanted = wanted_files(spec, host_name or "")
    if edits_containerd(spec):
        wanted[CONTAINERD_CONFIG], asked = edited_config(wanted.get(CONTAINERD_CONFIG), spec, OLDEST)
        loaded = Loaded(lambda pattern: {path: wanted[path].data for path in named_by(pattern, wanted)}, OLDEST)
        refuse("OperatingSystemConfig", map(str, loaded.losses(asked)))
    given = files_for(spec, host_name or "")
    legible = {path for path, file in given.items() if file["content"].get("transmitUnencoded")}
    # Last, the files that a running kubelet acts on at once.
    paths = sorted(wanted, key=lambda path: ("/manifests/" in path, path))
    plan = Plan(
        [File(path, wanted[path].data, wanted[path].mode, path in legible) for path in paths if not wanted[path].link],
        {path: wanted[path].link for path in paths if wanted[path].link},
        sorted(_units(spec, set(paths)), key=lambda unit: unit.name),
    )
    refuse("OperatingSystemConfig", list(_problems(spec, host_name, plan)))
    return plan


def _units(spec: dict[str, Any], paths: set[str]) -> Iterator[Unit]:
    # A template is only a file: its instances are what runs.
    listed = {unit["name"]: unit for unit in spec["units"] if "@." not in unit["name"]}
    reconfigured = {CONTAINERD} if CONTAINERD_CONFIG in paths else set()
    for name, unit in listed.items():
        stale = name in reconfigured or is_defined_by(name, paths) or paths & set(unit.get("filePaths", ()))
        yield Unit(name, goal_of(unit), "content" in unit, bool(stale))
    for name in reconfigured - set(listed):
        yield Unit(name, Goal(), ours=False, stale=True)


def _problems(spec: dict[str, Any], host_name: str | None, plan: Plan) -> Iterator[str]:
    if not host_name:
        for path in dict.fromkeys(file["path"] for file in spec["files"] if "hostName" in file):
            yield f"{path}: has a hostName, and user-data cannot choose by host. Say which one it is for in host_name."
    paths = {*plan.links, *(file.path for file in plan.files)}
    for path in sorted(paths):
        for parent in filter(paths.__contains__, parents(path)):
            yield f"{path}: lies below {parent}, which is a file or link. Drop one of them."
    for file in plan.files:
        if file.legible and file.data.decode(errors="ignore").encode() != file.data:
            yield f"{file.path}: content.transmitUnencoded is for UTF-8 text, and this is binary. Leave it out."
