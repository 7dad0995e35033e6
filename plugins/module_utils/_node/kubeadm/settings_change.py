"""Private to slipway.kube. Puts kubeadm's new files in place, and the old ones back if the node does not recover."""

from __future__ import annotations

import base64
import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..._base.errors import RolledBack, SlipwayError
from ..._base.json_data import Json
from ..._model.places import KUBELET_CONFIG, KUBELET_FLAGS
from ..._nodespec import hardening
from ..._osc.entry import Entry
from ..._system.files import read_record, read_text, remove, write_atomically, write_record
from ..._system.waiting import await_none
from .. import node_health, systemd
from ..control_plane import control_plane, manifests
from ..control_plane.replacement import Replacement
from ..os import boot
from ..osc import encryption_guard
from ..osc.disk import Disk
from ..osc.named_files import View
from . import kubeadm, kubelet_edits, kubelet_flags, settings_files

# The files as they last worked, while a change is under way.
UNDO = "/var/lib/slipway/settings-undo.json"
# The kubelet refuses to start on a checkpoint of another policy, or of other reservations.
CHECKPOINTS = {
    "/var/lib/kubelet/cpu_manager_state": ("cpuManagerPolicy", "reservedSystemCPUs", "kubeReserved", "systemReserved"),
    "/var/lib/kubelet/memory_manager_state": ("memoryManagerPolicy", "reservedMemory"),
}
Files = Mapping[str, "bytes | None"]


def unfinished() -> dict[str, bytes | None]:
    saved = read_record(UNDO).get("files", {})
    return {path: None if content is None else base64.b64decode(content) for path, content in saved.items()}


class Difference(NamedTuple):
    changed: dict[str, bytes]
    certificates: list[str]
    kubelet: kubelet_edits.Merged
    flags: list[str]
    # The host's files afterwards.
    view: View

    def result(self) -> Json:
        begun = unfinished()
        paths = sorted(
            {*self.changed, *begun, *(f"{manifests.certificate_folder()}/{name}.crt" for name in self.certificates)}
        )
        edited = [path for path in kubeadm.edited_manifests() if path in self.changed and path not in begun]
        values = [each for path, new in self.changed.items() for each in settings_files.values(path, new.decode())]
        asks = ["serverTLSBootstrap: true" in text for text in (read_text(KUBELET_CONFIG) or "", self.kubelet.text)]
        found = {"files": paths, "edited": edited, "kept": self.kubelet.kept, "values": values}
        return {"changed": bool(paths), **found, "will_ask": asks == [False, True]}

    def note_if_settled(self) -> None:
        if KUBELET_CONFIG not in self.changed:
            kubelet_edits.note_given(self.kubelet.given)
        if KUBELET_FLAGS not in self.changed:
            kubelet_flags.note_given(self.flags)


def compare(wanted: Json, view: View) -> Difference:
    """`view` has the host's files as they will be when the settings change."""
    version = wanted["version"]
    if not os.path.exists(kubeadm.program(version)):
        raise SlipwayError(f"{kubeadm.program(version)} is missing. Run slipway.kube.configure without --check.")
    with settings_files.with_patches_of(view, wanted["documents"]) as documents:
        kubelet = settings_files.kubelet_config(version, documents, wanted["asked_before"])
        changed = settings_files.changed_files(version, documents, wanted["components"], kubelet.text)
    kubelet_flags.refuse_edits(wanted["fixed_flags"])
    present = read_text(KUBELET_FLAGS) or ""
    if (flags := kubelet_flags.merge(present, wanted["flags"], kubelet_flags.given_before())) != present:
        changed[KUBELET_FLAGS] = flags.encode()
    if manifests.path_of(encryption_guard.SERVER) in changed:
        changed |= _key_file(view, changed)
    names = [flag["name"] for flag in wanted["flags"]]
    return Difference(
        changed, settings_files.outdated_certificates(wanted["names"]), kubelet, names, _with(view, changed)
    )


def _key_file(view: View, changed: Files) -> dict[str, bytes]:
    """Refuses what the API server could not read. A running cluster begins to encrypt with no key, and rotates it."""
    problems = encryption_guard.problems(view, then := _with(view, changed))
    keyless = {hardening.KEY_FILE: hardening.KEYLESS.encode()}
    begins = encryption_guard.file_in(then) == hardening.KEY_FILE != encryption_guard.file_in(view)
    if problems and begins and not encryption_guard.problems(view, _with(then, keyless)):
        return keyless
    if problems:
        raise SlipwayError("\n".join(f"slipway_kubeadm_config: {problem}" for problem in problems))
    return {}


def _with(view: View, files: Files) -> View:
    return view.after({path: None if content is None else Entry(content) for path, content in files.items()})


def converge(wanted: Json, check_mode: bool, timeout: float = 300) -> Json:
    found = compare(wanted, View(Disk("/")))
    result, changed = found.result(), dict(found.changed)
    if result["changed"] and not check_mode:
        for name in found.certificates:
            changed.update(settings_files.issue(wanted["version"], wanted["documents"], name))
        # Both the old and the new first, since a killed run may leave either file.
        given, before = kubelet_edits.given_before(), _read(KUBELET_CONFIG)
        kubelet_edits.note_given(sorted({*given, *found.kubelet.given}))
        flags = kubelet_flags.given_before()
        kubelet_flags.note_given([*flags, *found.flags])
        try:
            change(changed, timeout)
        except SlipwayError as error:
            if isinstance(error, RolledBack):
                kubelet_flags.note_given(flags)
            if _read(KUBELET_CONFIG) == before:
                kubelet_edits.note_given(given)
            raise
        kubelet_edits.note_given(found.kubelet.given)
        kubelet_flags.note_given(found.flags)
    return result


def change(wanted: Files, timeout: float) -> None:
    """What an interrupted change wrote is proved again."""
    earlier = unfinished()
    wanted = {**{path: _read(path) for path in earlier if path not in CHECKPOINTS}, **wanted}
    wanted.update(dict.fromkeys(outdated_checkpoints(_read(KUBELET_CONFIG), wanted.get(KUBELET_CONFIG))))
    old = {**{path: _read(path) for path in wanted}, **earlier}
    saved = {path: None if content is None else base64.b64encode(content).decode() for path, content in old.items()}
    write_record(UNDO, {"files": saved})
    try:
        _put(wanted, timeout, stepwise=True)
    except (OSError, SlipwayError) as error:
        if obstacle := encryption_guard.bars_going_back(now := View(Disk("/")), _with(now, old)):
            raise SlipwayError(f"{error}\n{obstacle} The node may be half changed.") from None
        try:
            _put({path: content for path, content in old.items() if content != _read(path)}, timeout, stepwise=False)
        except (OSError, SlipwayError) as second:
            raise SlipwayError(f"{error}\nThe old files are back, but have not helped yet: {second}") from None
        remove(UNDO)
        raise RolledBack(f"{error}\nThe node was rolled back to its old settings, and works again.") from None
    boot.note_changes(boot.changed_since(), wanted)
    if written := [path for path in wanted if "/manifests/" in path]:
        kubeadm.record_manifests(written)
    if flags := wanted.get(KUBELET_FLAGS):
        write_atomically(kubeadm.ACCEPTED_FLAGS, flags, 0o600)
    remove(UNDO)


def change_unproved(config: bytes) -> None:
    """The kubelet's config.yaml, on a node that does not work anyway."""
    outdated = outdated_checkpoints(_read(KUBELET_CONFIG), config)
    _restart_kubelet_with({KUBELET_CONFIG: config, **dict.fromkeys(outdated)})


def outdated_checkpoints(old: bytes | None, new: bytes | None) -> list[str]:
    def sections(config: bytes, keys: tuple[str, ...]) -> list[str]:
        return re.findall(rf"(?m)^(?:{'|'.join(keys)}):.*(?:\n[ -].*)*", config.decode())

    return [path for path, keys in CHECKPOINTS.items() if old and new and sections(old, keys) != sections(new, keys)]


def _read(path: str) -> bytes | None:
    return Path(path).read_bytes() if Path(path).exists() else None


def _write(files: Files) -> None:
    for path, content in files.items():
        if content is None:
            remove(path)
        else:
            write_atomically(path, content, 0o644 if path.endswith(".crt") or path == KUBELET_CONFIG else 0o600)


def _restart_kubelet_with(files: Files) -> None:
    systemd.systemctl("stop", "kubelet.service")
    try:
        _write(files)
    finally:
        systemd.systemctl("start", "kubelet.service")


def _put(files: Files, timeout: float, stepwise: bool) -> None:
    """Going back is not `stepwise`, since each part may need another to be repaired."""
    keys = f"{manifests.certificate_folder()}/", hardening.KEY_FILE
    _write({path: content for path, content in files.items() if path.startswith(keys)})
    if kubelet := {path: content for path, content in files.items() if path.startswith("/var/lib/kubelet/")}:
        _restart_kubelet_with(kubelet)
    changed = [name for name in manifests.COMPONENTS if manifests.path_of(name) in files]
    if kubelet and changed:
        # Until a new kubelet has found the old pods, it would start the new ones beside them, on the same ports.
        with contextlib.suppress(SlipwayError):
            node_health.await_ready(30, new_kubelet=True)
    # etcd goes first, or the API server would crash for want of it.
    for group in filter(None, [changed[:1], changed[1:]] if stepwise and "etcd" in changed else [changed]):
        replacement = Replacement(group)
        _write({path: files[path] for path in map(manifests.path_of, group)})
        await_none(replacement.faults, timeout, "The control plane is not healthy", steady=3)
    if kubelet:
        node_health.await_ready(timeout, new_kubelet=True)
    if f"{manifests.certificate_folder()}/apiserver.crt" in files:
        await_none(control_plane.certificate_faults, timeout, "The API server has not taken its certificate")
