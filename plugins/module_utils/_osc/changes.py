"""Private to slipway.kube. Foresees an apply without asking the host to try it. Pure."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._model.facts import Applied
from .._model.places import CONTAINERD_CONFIG
from .containerd import config as containerd
from .document import content_of, essence_of
from .entry import fingerprint, image_fingerprint
from .unit_rules import CONTAINERD, goal_of, is_defined_by
from .wanted import also_right, edits_containerd, entry_of, files_for, generated


def changes(old: dict[str, Any] | None, new: dict[str, Any], hostname: str) -> tuple[list[str], list[str]]:
    """The paths that differ, and the units that restart or stop. Without `old`, all of them."""
    specs: list[dict[str, Any]] = [old["spec"] if old else {"files": [], "units": []}, new["spec"]]
    before, after = (_contents(spec, hostname) for spec in specs)
    paths = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    had, has = ({unit["name"]: goal_of(unit) for unit in spec["units"]} for spec in specs)
    return paths, _touched(had, has, specs, paths)


def _touched(had: dict[str, Any], has: dict[str, Any], specs: list[dict[str, Any]], paths: list[str]) -> list[str]:
    touched = {name for name in {*had, *has} if had.get(name) != has.get(name) or is_defined_by(name, paths)}
    touched |= {unit["name"] for spec in specs for unit in spec["units"] if {*unit.get("filePaths", [])} & {*paths}}
    reconfigured = CONTAINERD_CONFIG in paths or any(map(containerd.is_drop_in, paths))
    return sorted(touched | ({CONTAINERD} if reconfigured else set()))


def _contents(spec: dict[str, Any], hostname: str) -> dict[str, Any]:
    contents = {path: essence_of(file) for path, file in files_for(spec, hostname).items()} | dict(generated(spec))
    cri = spec.get("criConfig", {})
    edits = [cri.get("cgroupDriver"), *(cri.get("containerd", {}).get(key) for key in ("sandboxImage", "plugins"))]
    return {**contents, CONTAINERD_CONFIG: [contents.get(CONTAINERD_CONFIG), edits]}


def changes_since(applied: Applied, new: dict[str, Any]) -> tuple[list[str], list[str], list[str]]:
    """The paths that are written, those that are dropped, and the units that are touched. See `applied.describe`."""
    spec, present = new["spec"], applied["files"]
    files = files_for(spec, applied["hostname"])
    wanted: dict[str, str | None] = {path: _fingerprint_of(file) for path, file in files.items()}
    wanted |= {path: fingerprint(entry) for path, entry in generated(spec)}
    wanted |= {
        path: present[path] for path, entry in also_right(spec).items() if present.get(path) == fingerprint(entry)
    }
    found, now = (applied["containerd"][key].encode() for key in ("found", "present"))
    given = files.get(CONTAINERD_CONFIG, {"content": {}})
    base = content_of(given) if "inline" in given["content"] else found
    major, minor = applied["containerd_release"]
    if edits_containerd(spec) and not (
        CONTAINERD_CONFIG not in present and containerd.has_settings(now, spec["criConfig"])
    ):
        is_same = containerd.is_edit_of(base, spec["criConfig"], (major, minor), now)
        wanted[CONTAINERD_CONFIG] = present.get(CONTAINERD_CONFIG) if is_same else ""
    written = sorted(path for path in wanted if wanted[path] != present.get(path))
    dropped = sorted(present.keys() - wanted.keys())
    started = {unit["name"]: bool(goal_of(unit).running) for unit in spec["units"] if "@." not in unit["name"]}
    return written, dropped, _touched(applied["started"], started, [spec], [*written, *dropped])


def _fingerprint_of(file: dict[str, Any]) -> str:
    content = file["content"]
    if "imageRef" in content:
        return image_fingerprint(content["imageRef"], file.get("permissions", 0o600))
    return fingerprint(entry_of(file)) or ""


def still_named(path: str, readers: Iterable[str]) -> str:
    return (
        f"{' and '.join(readers)} still names {path}, and would not start again without it. Put it back among the "
        "files. To be rid of it, drop the flag or setting first, and the file in a later run."
    )
