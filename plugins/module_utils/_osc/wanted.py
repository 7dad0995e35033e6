"""Private to slipway.kube. The files that a merged document asks for on one host."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from .._base.errors import SlipwayError, suggestion
from .._base.json_data import Json
from .._model.places import CONTAINERD_CONFIG
from .containerd import config as containerd
from .containerd.plugins import Path
from .document import content_of, refuse
from .entry import Entry
from .unit_rules import FOLDER, MODE


def wanted_files(
    spec: dict[str, Any],
    hostname: str,
    from_image: Callable[[str, dict[str, str], dict[str, Entry]], bytes] | None = None,
) -> dict[str, Entry]:
    """All but the edit of containerd's configuration, which depends on these: see `edited_config`."""
    problems: list[str] = []
    wanted = {}
    files = files_for(spec, hostname)
    for path, file in files.items():
        content = file["content"]
        if entry := entry_of(file):
            wanted[path] = entry
        elif "secretRef" in content:
            problems.append(f"{path}: the Secret {content['secretRef']['name']} is missing. Add it to the documents.")
        elif not from_image:
            problems.append(f"{path}: content.imageRef cannot be rendered. Use inline, secretRef or symlink.")

    for path, entry in generated(spec):
        if path in files:
            problems.append(f"{path}: is in `files`, but a unit or a registry writes it too. Keep one of them.")
        wanted[path] = entry
    for path, file in files.items():
        if from_image and "imageRef" in file["content"]:
            try:
                data = from_image(path, file["content"]["imageRef"], wanted)
                wanted[path] = Entry(
                    data, file.get("permissions", 0o600), sensitive=file["content"].get("sensitive", False)
                )
            except SlipwayError as error:
                problems.append(f"{path}: content.imageRef: {error}")

    known = {*wanted, *(file["path"] for file in spec["files"]), *[CONTAINERD_CONFIG] * edits_containerd(spec)}
    problems.extend(
        f"{unit['name']}: filePaths names {path}, which is not among the files.{suggestion(path, known)}"
        for unit in spec["units"]
        for path in unit.get("filePaths", [])
        if path not in known
    )
    refuse("OperatingSystemConfig", problems)
    return wanted


def edits_containerd(spec: Json) -> bool:
    return not {"containerd", "cgroupDriver"}.isdisjoint(spec.get("criConfig", {}))


def edited_config(
    base: Entry | None, spec: Json, release: containerd.Release, with_defaults: bool = True
) -> tuple[Entry, dict[Path, object]]:
    """containerd's configuration, and the settings that the document asks for in it."""
    base = base or Entry(mode=0o644)
    if base.link:
        raise SlipwayError(f"{CONTAINERD_CONFIG}: criConfig cannot edit a symbolic link. Make it a regular file.")
    data, asked = containerd.edit(base.data, spec["criConfig"], release, with_defaults)
    secret = bool(re.search(rb"(?m)^\s*(password|identitytoken|auth) *= *['\"][^'\"]", data))
    return Entry(data, 0o600 if secret else base.mode, sensitive=base.sensitive or secret), asked


def named_by(pattern: str, paths: Iterable[str]) -> list[str]:
    """As containerd reads an entry of `imports`."""
    return [path for path in paths if path == pattern or ("*" in pattern and PurePosixPath(path).match(pattern))]


def entry_of(file: dict[str, Any]) -> Entry | None:
    """None if its content is not in the document."""
    content = file["content"]
    if "symlink" in content:
        return Entry(link=content["symlink"]["target"])
    if "inline" in content:
        return Entry(content_of(file), file.get("permissions", 0o600), sensitive=content.get("sensitive", False))
    return None


def files_for(spec: dict[str, Any], hostname: str) -> dict[str, dict[str, Any]]:
    """A file for this host beats the one for all hosts."""
    ordered = sorted(spec["files"], key=lambda file: "hostName" in file)
    return {file["path"]: file for file in ordered if is_for(file, hostname)}


def for_host(document: dict[str, Any], hostname: str) -> dict[str, Any]:
    """A merged document without the files of other hosts, which its units then no longer watch."""
    spec = document["spec"]
    files = [file for file in spec["files"] if is_for(file, hostname)]
    gone = {file["path"] for file in spec["files"]} - {file["path"] for file in files}
    watching = [
        {**unit, "filePaths": [path for path in unit["filePaths"] if path not in gone]} if "filePaths" in unit else unit
        for unit in spec["units"]
    ]
    return {**document, "spec": {**spec, "files": files, "units": watching}}


def is_for(file: dict[str, Any], hostname: str) -> bool:
    return file.get("hostName", hostname).lower() == hostname.lower()


def generated(spec: dict[str, Any]) -> Iterator[tuple[str, Entry]]:
    for unit in spec["units"]:
        if "content" in unit:
            yield f"{FOLDER}/{unit['name']}", Entry(unit["content"].encode(), MODE)
        for drop_in in unit.get("dropIns", []):
            yield f"{FOLDER}/{unit['name']}.d/{drop_in['name']}", Entry(drop_in["content"].encode(), MODE)
    for path, text in containerd.hosts_files(spec.get("criConfig", {})):
        yield path, Entry(text.encode(), 0o644)


def also_right(spec: Json) -> dict[str, Entry]:
    """A unit whose text is right is not restarted for being readable: systemd shows that text to any user anyway."""
    return {path: replace(entry, mode=0o644) for path, entry in generated(spec) if entry.mode == MODE}
