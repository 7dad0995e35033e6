"""Private to slipway.kube. Foresees an apply from two merged documents, for a host that cannot be asked. Pure."""

from __future__ import annotations

from typing import Any

from . import containerd, units
from .document import essence_of
from .wanted import files_for, generated


def changes(old: dict[str, Any] | None, new: dict[str, Any], hostname: str) -> tuple[list[str], list[str]]:
    """The paths that differ, and the units that restart or stop. Without `old`, all of them."""
    specs: list[dict[str, Any]] = [old["spec"] if old else {"files": [], "units": []}, new["spec"]]
    before, after = (_contents(spec, hostname) for spec in specs)
    paths = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    had, has = ({unit["name"]: units.goal_of(unit) for unit in spec["units"]} for spec in specs)
    touched = {name for name in {*had, *has} if had.get(name) != has.get(name) or units.is_defined_by(name, paths)}
    touched |= {unit["name"] for spec in specs for unit in spec["units"] if {*unit.get("filePaths", [])} & {*paths}}
    return paths, sorted(touched | ({units.CONTAINERD} if containerd.CONFIG in paths else set()))


def _contents(spec: dict[str, Any], hostname: str) -> dict[str, Any]:
    contents = {path: essence_of(file) for path, file in files_for(spec, hostname).items()} | dict(generated(spec))
    cri = spec.get("criConfig", {})
    edits = [cri.get("cgroupDriver"), *(cri.get("containerd", {}).get(key) for key in ("sandboxImage", "plugins"))]
    return {**contents, containerd.CONFIG: [contents.get(containerd.CONFIG), edits]}
